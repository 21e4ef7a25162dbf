import io
import random

import PIL.Image
import pytest

from generalagent.common import pictures
from generalagent.common.pictures import picture_from
from generalagent.errors import AgentError


def file_of(kind, size=(40, 20), mode="RGB", **options):
    file = io.BytesIO()
    PIL.Image.linear_gradient("L").resize(size).convert(mode).save(file, kind, **options)
    return file.getvalue()


def opened(data):
    return PIL.Image.open(io.BytesIO(picture_from(data, "shot").data))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_plain_picture_stays_as_it_is(kind):
    assert picture_from(file_of(kind), "shot").data == file_of(kind)


@pytest.mark.parametrize("kind", ["BMP", "TIFF"])
def test_other_formats_are_converted(kind):
    assert opened(file_of(kind)).format == "PNG"


def test_print_colours_are_converted():
    assert opened(file_of("JPEG", mode="CMYK")).mode == "RGB"


def test_16_bits_keep_their_shades():
    file = io.BytesIO()
    PIL.Image.frombytes("I;16", (2, 1), b"\x00\x40\xff\xff").save(file, "PNG")
    assert opened(file.getvalue()).getpixel((0, 0)) == (63, 63, 63)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
class TestMetadata:
    def test_rotation_is_honoured(self, kind):
        exif = PIL.Image.Exif()
        exif[0x0112] = 6
        assert opened(file_of(kind, exif=exif.tobytes())).size == (20, 40)

    def test_the_place_is_not_sent(self, kind):
        exif = PIL.Image.Exif()
        exif[0x8825] = {18: "Plum Street"}
        data = file_of(kind, exif=exif.tobytes())
        assert b"Plum Street" in data
        assert b"Plum Street" not in picture_from(data, "shot").data


def test_a_huge_picture_is_reduced():
    assert opened(file_of("PNG", (5152, 100))).size == (2576, 50)


def test_a_heavy_picture_is_reduced(monkeypatch):
    monkeypatch.setattr(pictures, "_LARGEST_STORED", 5000)
    file = io.BytesIO()
    PIL.Image.frombytes("RGB", (200, 200), random.Random(1).randbytes(120_000)).save(file, "PNG")
    assert len(picture_from(file.getvalue(), "shot").data) <= 5000


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: b"", "not a picture"),
        (lambda: file_of("EPS"), "not a picture"),
        (lambda: file_of("JPEG", (400, 400))[:-900], "cut short"),
        (lambda: file_of("PNG", (400, 400))[:200], "cut short"),
        (lambda: file_of("GIF")[:6] + b"\x28\x23\x28\x23" + file_of("GIF")[10:], "pixels"),
        (lambda: file_of("GIF")[:6] + b"\xff\xff\xff\xff" + file_of("GIF")[10:], "pixels"),
        (lambda: bytes(pictures.LARGEST_FILE + 1), "50 MB"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, cause):
    with pytest.raises(AgentError, match=f"shot.*{cause}"):
        picture_from(data(), "shot")

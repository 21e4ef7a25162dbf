"""Pictures are brought within a provider's limits, or a note takes their place."""

import io
import random

import PIL.Image
import pytest

from generalagent.llm import pictures, scaling
from generalagent.llm.scaling import PictureLimits, scaled
from generalagent.messages import Image, Message
from tests.llm.providers import picture, saved


def opened(image, **limits):
    return PIL.Image.open(io.BytesIO(scaled(image, PictureLimits(**limits)).data))


def noise():
    return saved(PIL.Image.frombytes("RGB", (200, 200), random.Random(1).randbytes(120_000)))


def test_one_that_fits_is_unchanged():
    assert scaled(picture(), PictureLimits()).data == picture().data


def test_a_wrong_media_type_is_corrected():
    assert scaled(Image.of(picture().data, "image/jpeg"), PictureLimits()).media_type == "image/png"


@pytest.mark.parametrize(("size", "expected"), [((400, 200), (100, 50)), ((9000, 1), (100, 1))])
def test_a_large_one_keeps_its_shape(size, expected):
    assert opened(picture(size=size), edge=100).size == expected


def test_a_heavy_one_gets_lighter():
    assert len(scaled(noise(), PictureLimits(bytes_each=5000)).data) <= 5000


def test_the_work_is_done_once():
    assert scaled(noise(), PictureLimits(edge=50)) is scaled(noise(), PictureLimits(edge=50))


def test_the_bytes_are_the_same_each_time():
    first = scaled(noise(), PictureLimits(edge=50))
    scaling._scaled.cache_clear()
    assert scaled(noise(), PictureLimits(edge=50)).data == first.data


@pytest.mark.parametrize("kind", ["WEBP", "GIF", "BMP", "TIFF"])
def test_a_format_that_is_not_taken_becomes_png(kind):
    assert opened(saved(PIL.Image.new("RGB", (8, 8)), kind)).format == "PNG"


def test_a_photograph_is_turned_upright():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    assert opened(saved(PIL.Image.new("RGB", (40, 20)), "JPEG", exif=exif)).size == (20, 40)


def test_what_was_transparent_is_white():
    assert opened(saved(PIL.Image.new("RGBA", (20, 20))), edge=10).getpixel((0, 0)) == (255, 255, 255)


def test_sixteen_bit_grey_stays_grey():
    assert opened(saved(PIL.Image.new("I;16", (8, 8), 32768))).getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize("data", [b"", b"<svg/>", noise().data[:500]], ids=["empty", "svg", "cut"])
def test_an_unreadable_one_becomes_a_note(data):
    message = Message("user", "", images=(Image.of(data, "image/png"),))
    assert pictures.fitted([message], PictureLimits())[0].parts == (pictures.UNREADABLE,)


def test_one_with_too_many_pixels_is_not_decoded(monkeypatch):
    monkeypatch.setattr(scaling, "_MOST_PIXELS", 100)
    assert scaled(picture("teal", (11, 10)), PictureLimits()) is None


@pytest.mark.parametrize("limits", [PictureLimits(count=1), PictureLimits(bytes_in_all=len(picture().data))])
def test_the_newest_gets_the_room(limits):
    messages = [Message("user", "", images=(picture(),))] * 2
    assert [message.parts for message in pictures.fitted(messages, limits)] == [(pictures.NO_ROOM,), (picture(),)]

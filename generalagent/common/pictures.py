"""Makes a picture for a message out of a file's bytes: upright, of a bounded size, and with no metadata."""

import io
import warnings
from pathlib import PurePath
from typing import TYPE_CHECKING

from generalagent.errors import AgentError
from generalagent.messages import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels

LARGEST_FILE = 50_000_000  # bytes
_MOST_PIXELS = 80_000_000
_LONGEST_SIDE = 2576  # pixels
_LARGEST_STORED = 3_500_000  # bytes
_JPEG_QUALITY = 90
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".ico")
_READ = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "ICO")  # Pillow reads some others by running a program
_SENT = ("PNG", "JPEG", "GIF", "WEBP")
# What Pillow can find in a file that says how to draw it, and nothing of who made it or where.
_HARMLESS_INFO = frozenset(
    {"aspect", "background", "chromaticity", "dpi", "duration", "gamma", "interlace", "loop", "progression"}
    | {"progressive", "srgb", "timestamp", "transparency", "version"}
    | {"jfif", "jfif_density", "jfif_unit", "jfif_version"}
)


def is_named_like_a_picture(path: PurePath) -> bool:
    return path.suffix.lower() in _SUFFIXES


def picture_from(data: bytes, name: str) -> Image:
    """Give a PNG, JPEG, GIF or WebP. Raises AgentError, with `name` in it, if the data is no picture or too big."""
    import PIL.Image

    if len(data) > LARGEST_FILE:
        raise AgentError(f"{name} has over {LARGEST_FILE // 1_000_000} MB, which is too much for a picture.")
    PIL.Image.init()
    formats = [each for each in _READ if each in PIL.Image.OPEN]
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(data), formats=formats) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            opened.load()
            if _can_stay_as_it_is(opened, data):
                return Image.of(data, PIL.Image.MIME[opened.format or ""])
            return _encoded(_redrawn(opened), is_photo=opened.format in ("JPEG", "MPO", "AVIF"))
    except PIL.Image.DecompressionBombError as error:
        raise AgentError(f"{name} has over {_MOST_PIXELS:,} pixels, which is too many for a picture.") from error
    except PIL.UnidentifiedImageError as error:
        raise AgentError(f"{name} is not a picture that can be read ({', '.join(formats)}).") from error
    except Exception as error:  # the decoders raise errors of many classes
        raise AgentError(f"{name} is a picture that is damaged or cut short ({error}).") from error


def _can_stay_as_it_is(opened: "Pixels", data: bytes) -> bool:
    is_small = max(opened.size) <= _LONGEST_SIDE and len(data) <= _LARGEST_STORED
    is_plain = opened.mode in ("1", "L", "LA", "P", "RGB", "RGBA") and not getattr(opened, "is_animated", False)
    segments = {name for name, _ in getattr(opened, "applist", ())}  # a JPEG's, known to Pillow or not
    has_unknown_parts = bool(segments - {"APP0"}) or bool(getattr(opened, "private_chunks", None))
    has_metadata = has_unknown_parts or bool(opened.info.keys() - _HARMLESS_INFO)
    return opened.format in _SENT and is_small and is_plain and not has_metadata


def _redrawn(opened: "Pixels") -> "Pixels":
    """The pixels alone, the right way up, and no more of them than a model can use."""
    from PIL import ImageOps

    ImageOps.exif_transpose(opened, in_place=True)
    pixels = _with_8_bits(opened) if opened.mode.startswith(("I", "F")) else opened
    pixels = pixels.convert("RGBA" if pixels.has_transparency_data else "RGB")
    pixels.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    pixels.info = {}
    return pixels


def _with_8_bits(deep: "Pixels") -> "Pixels":
    """A plain conversion would make every value over 255 white."""
    values = deep.convert("F")
    darkest, brightest = values.getextrema()
    assert isinstance(darkest, float)
    assert isinstance(brightest, float)
    zero = min(darkest, 0)
    scale = 255 / (brightest - zero or 1)
    return values.point(lambda value: (value - zero) * scale).convert("L")


def _encoded(pixels: "Pixels", is_photo: bool) -> Image:
    """A drawing or a screenshot loses nothing, unless it would then be too big."""
    import PIL.Image

    if not is_photo:
        data = _saved(pixels, "PNG")
        if len(data) <= _LARGEST_STORED:
            return Image.of(data, "image/png")
    opaque = PIL.Image.new("RGB", pixels.size, "white")
    opaque.paste(pixels, mask=pixels if pixels.mode == "RGBA" else None)
    data = _saved(opaque, "JPEG")
    while len(data) > _LARGEST_STORED:
        side = max(opaque.size) * 3 // 4
        opaque.thumbnail((side, side))
        data = _saved(opaque, "JPEG")
    return Image.of(data, "image/jpeg")


def _saved(pixels: "Pixels", kind: str) -> bytes:
    file = io.BytesIO()
    pixels.save(file, kind, quality=_JPEG_QUALITY)
    return file.getvalue()

"""Brings one picture within a provider's limits. The same picture always gives the same bytes."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from generalagent.messages import Image

EVERY_FORMAT = ("PNG", "JPEG", "GIF", "WEBP")
_READABLE = (*EVERY_FORMAT, "BMP", "TIFF")  # Pillow reads some others by running a program
_MOST_PIXELS = 80_000_000
_ORIENTATION = 0x0112  # an EXIF tag
_JPEG_QUALITY = 85
_SHRINKING = 0.75


@dataclass(frozen=True)
class PictureLimits:
    """What a provider takes. Bytes are counted before base64, which adds a third."""

    edge: int = 2048  # pixels
    bytes_each: int = 3_000_000
    bytes_in_all: int = 14_000_000
    count: int = 50
    formats: tuple[str, ...] = ("PNG", "JPEG")


def scaled(image: Image, limits: PictureLimits) -> Image | None:
    """Give the picture as it is if it fits, a copy that does if not, or None if it cannot be read."""
    if not image.data:
        return None
    return _scaled(image, limits.edge, limits.bytes_each, limits.formats)


@lru_cache(maxsize=128)
def _scaled(image: Image, edge: int, most_bytes: int, formats: tuple[str, ...]) -> Image | None:
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(image.data), formats=_READABLE) as picture:
            if picture.width * picture.height > _MOST_PIXELS:
                return None
            picture.load()
            is_small = max(picture.size) <= edge and len(image.data) <= most_bytes
            if is_small and picture.format in formats and _is_plain(picture):
                return Image(PIL.Image.MIME[picture.format], image.sha256, image.data)
            return _redrawn(picture, edge, most_bytes)
    except Exception:  # Pillow's decoders raise errors of many kinds on damaged data
        return None


def _is_plain(picture: Any) -> bool:
    """Say whether every decoder would see the same thing in it."""
    is_upright = picture.getexif().get(_ORIENTATION, 1) == 1
    is_still = not getattr(picture, "is_animated", False)
    return is_upright and is_still and picture.mode in ("1", "L", "LA", "P", "RGB", "RGBA")


def _redrawn(original: Any, edge: int, most_bytes: int) -> Image:
    """PNG keeps small print sharp, so it is tried first for all but photographs."""
    from PIL import ImageOps

    formats = ("JPEG",) if original.format in ("JPEG", "MPO") else ("PNG", "JPEG")
    picture = _on_white(ImageOps.exif_transpose(original))
    while True:
        picture.thumbnail((edge, edge))
        for name in formats:
            file = io.BytesIO()
            picture.save(file, name, quality=_JPEG_QUALITY)
            if file.tell() <= most_bytes:
                return Image.of(file.getvalue(), f"image/{name.lower()}")
        edge = int(max(picture.size) * _SHRINKING)


def _on_white(picture: Any) -> Any:
    import PIL.Image

    if picture.mode.startswith("I;16"):  # converting alone would turn all but the darkest greys white
        picture = picture.convert("I").point(lambda grey: grey / 256)
    layer = picture.convert("RGBA")
    page = PIL.Image.new("RGB", picture.size, "white")
    page.paste(layer, mask=layer)
    return page

"""Takes the pictures out of what a tool returns, and adds them to the running action's result."""

import io
import sys
from typing import Any

from generalagent.common.pictures import picture_from
from generalagent.errors import AgentError
from generalagent.messages import Image
from generalagent.runtime.capture import add_picture

_DEEPEST = 4  # levels of lists and dicts


def shown(data: bytes) -> str:
    """Add a picture, and give the text that stands in its place. A bad one must not cost the rest of the result."""
    try:
        add_picture(picture_from(data, "it"))
    except AgentError as error:
        return f"[A picture was left out: {error}]"
    return "[picture]"


def with_pictures_shown(value: Any, depth: int = _DEEPEST, keeps_pillows: bool = False) -> Any:
    """The value, with text in the place of each `Image`, ours or Pillow's."""
    if isinstance(value, Image):
        return shown(value.data)
    if _is_from_pillow(value) and not keeps_pillows:
        return shown(_as_file(value))
    if depth and type(value) in (list, tuple):
        return type(value)(with_pictures_shown(each, depth - 1, keeps_pillows) for each in value)
    if depth and type(value) is dict:
        return {key: with_pictures_shown(each, depth - 1, keeps_pillows) for key, each in value.items()}
    return value


def _is_from_pillow(value: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")  # nothing is, unless it has been imported
    return pillow is not None and isinstance(value, pillow.Image)


def _as_file(pixels: Any) -> bytes:
    from PIL import ImageOps

    file = io.BytesIO()
    ImageOps.exif_transpose(pixels).save(file, "TIFF", compression="tiff_lzw")  # it holds more modes than PNG does
    return file.getvalue()

"""Makes a picture for a message out of a file's bytes."""

import io
from pathlib import PurePath

from generalagent.errors import AgentError
from generalagent.messages import Image

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")


def is_named_like_a_picture(path: PurePath) -> bool:
    return path.suffix.lower() in _SUFFIXES


def picture_from(data: bytes, name: str) -> Image:
    """Raises AgentError, with `name` in it, if the data is no picture."""
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(data)) as opened:
            return Image.of(data, PIL.Image.MIME[opened.format or ""])
    except OSError as error:
        raise AgentError(f"{name} is not a picture that can be read.") from error

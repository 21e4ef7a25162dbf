"""Reading text as people save it, and writing a file so that a crash leaves the old content or the new."""

import codecs
import os
import secrets
from collections.abc import Callable
from pathlib import Path

from generalagent.errors import AgentError

MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8)


def decode(data: bytes, *, html: bool = False, declared: str | None = None) -> tuple[str, str]:
    """The text in some bytes, without a BOM, and its codec. Raises ValueError for binary data."""
    from bs4 import UnicodeDammit

    if b"\0" in data and not data.startswith(MARKS[:4]):
        raise ValueError("it is binary, not text (or is UTF-16 with no BOM)")
    found = UnicodeDammit(data, user_encodings=["utf-8", *filter(None, [declared])], is_html=html)
    if found.unicode_markup is None or "\0" in found.unicode_markup:
        raise ValueError("it is binary, not text")
    return found.unicode_markup, found.original_encoding or "utf-8"


def read_text(path: Path) -> str:
    """A user's text file, whatever its encoding and line ends."""
    try:
        return decode(path.read_bytes())[0].replace("\r\n", "\n")
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot read {path}: {cause(error)}.") from error


def cause(error: Exception) -> str:
    """Why something failed, without the error number and the path that an OSError adds."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error) or type(error).__name__


def write_atomically(
    path: Path, data: bytes, mode: int | None = None, adjust: Callable[[int], None] | None = None
) -> None:
    """Replace `path`, making its folders. Without `mode`, the permissions are those of any new file.

    `adjust` gets the new file's descriptor before it takes the old one's place.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if adjust:
                adjust(descriptor)
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)

"""Reading text as people save it, and writing a file so that a crash leaves the old content or the new."""

import codecs
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from generalagent.common import access
from generalagent.errors import AgentError

# Each BOM and its encoding. UTF-32 comes first, because one of its marks begins with one of UTF-16's.
MARKS = {"\ufeff".encode(name): name for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")}


class Decoded(NamedTuple):
    text: str  # without a BOM
    encoding: str


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """A BOM decides, then UTF-8 if most of it is that, then a declared or a clearly detected encoding."""
    for mark, encoding in MARKS.items():
        if data.startswith(mark):
            return encoding
    if b"\0" in data:
        raise ValueError("it is binary, not text (or is UTF-16 with no BOM)")
    if _is_mostly_utf8(data):
        return "utf-8"
    with suppress(LookupError):
        name = codecs.lookup(declared or _detected_encoding(data)).name
        if name not in ("iso8859-1", "ascii", "utf-8"):
            return name
    return "cp1252"


def _is_mostly_utf8(data: bytes) -> bool:
    valid = data.decode(errors="ignore")
    non_ascii_characters = len(valid) - len(valid.encode("ascii", "ignore"))
    invalid_bytes = len(data) - len(valid.encode())
    return non_ascii_characters >= invalid_bytes


def _detected_encoding(data: bytes) -> str:
    """The detector's guess, or "" if it is unsure."""
    import chardet

    guess = chardet.detect(data)
    if guess["confidence"] <= 0.2:
        return ""
    return guess["encoding"] or ""


def decode(data: bytes, declared: str | None = None) -> Decoded:
    """The text in some bytes, and its encoding. Raises ValueError for binary data."""
    encoding = encoding_of(data, declared)
    text = data.decode(encoding, errors="replace")
    return Decoded(text.removeprefix("\ufeff"), encoding)


def read_input(path: Path) -> bytes:
    """A user's file, or what a shell hands over in its place: `/dev/stdin`, `<(command)` or `/dev/null`."""
    if str(path) == os.devnull:
        return b""
    inherited = re.fullmatch(r"/dev/stdin|(?:/dev|/proc/self)/fd/(?P<descriptor>\d{1,9})", str(path))
    if not inherited:
        return access.read_bytes(path)
    # A child lacks this descriptor. Nothing is opened or closed here, so no lock is lost.
    descriptor = int(inherited["descriptor"] or 0)
    with open(descriptor, "rb", closefd=False) as file:
        if file.seekable():  # a redirected file: read it from its start, and leave its position alone
            return os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        return file.read()


def read_text(path: Path) -> str:
    """A user's text file, whatever its encoding and line ends."""
    try:
        return decode(read_input(path)).text.replace("\r\n", "\n")
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot read {path}: {cause(error)}.") from error


def cause(error: Exception) -> str:
    """Why something failed, without the error number and the path that an OSError adds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) or type(error).__name__


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace `path`, making its folders. Without `mode`, the permissions are those of any new file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)

"""Reading text as people save it, and writing a file so that a crash leaves the old content or the new."""

import os
import re
import secrets
from functools import cache
from pathlib import Path

from generalagent.common import access
from generalagent.common.encoding import Decoded, damage_note, decode, guess_note
from generalagent.common.text import visible
from generalagent.errors import AgentError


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
    """A user's text file, whatever its encoding and line ends. A doubt about its encoding is logged as a warning."""
    text, doubt = read_text_and_doubt(path)
    if doubt:
        _warn_once(doubt)
    return text


def read_text_and_doubt(path: Path) -> tuple[str, str]:
    """The text, and what the user must be told if its encoding was guessed or did not fit."""
    try:
        decoded = decode(read_input(path))
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot read {path}: {cause(error)}.") from error
    return decoded.text.replace("\r\n", "\n"), _doubt_about(path, decoded)


def text_of(content: bytes, name: object) -> str:
    """`read_text`, for a file that has been read already. Raises ValueError if it is binary."""
    decoded = decode(content)
    doubt = _doubt_about(name, decoded)
    if doubt:
        _warn_once(doubt)
    return decoded.text


def _doubt_about(name: object, decoded: Decoded) -> str:
    if decoded.is_guess:
        return f"{name}: {guess_note(decoded.encoding)} If that is wrong, save it as UTF-8."
    return f"{name}: {damage_note(decoded.encoding)}" if decoded.is_damaged else ""


@cache
def _warn_once(message: str) -> None:
    import logging

    logging.getLogger("generalagent").warning(visible(message))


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

"""A text file that is written back the way it was found: encoding, BOM, line ends, owner and permissions."""

import io
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from generalagent.common import access
from generalagent.common.encoding import MARKS, codec_named, decode
from generalagent.common.fileio import cause, write_atomically
from generalagent.common.rewriting import replace_file
from generalagent.errors import ActionError
from generalagent.interpreter.file.reencoding import reencoded

LARGEST = 50_000_000


class PartlyWrittenError(ActionError):
    """A write in place failed, and the old content could not be put back."""


@dataclass(frozen=True)
class TextFile:
    text: str = ""  # with the file's own line ends, unless they are all a bare CR
    encoding: str = "utf-8"
    mark: bytes = b""  # the BOM
    data: bytes | None = None  # None if there is no file yet
    notes: tuple[str, ...] = ()  # on a guessed encoding, and on bytes that mean nothing
    ends_lines_with_cr: bool = False  # as Excel's "CSV (Macintosh)" does; `text` then has newlines

    @classmethod
    def absent(cls, encoding: str | None) -> "TextFile":
        mark = "".encode(codec_named(encoding or "utf-8"))
        return cls(encoding=decode(mark, encoding).encoding, mark=mark if mark in MARKS else b"")

    @classmethod
    def read(cls, path: Path, stated: str | None = None, stated_earlier: str | None = None) -> "TextFile":
        """Read a file, or raise OSError, or ValueError with the cause."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not an ordinary file")
        if status.st_size > LARGEST:
            raise ValueError(f"it is over {LARGEST // 10**6} MB; use Python or the shell")
        return cls.of(access.read_bytes(path), stated, stated_earlier)

    @classmethod
    def of(cls, data: bytes, stated: str | None = None, stated_earlier: str | None = None) -> "TextFile":
        """What was stated earlier gives way to UTF-8, since the file may have been converted meanwhile."""
        is_recalled = bool(stated_earlier) and not stated and not _is_unicode(data)
        decoded = decode(data, stated_earlier if is_recalled else stated)
        notes = [f"It was read as {decoded.encoding}, as stated earlier."] if is_recalled else []
        ends_lines_with_cr = "\r" in decoded.text and "\n" not in decoded.text
        text = decoded.text.replace("\r", "\n") if ends_lines_with_cr else decoded.text
        return cls(text, decoded.encoding, decoded.mark, data, (*notes, *decoded.notes), ends_lines_with_cr)

    @property
    def exists(self) -> bool:
        return self.data is not None

    @property
    def newline(self) -> str:
        """The end that most of its lines have."""
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    def encode(self, text: str) -> bytes:
        """The bytes of this file with `text` as its content."""
        try:
            old = (self.data or b"").removeprefix(self.mark)
            return self.mark + reencoded(old, self._as_stored(self.text), self._as_stored(text), self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ActionError(f"The file is in {self.encoding}, which cannot hold {character!r}.") from None

    def _as_stored(self, text: str) -> str:
        return text.replace("\n", "\r") if self.ends_lines_with_cr else text


def _is_unicode(data: bytes) -> bool:
    """Plain ASCII does not count: it fits a stated encoding as well."""
    try:
        return not data.isascii() and not decode(data).is_guess
    except ValueError:
        return False


def replace_content(path: Path, data: bytes) -> None:
    """Write a file atomically, unless that would cut the file off from its other hard links."""
    if not path.exists():
        with access.reached(path.parent, make=True) as folder:
            write_atomically(folder / path.name, data)
        return
    status = path.stat()
    if not os.access(path, os.W_OK) or not status.st_mode & 0o222:
        raise ActionError(f"{path} is read-only.")
    if status.st_nlink > 1:
        _overwrite(path, data)
        return
    with access.reached(path.parent) as folder:
        replace_file(folder / path.name, io.BytesIO(data), stat.S_IMODE(status.st_mode))


def _overwrite(path: Path, data: bytes) -> None:
    old = access.read_bytes(path)
    try:
        access.overwrite(path, data)
    except OSError as error:
        with suppress(OSError):
            if access.read_bytes(path) == old:
                raise ActionError(f"{cause(error)}.") from error
        raise PartlyWrittenError(f"{cause(error)}.") from error

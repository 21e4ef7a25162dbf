"""A text file that is written back the way it was found: encoding, BOM, line ends, owner and permissions."""

import io
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import MARKS, cause, decode, write_atomically
from generalagent.common.rewriting import replace_file
from generalagent.errors import ActionError

LARGEST = 50_000_000


class PartlyWrittenError(ActionError):
    """A write in place failed, and the old content could not be put back."""


@dataclass(frozen=True)
class TextFile:
    text: str = ""  # with the file's own line ends
    encoding: str = "utf-8"
    mark: bytes = b""  # the BOM
    data: bytes | None = None  # None if there is no file yet

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        """Read a file, or raise OSError, or ValueError with the cause."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not an ordinary file")
        if status.st_size > LARGEST:
            raise ValueError(f"it is over {LARGEST // 10**6} MB; use Python or the shell")
        return cls.of(access.read_bytes(path))

    @classmethod
    def of(cls, data: bytes) -> "TextFile":
        decoded = decode(data)
        mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
        return cls(decoded.text, decoded.encoding, mark, data)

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
            round_trip = self.mark + self.text.encode(self.encoding)
            if self.exists and round_trip != self.data:
                raise ActionError(
                    "Its encoding is mixed or damaged, so other bytes would change. Use Python on its bytes."
                )
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ActionError(f"The file is in {self.encoding}, which cannot hold {character!r}.") from None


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

"""Reads plain text and code, line by line."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from generalagent.common import access
from generalagent.common.encoding import damage_note, decode
from generalagent.documents.document import Document, Piece

_LONGEST_PIECE = 1_000_000  # characters


def read(data: bytes, charset: str | None, encoding: str | None) -> Document:
    decoded = decode(data, encoding, charset)
    return Document("line", enumerate(re.split(r"\r\n|\r|\n", decoded.text), 1), notes=decoded.notes)


def streamed(path: Path, encoding: str | None) -> Document:
    """Read a file without holding all of it. A very long line comes as several pieces with one number."""
    sample = decode(_telling_sample(path), encoding)
    notes = [note for note in sample.notes if note != damage_note(sample.encoding)]  # it may end inside a character
    return Document("line", _lines(path, sample.encoding, notes), notes=notes)


def _lines(path: Path, encoding: str, notes: list[str]) -> Iterator[Piece]:
    number = 1
    is_damaged = False
    with io.TextIOWrapper(access.open_stream(path), encoding, errors="replace") as file:
        while line := file.readline(_LONGEST_PIECE):
            is_damaged = is_damaged or "\ufffd" in line
            yield number, line.strip("\n\ufeff")
            if line.endswith("\n"):
                number += 1
    if is_damaged:
        notes.append(damage_note(encoding))


def _telling_sample(path: Path) -> bytes:
    """Find the first stretch of a file that is not plain ASCII, since only that tells the encoding."""
    with access.open_stream(path) as file:
        # Each stretch goes on to the end of its line, so as not to end inside a character.
        while stretch := file.read(200_000) + file.readline(10_000):
            if not stretch.isascii() or b"\0" in stretch:
                return stretch
    return b""

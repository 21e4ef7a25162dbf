"""Reads plain text and code, line by line."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import decode, encoding_of
from generalagent.documents.document import Piece

_LONGEST_PIECE = 1_000_000  # characters


def lines(data: bytes, charset: str | None) -> Iterator[Piece]:
    text, _encoding = decode(data, charset)
    return enumerate(re.split(r"\r\n|\r|\n", text), 1)


def streamed_lines(path: Path) -> Iterator[Piece]:
    """Read a file without holding all of it. A very long line comes as several pieces with one number."""
    encoding = encoding_of(_telling_sample(path))
    number = 1
    with io.TextIOWrapper(access.open_stream(path), encoding, errors="replace") as file:
        while line := file.readline(_LONGEST_PIECE):
            yield number, line.strip("\n\ufeff")
            if line.endswith("\n"):
                number += 1


def _telling_sample(path: Path) -> bytes:
    """Find the first stretch of a file that is not plain ASCII, since only that tells the encoding."""
    with access.open_stream(path) as file:
        # Each stretch goes on to the end of its line, so as not to end inside a character.
        while stretch := file.read(200_000) + file.readline(10_000):
            if not stretch.isascii() or b"\0" in stretch:
                return stretch
    return b""

"""Chooses the reader for a file or for bytes, by the suffix of its name.

A document that cannot be read raises ValueError with the cause, when it is opened or while it is read.
"""

import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from generalagent.common import access
from generalagent.documents import csv, docx, html, pdf, pptx, text
from generalagent.documents.document import Document, Piece, UnreadableError

LARGEST_TEXT = 500_000_000
LARGEST_DOCUMENT = 200_000_000
LARGEST_HTML = 20_000_000
_READ_WHOLE = 4_000_000  # a text file that is larger is streamed


class _BinaryFormat(NamedTuple):
    name: str
    unit: str
    read: Callable[[bytes], Iterator[Piece]]


_HTML = (".html", ".htm", ".xhtml")
_TABLES = (".csv", ".tsv")
_BINARY = {
    ".pdf": _BinaryFormat("PDF", "page", pdf.pages),
    ".docx": _BinaryFormat("DOCX", "paragraph", docx.paragraphs),
    ".pptx": _BinaryFormat("PPTX", "slide", pptx.slides),
}


def needs_reader(path: Path) -> bool:
    """Whether a file's text can be had only through a reader, even `as_written`."""
    return path.suffix.lower() in _BINARY


def from_file(path: Path, as_written: bool = False) -> Document:
    """Read a file. With `as_written`, HTML and tables are plain text like any other."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not an ordinary file")
    kind = path.suffix.lower()
    if as_written and kind not in _BINARY:
        kind = ""
    limit = _size_limit(kind)
    if status.st_size > limit:
        raise ValueError(f"it is over {limit // 10**6} MB")
    is_lines = kind not in _HTML and kind not in _BINARY
    if is_lines and status.st_size > _READ_WHOLE:
        return _from_lines(text.streamed_lines(path), kind)
    return from_bytes(access.read_bytes(path), kind)


def from_bytes(data: bytes, kind: str, url: str = "", charset: str | None = None) -> Document:
    """Read a document that is in memory. `kind` is a file name's suffix."""
    if kind in _BINARY:
        binary = _BINARY[kind]
        return Document(binary.unit, _read_binary(binary, data))
    if kind in _HTML:
        return Document("text line", html.lines(data, url, charset))
    return _from_lines(text.lines(data, charset), kind)


def _size_limit(kind: str) -> int:
    if kind in _HTML:
        return LARGEST_HTML
    if kind in _BINARY:
        return LARGEST_DOCUMENT
    return LARGEST_TEXT


def _from_lines(lines: Iterator[Piece], kind: str) -> Document:
    if kind in _TABLES:
        return csv.table(lines)
    return Document("line", lines)


def _read_binary(binary: _BinaryFormat, data: bytes) -> Iterator[Piece]:
    try:
        yield from binary.read(data)
    except UnreadableError:
        raise
    except Exception as error:  # these libraries raise all sorts on a damaged file
        cause = str(error) or type(error).__name__
        raise ValueError(f"it is damaged, or is not a {binary.name} file ({cause})") from error

"""Chooses the reader for a file or for bytes, by the suffix of its name.

A document that cannot be read raises ValueError with the cause, when it is opened or while it is read.
"""

import stat
from pathlib import Path

from generalagent.common import access
from generalagent.documents import conversion, delimited, html, notebook, text
from generalagent.documents.document import Document
from generalagent.documents.formats import CONVERTED

LARGEST_TEXT = 500_000_000
LARGEST_DOCUMENT = 200_000_000
LARGEST_HTML = 20_000_000
_READ_WHOLE = 4_000_000  # a text file that is larger is streamed

_HTML = (".html", ".htm", ".xhtml")
_TABLES = (".csv", ".tsv")
_NOTEBOOK = ".ipynb"
_TO_SAVE_AS = {".odt": ".docx", ".pages": ".docx", ".odp": ".pptx", ".ppt": ".pptx", ".numbers": ".xlsx"}
_OLD_WORD = b"\xd0\xcf\x11\xe0"


def needs_reader(path: Path) -> bool:
    """Whether a file's text can be had only through a reader, even `as_written`."""
    kind = path.suffix.lower()
    return kind in CONVERTED or kind in _TO_SAVE_AS or kind == _NOTEBOOK


def from_file(path: Path, as_written: bool = False, encoding: str | None = None) -> Document:
    """Read a file. With `as_written`, HTML and tables are plain text like any other."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not an ordinary file")
    kind = "" if as_written and not needs_reader(path) else path.suffix.lower()
    limit = _size_limit(kind)
    if status.st_size > limit:
        raise ValueError(f"it is over {limit // 10**6} MB")
    is_lines = kind not in _HTML and not needs_reader(path)
    if is_lines and status.st_size > _READ_WHOLE:
        return _from_lines(text.streamed(path, encoding), kind)
    return from_bytes(access.read_bytes(path), kind, encoding=encoding)


def from_bytes(
    data: bytes, kind: str, url: str = "", charset: str | None = None, encoding: str | None = None
) -> Document:
    """Read a document in memory. `kind` is a suffix. A server declares `charset`, and the user states `encoding`."""
    if data.startswith(b"%PDF-"):
        kind = ".pdf"
    if kind in CONVERTED:
        return conversion.converted(data, kind)
    if kind in _TO_SAVE_AS or (kind == ".doc" and data.startswith(_OLD_WORD)):
        raise ValueError(f"{kind} files are not read; save it as {_TO_SAVE_AS.get(kind, '.docx')} or as a PDF")
    if kind == _NOTEBOOK:
        return notebook.read(data, encoding)
    if kind in _HTML:
        return html.read(data, url, charset, encoding)
    return _from_lines(text.read(data, charset, encoding), kind)


def _size_limit(kind: str) -> int:
    if kind in _HTML:
        return LARGEST_HTML
    if kind in CONVERTED or kind == _NOTEBOOK:
        return LARGEST_DOCUMENT
    return LARGEST_TEXT


def _from_lines(lines: Document, kind: str) -> Document:
    return delimited.table(lines) if kind in _TABLES else lines

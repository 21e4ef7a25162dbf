"""The text of a document, piece by piece: text, code, CSV, HTML, PDF, DOCX and PPTX.

A document that cannot be read raises ValueError with the cause, when it is opened or while it is read.
"""

import io
import logging
import re
import stat
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from generalagent.common import access
from generalagent.common.fileio import decode, encoding_of

LARGEST_TEXT = 500_000_000
LARGEST_DOCUMENT = 200_000_000
LARGEST_HTML = 20_000_000
_READ_WHOLE = 4_000_000
Piece = tuple[int, str]  # the number of a line, a page, a slide or a paragraph, and its text


@dataclass(frozen=True)
class Document:
    unit: str
    pieces: Iterable[Piece]
    header: str = ""  # a table's first row, without which later rows mean little


def from_file(path: Path, as_written: bool = False) -> Document:
    """With `as_written`, HTML and tables are plain text like any other."""
    status, kind = path.stat(), path.suffix.lower()
    kind = "" if as_written and kind not in _PACKED else kind
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not an ordinary file")
    limit = LARGEST_HTML if kind in _HTML else LARGEST_DOCUMENT if kind in _PACKED else LARGEST_TEXT
    if status.st_size > limit:
        raise ValueError(f"it is over {limit // 10**6} MB")
    if kind in _HTML or kind in _PACKED or status.st_size <= _READ_WHOLE:
        return from_bytes(access.read_bytes(path), kind)
    return _text(_streamed_lines(path), kind)


def from_bytes(data: bytes, kind: str, url: str = "", charset: str | None = None) -> Document:
    """`kind` is a file name's suffix."""
    if kind in _PACKED:
        unit, reader = _PACKED[kind]
        return Document(unit, _guarded(reader, data, kind[1:].upper()))
    if kind in _HTML and not charset:
        from bs4.dammit import EncodingDetector

        charset = EncodingDetector.find_declared_encoding(data, is_html=True)
    text = decode(data, charset)[0]
    if kind in _HTML:
        return Document("text line", enumerate(html_to_markdown(text, url).split("\n"), 1))
    return _text(enumerate(re.split(r"\r\n|\r|\n", text), 1), kind)


def _text(lines: Iterator[Piece], kind: str) -> Document:
    if kind not in (".csv", ".tsv"):
        return Document("line", lines)
    rows = (row for row in lines if row[1].strip(",;\t "))
    top = list(islice(rows, 10))  # a title may stand above the header, which has the most cells
    header = max((row for _, row in top), key=lambda row: len(re.findall(r"[^,;\t]+", row)), default="")
    return Document("line", chain(top, rows), header[:500])


def _streamed_lines(path: Path) -> Iterator[Piece]:
    with access.open_stream(path) as file:
        chunks = iter(lambda: file.read(200_000) + file.readline(10_000), b"")
        encoding = encoding_of(next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b""))
    number = 1
    with io.TextIOWrapper(access.open_stream(path), encoding, errors="replace") as text:
        while line := text.readline(1_000_000):
            yield number, line.strip("\n\ufeff")
            number += line.endswith("\n")


def html_to_markdown(html: str, url: str = "") -> str:
    """The readable part of a page, with its links made absolute."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    with warnings.catch_warnings(action="ignore"):  # about a page that looks like XML, or like a file name
        soup = BeautifulSoup(html.replace("\r\n", "\n"), "lxml")
    title = soup.title.get_text().strip() if soup.title else ""
    if base := soup.select_one("base[href]"):
        url = _joined(url, str(base["href"]))
    for tag in soup.select("script, style, noscript, template, svg, iframe, nav, title, [hidden], img[src^='data:']"):
        tag.extract()
    for tag in soup.select("a[href], img[src]"):
        attribute = "href" if tag.name == "a" else "src"
        tag[attribute] = _joined(url, str(tag[attribute]))
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    try:
        text: str = converter.convert_soup(soup.main or soup)
    except RecursionError:  # unclosed tags, nested thousands deep
        text = soup.get_text("\n")
    heading = f"# {title}\n\n" if title and title not in text[: len(title) + 200] else ""
    return heading + re.sub(r"\n\s*\n", "\n\n", text).strip()


def _joined(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


class _Refused(ValueError):
    pass


def _guarded(reader: Callable[[bytes], Iterator[Piece]], data: bytes, label: str) -> Iterator[Piece]:
    try:
        yield from reader(data)
    except _Refused:
        raise
    except Exception as error:  # these libraries raise all sorts on a damaged file
        raise ValueError(f"it is damaged, or is not a {label} file ({error or type(error).__name__})") from error


def _pdf(data: bytes) -> Iterator[Piece]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise _Refused("it is encrypted")
    found = False
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text()
        found = found or bool(text.strip())
        yield number, text
    if not found:
        raise _Refused("it has no text, and may be a scan")


def _office(data: bytes) -> io.BytesIO:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise _Refused("it is encrypted, or in the old binary Office format")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_TEXT:
            raise _Refused(f"it unpacks to over {LARGEST_TEXT // 10**6} MB")
    return io.BytesIO(data)


def _table(table: Any) -> str:
    return "\n".join(" | ".join(cell.text for cell in row.cells) for row in table.rows)


def _docx(data: bytes) -> Iterator[Piece]:
    import docx
    from docx.table import Table

    for number, part in enumerate(docx.Document(_office(data)).iter_inner_content(), 1):
        yield number, (_table(part) if isinstance(part, Table) else part.text) + "\n"


def _pptx(data: bytes) -> Iterator[Piece]:
    import pptx

    def texts(shapes: Any) -> Iterator[str]:
        for shape in shapes:
            yield from texts(getattr(shape, "shapes", ()))
            yield _table(shape.table) if getattr(shape, "has_table", False) else getattr(shape, "text", "")

    for number, slide in enumerate(pptx.Presentation(_office(data)).slides, 1):
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        yield number, "\n".join(filter(None, [*texts(slide.shapes), notes.text if notes else ""]))


_HTML = (".html", ".htm", ".xhtml")
_PACKED = {".pdf": ("page", _pdf), ".docx": ("paragraph", _docx), ".pptx": ("slide", _pptx)}

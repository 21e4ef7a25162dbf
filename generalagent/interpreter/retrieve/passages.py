"""Cuts a document into passages, each of which knows where it came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from generalagent.common.masking import Secrets
from generalagent.documents import Document, Piece
from generalagent.documents.table_headers import ROWS_SEARCHED

_ENOUGH = 500  # characters, after which a passage ends at the next blank line
_LONGEST = 2000
_OVERLAP = 200
_MASKED_TOGETHER = 200  # pieces; more than a private key has lines
_HEADER_ROWS = 3
_RULE = re.compile(r"[|: ]*-[-|: ]*")  # under the header of a Markdown table
_UP_TO_LAST_SENTENCE = re.compile(r"(?s).*[.!?。！？]\s*")
_UP_TO_LAST_SPACE = re.compile(r"(?s).*\s")


@dataclass(frozen=True)
class Passage:
    source: str
    place: str  # such as "lines 3-9" or "page 2"
    text: str


class Excerpt(NamedTuple):
    """A passage, before it is given the name of its source."""

    place: str
    text: str


def masked(document: Document, secrets: Secrets) -> Document:
    """Mask a document before it is cut, since a part of a secret would not be recognised."""
    return replace(
        document, pieces=_masked_pieces(iter(document.pieces), secrets), header=secrets.mask(document.header)
    )


def _masked_pieces(pieces: Iterator[Piece], secrets: Secrets) -> Iterator[Piece]:
    while batch := list(islice(pieces, _MASKED_TOGETHER)):
        text = "\n".join(piece for _, piece in batch)
        shown = secrets.mask(text)
        if shown == text:
            yield from batch
            continue
        lines = iter(shown.split("\n"))
        for number, piece in batch:
            yield number, "\n".join(islice(lines, piece.count("\n") + 1))


class _Heading:
    """What a passage needs from the lines before it: its sheet's name, and the header of the table that it is in."""

    def __init__(self, document: Document) -> None:
        self.sheet = ""
        self.header = document.header
        self._is_fixed = bool(document.header)
        self._has_sheets = document.unit == "sheet"
        self._number = 0
        self._top_rows: list[str] = []  # of the Markdown table that is being read

    def note(self, number: int, line: str) -> None:
        if self._has_sheets and number != self._number:
            self.sheet = line
        self._number = number
        if self._is_fixed:
            return
        if not line.startswith("|"):
            self.header = ""
            self._top_rows.clear()
        elif not self.header and len(self._top_rows) < ROWS_SEARCHED:
            if _RULE.fullmatch(line):
                self.header = "\n".join(self._top_rows[-_HEADER_ROWS:])
            self._top_rows.append(line)


def passages(document: Document) -> Iterator[Excerpt]:
    lines: list[str] = []  # of the passage that is being gathered
    size = 0
    first = 0  # the numbers of its first and last piece with text
    last = 0
    is_paged = document.unit in ("page", "slide", "sheet")
    heading = _Heading(document)
    header = ""  # as they were at its first line
    sheet = ""

    def excerpt() -> Excerpt:
        place = f"{document.unit} {first}" if first == last else f"{document.unit}s {first}-{last}"
        return Excerpt(f"{place} ({sheet})" if sheet else place, _under(header, "\n".join(lines).strip("\n")))

    for number, line in _lines(document.pieces):
        heading.note(number, line)
        is_blank = not line.strip()
        would_overflow = size + len(line) > _LONGEST
        is_good_break = is_blank and size >= _ENOUGH
        is_new_page = is_paged and number != last
        if lines and (would_overflow or is_good_break or is_new_page):
            yield excerpt()
            lines = []
        if not lines:
            if is_blank:
                continue
            size = 0
            first = number
            header = heading.header
            sheet = heading.sheet
        lines.append(line)
        size += len(line) + 1
        if not is_blank:
            last = number
    if lines:
        yield excerpt()


def _under(header: str, text: str) -> str:
    if not header or f"\n{header}\n" in f"\n{text}\n":
        return text
    return f"{header}\n{text}" if len(header) <= _LONGEST else f"{header[:_LONGEST]}…\n{text}"


def _lines(pieces: Iterable[Piece]) -> Iterator[tuple[int, str]]:
    """Each line, with the number of its piece. A line that is too long for a passage comes in overlapping parts."""
    for number, text in pieces:
        for line in text.split("\n"):
            start = 0
            while len(line) - start > _LONGEST:
                part = _up_to_a_break(line[start : start + _LONGEST])
                yield number, part
                start += len(part) - _OVERLAP
            yield number, line[start:]


def _up_to_a_break(text: str) -> str:
    """Cut a text after its last sentence, or else its last word, provided that this keeps over half of it."""
    for regex in (_UP_TO_LAST_SENTENCE, _UP_TO_LAST_SPACE):
        found = regex.match(text)
        if found and found.end() > len(text) // 2:
            return found[0]
    return text

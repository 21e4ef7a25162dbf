"""Cuts a document into passages, each of which knows where it came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from generalagent.documents import Document, Piece

_ENOUGH = 500  # characters, after which a passage ends at the next blank line
_LONGEST = 2000
_OVERLAP = 200
_BREAKS = (re.compile(r"(?s).*[.!?。！？]\s*"), re.compile(r"(?s).*\s"))


@dataclass(frozen=True)
class Passage:
    source: str
    place: str  # such as "lines 3-9" or "page 2"
    text: str


def passages(document: Document) -> Iterator[tuple[str, str]]:
    """The place and the text of each passage."""
    lines: list[str] = []
    size = first = last = 0

    def finish() -> tuple[str, str]:
        place = f"{document.unit} {first}" if first == last else f"{document.unit}s {first}-{last}"
        heading = [document.header] if document.header and document.header not in lines else []
        text = "\n".join(heading + lines).strip("\n")
        lines.clear()
        return place, text

    for number, line in _lines(document.pieces):
        blank = not line.strip()
        new_page = number != last and document.unit in ("page", "slide")
        if lines and (size + len(line) > _LONGEST or (blank and size >= _ENOUGH) or new_page):
            yield finish()
        if not lines:
            if blank:
                continue
            size, first = 0, number
        lines.append(line)
        size += len(line) + 1
        last = last if blank else number
    if lines:
        yield finish()


def _lines(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for number, text in pieces:
        for line in text.split("\n"):
            start = 0
            while len(line) - start > _LONGEST:
                window = line[start : start + _LONGEST]
                ends = (found.end() for regex in _BREAKS if (found := regex.match(window)))
                end = next((end for end in ends if end > _LONGEST // 2), _LONGEST)
                yield number, window[:end]
                start += end - _OVERLAP
            yield number, line[start:]

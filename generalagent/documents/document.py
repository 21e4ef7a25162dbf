"""What every reader gives: a document's text, in numbered pieces, and notes on what could not be read."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from generalagent.common.text import counted

# The number of a line, a page, a slide or a paragraph, and its text. It is a plain pair, as `enumerate` gives,
# because a large file has millions.
Piece = tuple[int, str]

_NUMBERED_UNITS = ("page", "slide", "sheet", "cell")


@dataclass(frozen=True)
class Document:
    unit: str  # what the pieces' numbers count, such as "page"
    pieces: Iterable[Piece]
    header: str = ""  # a table's first row, without which later rows mean little
    notes: list[str] = field(default_factory=list)  # sentences; the list is complete once the pieces have been read
    header_doubt: str = ""  # a note for those who use `header`

    def labelled(self) -> Iterator[str]:
        """Each piece's text, under a line that names its page, slide, sheet or cell."""
        for number, text in self.pieces:
            if self.unit in _NUMBERED_UNITS:
                yield f"[{self.unit} {number}]\n{text or '(no text)'}\n"
            else:
                yield text


class UnreadableError(ValueError):
    """A reader knows why it cannot read the document, and this text says so."""


def unread(counts: Mapping[str, int]) -> list[str]:
    """A note that names what was left out, given how many there are of each kind. None if nothing was."""
    kinds = [counted(number, kind) for kind, number in counts.items() if number]
    return [f"Not read: {', '.join(kinds)}."] if kinds else []

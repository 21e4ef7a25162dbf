"""What every reader gives: a document's text, in numbered pieces."""

from collections.abc import Iterable
from dataclasses import dataclass

# The number of a line, a page, a slide or a paragraph, and its text. It is a plain pair, as `enumerate` gives,
# because a large file has millions.
Piece = tuple[int, str]


@dataclass(frozen=True)
class Document:
    unit: str  # what the pieces' numbers count, such as "page"
    pieces: Iterable[Piece]
    header: str = ""  # a table's first row, without which later rows mean little


class UnreadableError(ValueError):
    """A reader knows why it cannot read the document, and this text says so."""

"""Reads CSV and TSV as rows of text, and finds their header."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from generalagent.documents.document import Document, Piece

_ROWS_SEARCHED = 10
_LONGEST_HEADER = 500


def table(lines: Iterator[Piece]) -> Document:
    """Leave out the empty rows. A title may stand above the header, which is the row with the most cells."""
    rows = ((number, row) for number, row in lines if row.strip(",;\t "))
    top = list(islice(rows, _ROWS_SEARCHED))
    header = max((row for _, row in top), key=_filled_cells, default="")
    return Document("line", chain(top, rows), header[:_LONGEST_HEADER])


def _filled_cells(row: str) -> int:
    return len(re.findall(r"[^,;\t]+", row))

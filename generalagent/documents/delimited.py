"""Reads CSV and TSV as the rows that were written, and finds their header."""

import csv
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from generalagent.documents.document import Document
from generalagent.documents.table_headers import ROWS_SEARCHED, header_of

_DELIMITERS = "\t;,|"  # the first wins a tie: a comma may be a decimal one


class _Record(NamedTuple):
    cells: list[str]
    text: str  # as written, which may be several lines


def table(lines: Document) -> Document:
    """Leave out the empty rows. A title may stand above the header."""
    rows = ((number, row) for number, row in lines.pieces if row.strip(",;\t "))
    top = list(islice(rows, ROWS_SEARCHED))
    texts = [row for _, row in top if not row.startswith("# ")]
    records = max((_records(texts, delimiter) for delimiter in _DELIMITERS), key=_regularity)
    index, doubt = header_of([record.cells for record in records])
    header = "" if index is None else records[index].text
    return replace(lines, pieces=chain(top, rows), header=header, header_doubt=doubt)


def _records(lines: list[str], delimiter: str) -> list[_Record]:
    records = []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    with suppress(csv.Error):  # a cell of over 128 kB; the rows before it will do
        for cells in reader:
            records.append(_Record(cells, "\n".join(lines[start : reader.line_num])))
            start = reader.line_num
    return records


def _regularity(records: list[_Record]) -> int:
    """How many rows have the commonest number of cells, of those that have several."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.values(), default=0)

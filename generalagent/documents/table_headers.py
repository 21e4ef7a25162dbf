"""Finds the row that names a table's columns, in a format that does not mark it."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_low
from typing import NamedTuple

from generalagent.documents.tables import NUMBER

ROWS_SEARCHED = 50
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")
_NO_VALUE = ("", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "tbd", "unknown")
_DIGIT = re.compile(r"\d")

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    position: int | None  # of its row; None if the data begins at once
    doubt: str = ""  # a sentence, if the rows could as well be read the other way


def header_of(rows: Rows) -> Header:
    index = _first_after_titles(rows)
    if index is None:
        return Header(None)
    row = rows[index]
    below = rows[index + 1 :]
    has_rows_below = any(cell.strip() for cells in below for cell in cells)
    is_header = not _is_only_numbers(row) and not _is_like_the_rest(row, below)
    if not has_rows_below or (is_header and _stands_out(row, below)):
        return Header(index if is_header else None)
    if is_header:
        return Header(index, "The first full row was taken for the header, but it may be data.")
    return Header(None, "The first full row was taken for data, but it may be the header.")


def _stands_out(row: Sequence[str], below: Rows) -> bool:
    """Whether it has a word right above a column of figures."""
    for name, *column in zip_longest(row, *below, fillvalue=""):
        values = [cell for cell in column if cell.strip()]
        figures = [cell for cell in values if _is_figure(cell)]
        is_word = not _is_figure(name) and name.strip().lower() not in _NO_VALUE
        if is_word and 2 * len(figures) > len(values) and _is_figure(values[0]):
            return True
    return False


def _is_figure(cell: str) -> bool:
    """A number, a date or a time. A word with a digit in it, such as Q1, is none."""
    return bool(NUMBER.fullmatch(cell.strip()))


def _first_after_titles(rows: Rows) -> int | None:
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    usual = median_low([len(cells) for cells in filled if cells] or [0])
    for index, cells in enumerate(filled):
        if not cells:
            continue
        has_empty_corner = not rows[index][0].strip()
        width = len(cells) + has_empty_corner
        if 2 * width <= usual:
            continue
        narrowest = usual if width < usual else 1  # several lines of details may come before the names
        below = next((cells for cells in filled[index + 1 :] if len(cells) >= narrowest), [])
        is_above_fuller_names = width < len(below) and not _DIGIT.search("".join(below))
        if not is_above_fuller_names:
            return index
    return None


def _is_only_numbers(row: Sequence[str]) -> bool:
    """With an empty corner, they are names."""
    return bool(row[0].strip()) and all(_is_figure(cell) for cell in row if cell.strip())


def _is_like_the_rest(row: Sequence[str], below: Rows) -> bool:
    """Whether it has numbers, each of a form that its column has too. 1, 2, 3 are names."""
    numbers = {column: cell.strip() for column, cell in enumerate(row) if _is_figure(cell)}
    is_counting = len(numbers) > 1 and list(numbers.values()) == [str(each + 1) for each in range(len(numbers))]
    if is_counting or not numbers:
        return False
    are_years = all(_YEAR.fullmatch(number) for number in numbers.values())
    for column, number in numbers.items():
        others = [other[column].strip() for other in below if column < len(other) and other[column].strip()]
        if _form_of(number) not in map(_form_of, others):
            return False
        if are_years and not all(map(_YEAR.fullmatch, others)):
            return False
    return True


def _form_of(cell: str) -> str:
    return re.sub(r"\d[\d.,]*", "9", cell)

"""Lays tables out as Markdown, so that each value stays in its column, and finds their header."""

import re
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple

from generalagent.documents.document import UnreadableError

MOST_CELLS = 5_000_000
ROWS_SEARCHED = 50
_LONGEST_REPEATED = 200
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")

Grid = list[list[str]]


class Cell(NamedTuple):
    text: str
    rows: int = 1
    columns: int = 1


def require_few(cells: int) -> None:
    if cells > MOST_CELLS:
        raise UnreadableError(f"its tables span over {MOST_CELLS:,} cells; use Python")


def laid_out(rows: Sequence[Sequence[Cell]]) -> Grid:
    """Place cells as HTML does: each takes the first column that no cell above reaches down into."""
    placed: list[dict[int, str]] = [{} for _ in rows]
    total = 0
    for top, cells in enumerate(rows):
        left = 0
        for cell in cells:
            while left in placed[top]:
                left += 1
            covered = placed[top : top + cell.rows]
            total += len(covered) * cell.columns
            require_few(total)
            for row in covered:
                row.update(dict.fromkeys(range(left, left + cell.columns), repeated(cell.text)))
            placed[top][left] = cell.text
    width = max((max(row, default=-1) + 1 for row in placed), default=0)
    require_few(width * len(placed))
    return [[row.get(column, "") for column in range(width)] for row in placed]


def repeated(text: str) -> str:
    """What a merged cell shows in the other places that it covers. A number is marked, so as not to count twice."""
    if len(text) > _LONGEST_REPEATED:
        return "(merged)"
    return f"{text} (merged)" if _NUMBER.fullmatch(text) else text


def markdown(grid: Grid, header_rows: int = 1) -> str:
    rows = [_row(cells) for cells in grid]
    if header_rows and len(rows) > header_rows:
        rows.insert(header_rows, _row("---" for _ in grid[0]))
    return "\n".join(row for row in rows if row.strip("| "))


def in_one_line(grid: Grid) -> str:
    """A table that lies in another's cell."""
    return " ".join(f"[{'; '.join(cells)}]" for cells in grid)


def _row(cells: Iterable[str]) -> str:
    flat = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(flat)} |"


def header_index(rows: Sequence[Sequence[str]]) -> int | None:
    """Which row names the columns: the first that is not a title. None if the data begins at once."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    usual = median_low([len(cells) for cells in filled if cells] or [0])
    for index, cells in enumerate(filled):
        has_empty_corner = bool(cells) and not rows[index][0].strip()
        if 2 * (len(cells) + has_empty_corner) <= usual or not cells:
            continue
        width = len(cells) + has_empty_corner
        narrowest = usual if width < usual else 1  # several lines of details may come before the names
        below = next((cells for cells in filled[index + 1 :] if len(cells) >= narrowest), [])
        is_above_fuller_names = width < len(below) and not re.search(r"\d", "".join(below))
        if is_above_fuller_names:
            continue
        is_data = all(_NUMBER.fullmatch(cell) for cell in cells) and not has_empty_corner
        return None if is_data or _is_like_the_rest(rows[index], rows[index + 1 :]) else index
    return None


def _is_like_the_rest(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has numbers, each of a form that its column has too. Years, and 1, 2, 3, are names."""
    numbers = {column: cell.strip() for column, cell in enumerate(row) if _NUMBER.fullmatch(cell.strip())}
    is_counting = len(numbers) > 1 and list(numbers.values()) == [str(each + 1) for each in range(len(numbers))]
    if is_counting or all(_YEAR.fullmatch(number) for number in numbers.values()):
        return False
    return all(
        _form_of(number) in {_form_of(other[column]) for other in below if column < len(other)}
        for column, number in numbers.items()
    )


def _form_of(cell: str) -> str:
    return re.sub(r"\d[\d.,]*", "9", cell.strip())

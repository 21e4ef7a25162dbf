"""Lays tables out as Markdown, so that each value stays in its column."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from generalagent.documents.document import UnreadableError

MOST_CELLS = 5_000_000
_LONGEST_REPEATED = 200
NUMBER = re.compile(r"\W*\d[\d\W]*")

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
    return f"{text} (merged)" if NUMBER.fullmatch(text) else text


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

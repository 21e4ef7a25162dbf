"""Reads a workbook through calamine. Each sheet is its name, and then a table of its values."""

import datetime
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from generalagent.common.text import counted, listed
from generalagent.documents import office, sheet_xml, tables
from generalagent.documents.document import Piece, UnreadableError, unread
from generalagent.documents.sheet_xml import Extras, Merge
from generalagent.documents.table_headers import ROWS_SEARCHED, header_of


def sheets(data: bytes, notes: list[str]) -> Iterator[Piece]:
    import python_calamine as calamine

    left_out: Counter[str] = Counter()
    extras: defaultdict[str, Extras] = defaultdict(Extras)
    archive = None if office.is_old_format(data) else office.checked_archive(data)
    if archive:
        extras.update(sheet_xml.extras_of(archive, left_out))
    if not extras:
        notes.append("In this format, only the cells' stored values are read: no charts, pictures or comments.")
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except calamine.PasswordError:
        raise UnreadableError("it is encrypted") from None
    is_open_document = archive is not None and "content.xml" in archive.namelist()
    cells = 0
    doubts: defaultdict[str, list[str]] = defaultdict(list)  # the sheets that each is about
    for number, about in enumerate(workbook.sheets_metadata, 1):
        title = about.name if about.visible == calamine.SheetVisibleEnum.Visible else f"{about.name} (hidden)"
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            yield number, f"{title}\n[a chart or a macro]"
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_open_document)
        if sheet.end:
            cells += (sheet.end[0] + 1) * (sheet.end[1] + 1)
        tables.require_few(cells)
        if not is_open_document:
            extras[about.name].merges = [Merge(*start, *end) for start, end in sheet.merged_cell_ranges]
        table, doubt = _table(sheet, extras[about.name])
        doubts[doubt].append(about.name)
        yield number, f"{title}\n{table}".rstrip()
    notes += _on_formulas(extras) + unread(left_out)
    notes += [f"{doubt} That is in {listed(names)}." for doubt, names in doubts.items() if doubt]


def _table(sheet: Any, extras: Extras) -> tuple[str, str]:
    """Its Markdown, and any doubt about its header."""
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = [[_shown(value) for value in row] for row in values]
    _put_in(grid, extras)
    used = [column for column, cells in enumerate(zip(*grid, strict=True)) if any(cells)]
    if not used:
        return "", ""
    header, doubt = header_of([row[used[0] :] for row in grid[:ROWS_SEARCHED]])
    header_rows = 0 if header is None else header + 1
    for merge in extras.merges:
        _spread(grid, merge)
        if merge.top == header and merge.bottom > merge.top:  # a header of two tiers
            header_rows = max(header_rows, merge.bottom + 1)
    return tables.markdown([row[used[0] :] for row in grid], header_rows), doubt


def _put_in(grid: tables.Grid, extras: Extras) -> None:
    """Add what calamine does not give. It may lie beyond the last value."""
    places = [*extras.formulas, *extras.texts, *extras.comments]
    height = max([len(grid), *(row + 1 for row, _ in places)])
    width = max([len(grid[0]) if grid else 0, *(column + 1 for _, column in places)])
    tables.require_few(height * width)
    grid += [[] for _ in range(height - len(grid))]
    for cells in grid:
        cells += [""] * (width - len(cells))
    for (row, column), code in extras.formats.items():
        if row < height and column < width and grid[row][column]:
            grid[row][column] = _formatted(grid[row][column], code)
    for (row, column), text in (extras.texts | extras.formulas).items():
        grid[row][column] = text
    for row, column in extras.struck:
        if row < height and column < width and grid[row][column]:
            grid[row][column] = f"~~{grid[row][column]}~~"
    for (row, column), comment in extras.comments.items():
        grid[row][column] += f" [comment: {comment}]"


def _formatted(text: str, code: str) -> str:
    if code != "%":
        return text.zfill(len(code)) if text.isdecimal() else text
    try:
        return f"{float(text) * 100:.15g}%"
    except ValueError:
        return text


def _spread(grid: tables.Grid, merge: Merge) -> None:
    if merge.top >= len(grid) or merge.left >= len(grid[0]):
        return
    text = grid[merge.top][merge.left]
    for row in grid[merge.top : merge.bottom + 1]:
        covered = len(row[merge.left : merge.right + 1])
        row[merge.left : merge.right + 1] = [tables.repeated(text)] * covered
    grid[merge.top][merge.left] = text


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        is_exact_integer = value.is_integer() and abs(value) <= 2**53
        return str(int(value)) if is_exact_integer else f"{value:.15g}"
    if isinstance(value, datetime.timedelta):
        return _duration(value)
    return str(getattr(value, "value", value))  # an error, such as #DIV/0!, has one


def _duration(span: datetime.timedelta) -> str:
    whole_seconds, milliseconds = divmod(round(abs(span.total_seconds()) * 1000), 1000)
    minutes, seconds = divmod(whole_seconds, 60)
    fraction = f".{milliseconds:03}".rstrip("0") if milliseconds else ""
    sign = "-" if span.total_seconds() < 0 else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"


def _on_formulas(extras: dict[str, Extras]) -> list[str]:
    names = [name for name, each in extras.items() if each.formulas]
    if not names:
        return []
    total = counted(sum(len(each.formulas) for each in extras.values()), "formula")
    return [f"No value is stored for {total} in {listed(names)}, so the formula is shown in its place."]

"""Reads a PowerPoint file, slide by slide, with its tables, the data of its charts and the speaker's notes."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

from generalagent.documents import office, tables
from generalagent.documents.document import Piece, unread
from generalagent.documents.raised import subscript, superscript


def slides(data: bytes, notes: list[str]) -> Iterator[Piece]:
    import pptx

    archive = office.checked_archive(data)
    left_out: Counter[str] = Counter()
    for number, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        hidden = "[a hidden slide]" if slide.element.get("show") in ("0", "false") else ""
        texts = [hidden, *_texts_in(slide.shapes, left_out), *_newer_shapes(slide, left_out), _notes(slide)]
        yield number, "\n".join(text for text in texts if text.strip())
    left_out["comment thread"] = sum(name.startswith("ppt/comments/") for name in archive.namelist())
    notes += unread(left_out)


def _texts_in(shapes: Any, left_out: Counter[str]) -> Iterator[str]:
    for shape in shapes:
        yield from _texts_in(getattr(shape, "shapes", ()), left_out)  # of a group
        if getattr(shape, "has_table", False):
            yield _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield _chart(shape.chart, left_out)
        elif shape.has_text_frame:
            yield _text(shape.element)
        elif office.name_of(shape.element) in ("pic", "graphicFrame"):
            yield _placeholder(shape.element, left_out)


def _newer_shapes(slide: Any, left_out: Counter[str]) -> Iterator[str]:
    """python-pptx passes over shapes that are stored in two forms, such as a text with an equation in it."""
    for choice in slide.element.iterfind("{*}cSld//{*}AlternateContent/{*}Choice"):
        left_out["equation"] += len(choice.findall(".//{*}oMath"))
        yield from (_text(shape) for shape in choice.iterfind("{*}sp"))
        yield from (_placeholder(frame, left_out) for frame in choice.iterfind("{*}graphicFrame"))


def _placeholder(element: Any, left_out: Counter[str]) -> str:
    graphic = element.find(".//{*}graphicData")
    kind = "picture" if graphic is None else office.embedded_kind(graphic) or "embedded object"
    left_out[kind] += 1
    description = office.attribute(element.find(".//{*}cNvPr"), "descr")
    return f"[{kind}: {description}]" if description else f"[{kind}]"


def _text(element: Any) -> str:
    return "\n".join("".join(map(_run, paragraph)) for paragraph in element.iter("{*}p"))


def _run(run: Any) -> str:
    if office.name_of(run) == "br":
        return "\n"
    if run.find(".//{*}oMath") is not None:
        return "[equation]"
    text: str = run.findtext("{*}t") or ""
    style = run.find("{*}rPr")
    if text and office.attribute(style, "strike", "noStrike") != "noStrike":
        return f"~~{text}~~"
    height = float(office.attribute(style, "baseline", "0").rstrip("%"))
    if not height:
        return text
    return superscript(text) if height > 0 else subscript(text)


def _table(table: Any) -> str:
    rows = [[_cell(cell) for cell in row.cells if not cell.is_spanned] for row in table.rows]
    return tables.markdown(tables.laid_out(rows), header_rows=1 if table.first_row else 0)


def _cell(cell: Any) -> tables.Cell:
    text = "\n".join(_text(paragraph._p) for paragraph in cell.text_frame.paragraphs)
    return tables.Cell(text, cell.span_height, cell.span_width)


def _chart(chart: Any, left_out: Counter[str]) -> str:
    """A chart of categories gives its data. Others, such as a scatter chart, are only named."""
    title = chart.chart_title.text_frame.text if chart.has_title else ""
    heading = f"[chart: {title}]" if title else "[chart]"
    try:
        grids = [_plot(plot) for plot in chart.plots]
    except (ValueError, NotImplementedError):
        grids = []
    if not grids or any(len(grid) < 2 for grid in grids):
        left_out["chart"] += 1
        return heading
    return "\n".join([heading, *map(tables.markdown, grids)])


def _plot(plot: Any) -> tables.Grid:
    grid = [["", *(series.name for series in plot.series)]]
    columns = [series.values for series in plot.series]
    for row, labels in enumerate(plot.categories.flattened_labels):
        values = [column[row] if row < len(column) else None for column in columns]
        grid.append([" ".join(labels), *("" if value is None else f"{value:.15g}" for value in values)])
    return grid


def _notes(slide: Any) -> str:
    shape = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    text = "" if shape is None else _text(shape.element)
    return f"Speaker's notes: {text}" if text.strip() else ""

"""Finds in a workbook's XML what calamine leaves out: formulas with no value, percentages, comments and drawings."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zipfile import ZipFile

from generalagent.documents.document import UnreadableError
from generalagent.documents.office import attribute, name_of, parsed
from generalagent.documents.sheet_styles import Styles
from generalagent.documents.tables import require_few

Place = tuple[int, int]  # a row and a column, from 0

_DRAWN = {
    "chart": re.compile(r"xl/charts/chart(?:Ex)?\d+\.xml|Object \d+/content\.xml"),
    "picture": re.compile(r"(?:xl/media|Pictures)/.+"),
    "embedded object": re.compile(r"xl/embeddings/.+"),
}


class Merge(NamedTuple):
    top: int
    left: int
    bottom: int  # inclusive
    right: int


@dataclass
class Extras:
    formulas: dict[Place, str] = field(default_factory=dict)  # those with no value
    comments: dict[Place, str] = field(default_factory=dict)
    formats: dict[Place, str] = field(default_factory=dict)  # those that change a meaning: "%", or zeros to pad to
    texts: dict[Place, str] = field(default_factory=dict)  # with their superscripts and struck words
    struck: list[Place] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)


def extras_of(archive: ZipFile, left_out: Counter[str]) -> dict[str, Extras]:
    """By the sheet's name. A binary workbook gives none."""
    names = archive.namelist()
    for kind, pattern in _DRAWN.items():
        left_out[kind] += sum(bool(pattern.fullmatch(name)) for name in names)
    if "content.xml" in names:
        return dict(_of_open_document(archive))
    if "xl/workbook.xml" not in names:
        return {}
    for name in filter(re.compile(r"xl/drawings/\w+\.xml").fullmatch, names):
        left_out["text box"] += len(parsed(archive, name).findall(".//{*}txBody"))
    for name in filter(re.compile(r"xl/worksheets/_rels/.+\.rels").fullmatch, names):
        left_out["link target"] += sum(each.get("Type", "").endswith("/hyperlink") for each in parsed(archive, name))
    return dict(_of_excel(archive))


def _of_excel(archive: ZipFile) -> Iterator[tuple[str, Extras]]:
    workbook = parsed(archive, "xl/workbook.xml")
    parts = _related(archive, "xl/workbook.xml")
    # A library that cannot calculate stores 0 for each formula, and asks Excel to work them out on opening.
    is_uncalculated = attribute(workbook.find("{*}calcPr"), "fullCalcOnLoad") in ("1", "true")
    styles = Styles(archive)
    for sheet in workbook.iter("{*}sheet"):
        part = parts.get(attribute(sheet, "id"), "")
        if part not in archive.namelist():
            continue
        extras = Extras(comments=_comments(archive, part))
        for place, cell in _cells(archive, part):
            style = cell.get("s", "0")
            if style in styles.formats and cell.get("t", "n") == "n":
                extras.formats[place] = styles.formats[style]
            text = styles.text_of(cell)
            if text:
                extras.texts[place] = text
            elif style in styles.struck:
                extras.struck.append(place)
            if len(cell) and name_of(cell[0]) == "f" and _lacks_value(cell, is_uncalculated):
                extras.formulas[place] = f"={cell[0].text or '(as in the cell that it was filled from)'}"
        yield sheet.get("name"), extras


def _lacks_value(cell: Any, is_uncalculated: bool) -> bool:
    value = cell.findtext("{*}v")
    if not value:
        return cell.get("t") not in ("str", "inlineStr") or is_uncalculated  # an empty text is a value
    return is_uncalculated and value == "0"


def _cells(archive: ZipFile, part: str) -> Iterator[tuple[Place, Any]]:
    from lxml import etree

    row = -1
    with archive.open(part) as file:
        for _, element in etree.iterparse(file, tag="{*}row", resolve_entities=False):
            row = int(element.get("r", row + 2)) - 1
            column = -1
            for cell in element:
                column = _place(cell.get("r"))[1] if cell.get("r") else column + 1
                if len(cell):
                    require_few((row + 1) * (column + 1))
                    yield (row, column), cell
            element.clear()


def _place(reference: str) -> Place:
    letters = reference.rstrip("0123456789")
    column = 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1


def _related(archive: ZipFile, part: str) -> dict[str, str]:
    """The parts that a part refers to, by their ids."""
    folder, name = posixpath.split(part)
    listing = f"{folder}/_rels/{name}.rels"
    if listing not in archive.namelist():
        return {}
    targets = {each.get("Id"): posixpath.join(folder, each.get("Target")) for each in parsed(archive, listing)}
    return {key: posixpath.normpath(target).lstrip("/") for key, target in targets.items()}


def _comments(archive: ZipFile, part: str) -> dict[Place, str]:
    comments = {}
    for name in _related(archive, part).values():
        if re.search(r"/comments?\d*\.xml$", name) and name in archive.namelist():
            for comment in parsed(archive, name).iter("{*}comment"):
                comments[_place(comment.get("ref").partition(":")[0])] = "".join(comment.itertext())
    return comments


def _of_open_document(archive: ZipFile) -> Iterator[tuple[str, Extras]]:
    from lxml import etree

    if "META-INF/manifest.xml" in archive.namelist() and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise UnreadableError("it is encrypted")
    extras = Extras()
    row = 0
    with archive.open("content.xml") as file:
        for _, element in etree.iterparse(file, tag=("{*}table", "{*}table-row"), resolve_entities=False):
            if name_of(element) == "table":
                yield attribute(element, "name"), extras
                extras = Extras()
                row = 0
            else:
                rows = range(row, row + int(attribute(element, "number-rows-repeated", "1")))
                _note_row(element, rows, extras)
                row = rows.stop
            element.clear()


def _note_row(element: Any, rows: range, extras: Extras) -> None:
    columns = range(0)
    for cell in element:
        columns = range(columns.stop, columns.stop + int(attribute(cell, "number-columns-repeated", "1")))
        kind = attribute(cell, "value-type")
        formula = attribute(cell, "formula")
        if not (kind or formula or len(cell)):
            continue
        require_few(rows.stop * columns.stop)
        height = int(attribute(cell, "number-rows-spanned", "1"))
        width = int(attribute(cell, "number-columns-spanned", "1"))
        comment = " ".join("".join(each.itertext()) for each in cell.iterfind("{*}annotation/{*}p"))
        for place in ((row, column) for row in rows for column in columns):
            if height * width > 1:
                extras.merges.append(Merge(*place, place[0] + height - 1, place[1] + width - 1))
            if kind == "percentage":
                extras.formats[place] = "%"
            if formula and not kind and not len(cell):
                extras.formulas[place] = formula.removeprefix("of:")
            if comment:
                extras.comments[place] = comment

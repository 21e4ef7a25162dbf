"""Finds the formatting in an Excel file that changes a meaning: percentages, padding, superscripts, strikes."""

import re
from typing import Any
from zipfile import ZipFile

from generalagent.documents.office import attribute, parsed
from generalagent.documents.raised import subscript, superscript

_BUILT_IN_PERCENTAGES = ("9", "10")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format
_STRINGS = "xl/sharedStrings.xml"


class Styles:
    """Styles and shared texts go by their numbers, as a cell writes them."""

    def __init__(self, archive: ZipFile) -> None:
        self.formats: dict[str, str] = {}  # "%", or a format of only zeros, as postal codes have
        self.struck: set[str] = set()
        self._texts: dict[str, str] = {}
        if "xl/styles.xml" in archive.namelist():
            self._note_styles(parsed(archive, "xl/styles.xml"))
        if _STRINGS in archive.namelist() and re.search(rb"vertAlign|strike", archive.read(_STRINGS)):
            strings = parsed(archive, _STRINGS).iterfind("{*}si")
            self._texts = {str(number): _marked_up(string) for number, string in enumerate(strings)}

    def text_of(self, cell: Any) -> str:
        """A cell's text if a part of it is raised, lowered or struck out, and otherwise ""."""
        if cell.get("t") == "inlineStr":
            return "".join(map(_marked_up, cell.iterfind("{*}is")))
        return self._texts.get(cell.findtext("{*}v"), "") if self._texts and cell.get("t") == "s" else ""

    def _note_styles(self, styles: Any) -> None:
        formats = dict.fromkeys(_BUILT_IN_PERCENTAGES, "%")
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            code = custom.get("formatCode", "")
            if "%" in _LITERAL.sub("", code):
                formats[custom.get("numFmtId")] = "%"
            elif re.fullmatch("0{2,30}", code):
                formats[custom.get("numFmtId")] = code
        fonts = styles.iterfind("{*}fonts/{*}font")
        struck_fonts = {str(number) for number, font in enumerate(fonts) if _is_struck(font)}
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if style.get("numFmtId") in formats:
                self.formats[str(number)] = formats[style.get("numFmtId")]
            if style.get("fontId") in struck_fonts:
                self.struck.add(str(number))


def _marked_up(string: Any) -> str:
    runs = string.findall("{*}r")
    text = "".join(map(_run, runs))
    return "" if text == "".join(run.findtext("{*}t", "") for run in runs) else text


def _run(run: Any) -> str:
    text: str = run.findtext("{*}t", "")
    font = run.find("{*}rPr")
    if font is None or not text.strip():
        return text
    if _is_struck(font):
        return f"~~{text}~~"
    shifts = {"superscript": superscript, "subscript": subscript}
    shift = shifts.get(attribute(font.find("{*}vertAlign"), "val"))
    return shift(text) if shift else text


def _is_struck(font: Any) -> bool:
    strike = font.find("{*}strike")
    return strike is not None and attribute(strike, "val") not in ("0", "false")

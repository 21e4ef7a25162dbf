"""Gives the text of a PDF's page in reading order, with whole words, superscripts, and columns that line up."""

import ctypes
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import Any, NamedTuple

from generalagent.documents.pdf_geometry import Rule, Rules, rotation_for, turned
from generalagent.documents.pdf_hyphens import BREAK_MARKS, BrokenWords
from generalagent.documents.raised import subscript, superscript

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_COLUMN_GAP = 1.2  # in heights of the text
_GAP_IN_A_TABLE = 0.8  # likewise; elsewhere it is only a wide space
_WORD_GAP = 0.15  # likewise
_SHIFT = 0.12  # likewise; a character this far off its neighbour's baseline is raised or lowered
_WIDEST = 400  # characters


class PageText(NamedTuple):
    text: str
    is_garbled: bool


class _Character(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    height: float
    is_struck: bool = False


def of_page(page: Any, broken_words: BrokenWords) -> PageText:
    from pypdfium2 import raw

    textpage = page.get_textpage()
    rotation = rotation_for(textpage)
    if rotation != page.get_rotation():  # PDFium orders the text as the page is turned
        page.set_rotation(rotation)
        textpage = page.get_textpage()
    rules = Rules(page, rotation)
    lines = [_with_strikes(line, rules) for line in _lines(_characters(textpage, rotation)) if line]
    shown = [character for line in lines for character in line if not character.text.isspace()]
    if not shown:
        return PageText("", False)
    margin = min(character.left for character in shown)
    pitch = max(0.8 * median(character.right - character.left for character in shown), 1)
    text = "\n".join(_line(cells, margin, pitch) for cells in _rows(lines))
    unmapped = sum(raw.FPDFText_HasUnicodeMapError(textpage, index) == 1 for index in range(textpage.count_chars()))
    text = broken_words.mended(_with_plain_characters(text)).strip("\n")
    return PageText(text, is_garbled=unmapped > len(shown) / 50)


def _lines(characters: Iterator[_Character]) -> Iterator[list[_Character]]:
    """PDFium ends a line at a superscript too, so a break counts only if the text then starts a new row."""
    line: list[_Character] = []
    is_broken = False
    for character in characters:
        if character.text in "\r\n":
            is_broken = True
            continue
        if line and (is_broken or line[-1].text in BREAK_MARKS) and not _follows(line[-1], character):
            yield line
            line = []
        elif line and is_broken and character.left - line[-1].right > _WORD_GAP * character.height:
            line.append(character._replace(text=" "))
        is_broken = False
        line.append(character)
    yield line


def _follows(last: _Character, character: _Character) -> bool:
    height = max(last.height, character.height)
    return abs(character.baseline - last.baseline) < 0.6 * height and character.left > last.left


def _characters(textpage: Any, rotation: int) -> Iterator[_Character]:
    from pypdfium2 import raw

    handle = textpage.raw
    box = raw.FS_RECTF()
    x = ctypes.c_double()
    y = ctypes.c_double()
    for index in range(textpage.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, index)
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        text = chr(code) if 0 < code < 0x110000 else "\ufffd"
        left, bottom, right, top = turned((box.left, box.bottom, box.right, box.top), rotation)
        _, baseline, _, _ = turned((x.value, y.value, x.value, y.value), rotation)
        yield _Character(text, left, right, baseline, top - bottom)


def _with_strikes(line: list[_Character], rules: Rules) -> list[_Character]:
    """Mark what a drawn line strikes out. One that runs on past the words belongs to a table or a chart."""
    tallest = max(line, key=lambda character: character.height)
    height = tallest.height
    marked = list(line)
    for rule in rules.between(tallest.baseline + 0.12 * height, tallest.baseline + 0.45 * height):
        crossed = [index for index, each in enumerate(line) if _crosses(rule, each)]
        if crossed and max(line[crossed[0]].left - rule.left, rule.right - line[crossed[-1]].right) < height / 2:
            for index in crossed:
                marked[index] = line[index]._replace(is_struck=True)
    return marked


def _crosses(rule: Rule, character: _Character) -> bool:
    return rule.level > character.baseline and rule.left < (character.left + character.right) / 2 < rule.right


def _rows(lines: list[list[_Character]]) -> Iterator[list[list[_Character]]]:
    """Split each line into cells. A line with a wide gap, and its neighbours, are taken for rows of a table."""
    rows = [_cells(line, _COLUMN_GAP) for line in lines]
    for index, line in enumerate(lines):
        is_in_a_table = any(len(cells) > 1 for cells in rows[max(index - 1, 0) : index + 2])
        yield _cells(line, _GAP_IN_A_TABLE) if is_in_a_table else [line]


def _cells(line: list[_Character], gap: float) -> list[list[_Character]]:
    cells: list[list[_Character]] = [[]]
    last = None
    for character in line:
        if not character.text.isspace():
            if last and character.left - last.right > gap * max(last.height, character.height):
                cells.append([])
            last = character
        cells[-1].append(character)
    return cells


def _line(cells: list[list[_Character]], margin: float, pitch: float) -> str:
    """After a gap, text is put where it stands on the page, so that a table's empty cell leaves a space."""
    if len(cells) == 1:
        return _text(cells[0]).strip()
    text = ""
    for cell in cells:
        column = min(round((cell[0].left - margin) / pitch), _WIDEST)
        text = text.ljust(column) + _text(cell).strip() + "  "
    return text.rstrip()


def _text(characters: list[_Character]) -> str:
    text = ""
    for is_struck, run in groupby(characters, lambda character: character.is_struck):
        words = _with_shifts(list(run))
        text += words.replace(words.strip(), f"~~{words.strip()}~~") if is_struck and words.strip() else words
    return text


def _with_shifts(characters: list[_Character]) -> str:
    shown = [character for character in characters if not character.text.isspace()]
    is_upright = all(after.left > before.left - before.height for before, after in pairwise(shown))
    if not shown or not is_upright or shown[-1].left <= shown[0].left:
        return "".join(character.text for character in characters)
    tallest = max(shown, key=lambda character: character.height)

    def shift(character: _Character) -> int:
        rise = character.baseline - tallest.baseline
        is_shifted = _SHIFT * tallest.height < abs(rise) < tallest.height and character.height < 0.9 * tallest.height
        if character.text.isspace() or not is_shifted:
            return 0
        return 1 if rise > 0 else -1

    forms: dict[int, Callable[[str], str]] = {0: str, 1: superscript, -1: subscript}
    return "".join(forms[kind]("".join(each.text for each in run)) for kind, run in groupby(characters, shift))


def _with_plain_characters(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium gives surrogates one by one
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)

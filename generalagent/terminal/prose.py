"""Renders Markdown word by word as it streams. Nothing is redrawn, so a word waits until its style is known."""

import re

from rich.cells import cell_len, chop_cells

from generalagent.common.text import printable
from generalagent.terminal.markdown import STYLED, has_open_style
from generalagent.terminal.page import Page
from generalagent.terminal.tables import draw_table

_LINE_START = re.compile(
    r"(?P<indent>\s*)(?:(?P<heading>#{1,6}) +|(?P<bullet>[-*+]) +|(?P<number>\d{1,3}[.)]) +|(?P<quote>>) ?)?"
)
_RULE = re.compile(r"\s*([-*_])(\s*\1){2,}\s*")
_UNDECIDED = re.compile(r"[\s#*+_>.)\d-]{0,40}|\s*\|.*")  # it may yet be a marker, a rule or a table's row
_SPACES = re.compile(r"(\s+)")
_FIRST_UNSPACED = "\u2e80"  # from here on lie the scripts that put no spaces between words
_PATIENCE = 300  # characters to wait for a style to close
_LONGEST_SEARCHED = 5000  # characters, as the search for a style's end is not linear
_MOST_SPACES = 8
_WIDEST = 120
RULE_WIDTH = 40


class Prose:
    """Feed it chunks, and then call `finish`. It can be fed again after that."""

    def __init__(self, page: Page, style: str = "") -> None:
        self._page = page
        self._base_style = style
        self._table: list[str] = []  # the rows so far, which wait for the table's end
        # The rest is about the current line.
        self._pending = ""  # its text that is not written yet
        self._started = False  # its marker has been written
        self._style = style
        self._indent = 0
        self._column = 0
        self._width = 0
        self._space = ""  # what goes before the next word, unless that wraps

    def feed(self, text: str) -> None:
        *lines, rest = text.split("\n")
        for line in lines:
            self._pending += line
            self._end_line()
        self._pending += rest
        if self._started or not _UNDECIDED.fullmatch(self._pending[:50]):
            self._release()

    def finish(self) -> None:
        if self._pending or self._started:
            self._end_line()
        self._end_table()

    def _release(self) -> None:
        """Write up to the last space that lies outside any style that is still open."""
        if not self._started:
            self._start_line()
        text = self._pending
        has_waited_enough = len(text) > _PATIENCE
        is_unspaced = text[-1:] >= _FIRST_UNSPACED
        cut = len(text) if has_waited_enough or is_unspaced else text.rfind(" ") + 1
        ready = text[:cut]
        if ready and (has_waited_enough or not has_open_style(ready)):
            self._pending = text[cut:]
            self._inline(ready, self._style)

    def _end_line(self) -> None:
        self._pending = self._pending.removesuffix("\r")
        line = self._pending
        if self._started:
            self._write_rest()
        elif line.lstrip().startswith("|"):
            self._table.append(printable(line))
        elif not line.strip():
            self._end_table()
            self._page.gap()
        elif _RULE.fullmatch(line):
            self._end_table()
            self._page.write("─" * min(self._page.width, RULE_WIDTH) + "\n", "dim")
            self._page.gap()
        else:
            self._start_line()
            self._write_rest()
        self._pending = ""
        self._started = False

    def _write_rest(self) -> None:
        self._inline(self._pending, self._style)
        self._page.end_line()

    def _start_line(self) -> None:
        self._end_table()
        start = _LINE_START.match(self._pending)
        assert start
        self._width = min(self._page.width, _WIDEST)
        indent = min(len(start["indent"].expandtabs(4)), self._width // 3)
        lead = " " * indent + _marker_for(start)
        self._page.end_line()
        self._page.write(lead, self._base_style)
        self._pending = self._pending[start.end() :]
        self._started = True
        self._space = ""
        self._style = f"{self._base_style} {_style_for(start)}".strip()
        self._indent = len(lead)
        self._column = len(lead)

    def _inline(self, text: str, style: str) -> None:
        for start in range(0, len(text), _LONGEST_SEARCHED):
            piece = text[start : start + _LONGEST_SEARCHED]
            position = 0
            for found in STYLED.finditer(piece):
                self._words(piece[position : found.start()], style)
                self._styled(found, style)
                position = found.end()
            self._words(piece[position:], style)

    def _styled(self, found: re.Match[str], style: str) -> None:
        if found["code"]:
            self._words(found["code"], f"{style} cyan")
        elif found["bold"]:
            self._inline(found["bold"], f"{style} bold")
        elif found["italic"]:
            self._inline(found["italic"], f"{style} italic")
        else:
            self._words(found["label"], f"{style} underline")
            if found["url"] != found["label"]:
                self._words(f" ({found['url']})", f"{style} dim")

    def _words(self, text: str, style: str) -> None:
        for word in _SPACES.split(printable(text)):
            if not word:
                continue
            if word.isspace():
                self._space = " " * min(len(self._space) + len(word), _MOST_SPACES)
            elif word.isascii():  # the terminal wraps a long URL, which keeps it whole
                self._word(word, style)
            else:
                self._wide_word(word, style)

    def _wide_word(self, word: str, style: str) -> None:
        room = max(self._width - self._indent, 2)
        parts = [word] if cell_len(word) <= room else chop_cells(word, room)
        for part in parts:
            self._word(part, style)

    def _word(self, word: str, style: str) -> None:
        size = cell_len(word)
        end = self._column + len(self._space) + size
        if end > self._width and self._may_wrap_before(word):
            self._page.write("\n" + " " * self._indent)
            self._column = self._indent + size
            self._width = min(self._page.width, _WIDEST)  # the window may have been resized
        else:
            self._page.write(self._space)
            self._column = end
        self._page.write(word, style)
        self._space = ""

    def _may_wrap_before(self, word: str) -> bool:
        is_first_in_row = self._column <= self._indent
        continues_a_word = not self._space and word.isascii()
        return not (is_first_in_row or continues_a_word)

    def _end_table(self) -> None:
        rows = self._table
        if rows:
            self._table = []
            draw_table(self._page, rows, self._base_style)


def _marker_for(start: re.Match[str]) -> str:
    if start["bullet"]:
        return "• "
    if start["number"]:
        return f"{start['number']} "
    if start["quote"]:
        return "│ "
    return ""


def _style_for(start: re.Match[str]) -> str:
    if start["heading"]:
        return "bold"
    if start["quote"]:
        return "italic"
    return ""

"""Markdown prose, rendered word by word as it streams. Nothing is redrawn, so a word waits until its style is known."""

import re

from rich.cells import cell_len, chop_cells

from generalagent.common.text import printable
from generalagent.terminal.page import Page

# Stricter than CommonMark, so that 2*3*4 and __init__ keep their characters.
_INLINE = re.compile(
    r"(?P<ticks>`+)(?P<code>.+?)(?P=ticks)"
    r"|(?<![A-Za-z0-9*/])\*\*(?P<bold>[^\s/](?:.*?[^\s/])?)\*\*(?!\*|/\*)"
    r"|(?<![\w*/])\*(?P<italic>\w(?:[^*]*?[^\s*/._])?)\*(?![\w*/])"
    r"|\[(?P<label>[^\[\]]+)\]\((?P<url>(?:https?://|[./])[^\s)]+)\)"
)
_UNCLOSED = re.compile(r"`|(?<![A-Za-z0-9*])\*+[^\s*]|\[[^\]]*$")
_START = re.compile(r"(\s*)(?:(#{1,6}) +|([-*+]) +|(\d{1,3}[.)]) +|(>) ?)?")
_RULE = re.compile(r"\s*([-*_])(\s*\1){2,}\s*")
_UNDECIDED = re.compile(r"[\s#*+_>.)\d-]{0,40}|\s*\|.*")
_PATIENCE = 300  # characters to wait for a style to close
_WIDEST = 120


class Prose:
    def __init__(self, page: Page, style: str = "") -> None:
        self._page, self._base = page, style
        self._pending = ""
        self._table: list[str] = []
        self._started = False  # the current line's marker has been written
        self._style = style
        self._indent = self._column = self._width = 0
        self._space = ""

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
        unspaced = text[-1:] > "\u2e7f" or len(text) > _PATIENCE
        cut = len(text) if unspaced else text.rfind(" ") + 1
        if cut and (len(text) > _PATIENCE or not _UNCLOSED.search(_INLINE.sub("", text[:cut]))):
            self._pending = text[cut:]
            self._inline(text[:cut], self._style)

    def _end_line(self) -> None:
        line = self._pending = self._pending.removesuffix("\r")
        if not self._started and line.lstrip().startswith("|"):
            self._table.append(printable(line))
        elif not self._started and (not line.strip() or _RULE.fullmatch(line)):
            self._end_table()
            if line.strip():
                self._page.write("─" * min(self._page.width, 40) + "\n", "dim")
            self._page.gap()
        else:
            if not self._started:
                self._start_line()
            self._inline(self._pending, self._style)
            self._page.end_line()
        self._pending, self._started = "", False

    def _start_line(self) -> None:
        self._end_table()
        start = _START.match(self._pending)
        assert start
        indent, heading, bullet, number, quote = start.groups()
        self._width = min(self._page.width, _WIDEST)
        marker = "• " if bullet else f"{number} " if number else "│ " if quote else ""
        lead = " " * min(len(indent.expandtabs(4)), self._width // 3) + marker
        self._page.end_line()
        self._page.write(lead, self._base)
        self._pending, self._started, self._space = self._pending[start.end() :], True, ""
        self._style = f"{self._base} {'bold' if heading else 'italic' if quote else ''}".strip()
        self._indent = self._column = len(lead)

    def _inline(self, text: str, style: str) -> None:
        for start in range(0, len(text), 5000):  # in pieces, as the search for a style's end is not linear
            piece, position = text[start : start + 5000], 0
            for found in _INLINE.finditer(piece):
                self._words(piece[position : found.start()], style)
                position = found.end()
                if found["code"]:
                    self._words(found["code"], f"{style} cyan")
                elif found["label"]:
                    self._words(found["label"], f"{style} underline")
                    self._words(f" ({found['url']})" * (found["url"] != found["label"]), f"{style} dim")
                else:
                    self._inline(found["bold"] or found["italic"], f"{style} {'bold' if found['bold'] else 'italic'}")
            self._words(piece[position:], style)

    def _words(self, text: str, style: str) -> None:
        for word in re.split(r"(\s+)", printable(text)):
            if word.isspace():
                self._space = " " * min(len(self._space + word), 8)
            elif word:
                room = max(self._width - self._indent, 2)
                whole = cell_len(word) <= room or word.isascii()  # the terminal wraps a URL, which keeps it whole
                for part in [word] if whole else chop_cells(word, room):
                    self._word(part, style)

    def _word(self, word: str, style: str) -> None:
        size = cell_len(word)
        fits = self._column + len(self._space) + size <= self._width
        if not fits and self._column > self._indent and (self._space or not word.isascii()):
            self._space, self._column = "\n" + " " * self._indent, -1
        self._page.write(self._space)
        self._page.write(word, style)
        self._column += len(self._space) + size
        self._space = ""

    def _end_table(self) -> None:
        rows, self._table = self._table, []
        if not rows:
            return
        cells = [re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|")) for row in rows]
        if len(rows) < 2 or not re.fullmatch(r"[\s|:-]+", rows[1]):
            self._page.write("\n".join(rows) + "\n", self._base)
            return
        from rich import box
        from rich.table import Table

        plain = [[_INLINE.sub(_unstyled, cell).strip().replace("\\|", "|") for cell in row] for row in cells]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, style="dim")
        for title, rule in zip(plain[0], plain[1] + [""] * len(plain[0]), strict=False):
            table.add_column(title, overflow="fold", justify="right" if rule.endswith(":") else "left")
        for row in plain[2:]:
            table.add_row(*row)
        self._page.draw(table)


def _unstyled(found: re.Match[str]) -> str:
    return found["code"] or found["bold"] or found["italic"] or found[0]

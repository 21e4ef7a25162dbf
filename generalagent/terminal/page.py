"""Writes to the terminal, only ever appending, so that everything stands once in the normal scrollback."""

import os
import textwrap
from functools import cache
from typing import TextIO

from rich.cells import set_cell_size
from rich.console import COLOR_SYSTEMS, Console, RenderableType
from rich.style import Style

from generalagent.common.text import printable

ERASE_ROW = "\r\x1b[K"
_USUAL_WIDTH = 80
_NARROWEST = 10


class Page:
    """Text is buffered until `flush`. Below it there can be one passing row, for the spinner."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console = Console(file=stream, highlight=False, markup=False, emoji=False)
        self._colours = COLOR_SYSTEMS.get(self._console.color_system or "")
        self._style = cache(self._parse)
        self._buffer: list[str] = []
        self._newlines = 2  # at the end of what has been written
        self._has_passing_row = False
        self.is_live = stream.isatty() and not self._console.is_dumb_terminal

    @property
    def width(self) -> int:
        try:
            columns = os.get_terminal_size(self._stream.fileno()).columns
        except (OSError, ValueError):
            return _USUAL_WIDTH
        return max(columns or _USUAL_WIDTH, _NARROWEST)

    def _parse(self, style: str | Style) -> Style:
        parsed = Style.parse(style) if isinstance(style, str) else style
        return parsed.without_color if self._console.no_color else parsed

    def _styled(self, text: str, style: str | Style) -> str:
        return self._style(style).render(text, color_system=self._colours)

    def write(self, text: str, style: str | Style = "") -> None:
        """Buffer a text that is safe for a terminal already."""
        if not text:
            return
        self._buffer.append(self._styled(text, style) if style else text)
        body = text.rstrip("\n")
        if body:
            self._newlines = len(text) - len(body)
        else:
            self._newlines += len(text)

    def line(self, text: str, style: str = "") -> None:
        """Show any text at once, on lines of its own."""
        self.end_line()
        self.write(printable(text), style)
        self.write("\n")
        self.flush()

    def paragraph(self, text: str, style: str = "") -> None:
        """Show a text as `line` does, wrapped between words."""
        wrapper = textwrap.TextWrapper(self.width - 1, break_long_words=False, break_on_hyphens=False)
        self.line("\n".join(wrapper.fill(line) for line in text.split("\n")), style)

    def draw(self, renderable: RenderableType) -> None:
        with self._console.capture() as drawn:
            self._console.print(renderable, width=self.width)
        self.end_line()
        self.write(drawn.get())

    def end_line(self) -> None:
        if not self._newlines:
            self.write("\n")

    def gap(self) -> None:
        """End with one blank line."""
        self.write("\n" * (2 - self._newlines))

    def after_input(self) -> None:
        """Note that the user has typed a line that did not pass through here."""
        self._newlines = 1

    def flush(self, passing: str = "") -> None:
        """Show what is buffered, and under it `passing`, until the next flush."""
        parts = [ERASE_ROW] if self._has_passing_row else []
        parts += self._buffer
        is_at_line_start = self._newlines > 0
        self._has_passing_row = bool(passing) and self.is_live and is_at_line_start
        if self._has_passing_row:
            row = set_cell_size(passing, self.width - 1).rstrip()
            parts.append(self._styled(row, "dim"))
        self._buffer.clear()
        self._stream.write("".join(parts))
        self._stream.flush()

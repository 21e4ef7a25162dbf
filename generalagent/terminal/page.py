"""Writing to the terminal: only ever appending, so that everything stands once in the normal scrollback."""

import os
import textwrap
from functools import cache
from typing import Any, TextIO

from rich.cells import set_cell_size
from rich.console import COLOR_SYSTEMS, Console, RenderableType
from rich.style import Style

from generalagent.common.text import printable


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
            return max(os.get_terminal_size(self._stream.fileno()).columns or 80, 10)
        except (OSError, ValueError):
            return 80

    def _parse(self, style: str | Style) -> Style:
        parsed = Style.parse(style) if isinstance(style, str) else style
        return parsed.without_color if self._console.no_color else parsed

    def write(self, text: str, style: str | Style = "") -> None:
        """`text` must be safe for a terminal already."""
        if text:
            self._buffer.append(self._style(style).render(text, color_system=self._colours) if style else text)
            ending = len(text) - len(text.rstrip("\n"))
            self._newlines = ending + (self._newlines if ending == len(text) else 0)

    def line(self, text: str, style: str = "") -> None:
        """Any text, on lines of its own, at once."""
        self.end_line()
        self.write(printable(text), style)
        self.write("\n")
        self.flush()

    def paragraph(self, text: str, style: str = "") -> None:
        """Like `line`, wrapped between words."""
        options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        self.line("\n".join(textwrap.fill(line, self.width - 1, **options) for line in text.split("\n")), style)

    def draw(self, renderable: RenderableType) -> None:
        with self._console.capture() as drawn:
            self._console.print(renderable, width=self.width)
        self.end_line()
        self.write(drawn.get())

    def end_line(self) -> None:
        self.write("\n" * (not self._newlines))

    def gap(self) -> None:
        """End with one blank line."""
        self.write("\n" * (2 - self._newlines))

    def after_input(self) -> None:
        """The user has typed a line that did not pass through here."""
        self._newlines = 1

    def flush(self, passing: str = "") -> None:
        """Show what is buffered, and under it `passing`, until the next flush."""
        parts = ["\r\x1b[K" * self._has_passing_row, *self._buffer]
        self._has_passing_row = bool(passing and self.is_live and self._newlines)
        if self._has_passing_row:
            parts.append(
                self._style("dim").render(set_cell_size(passing, self.width - 1).rstrip(), color_system=self._colours)
            )
        self._buffer.clear()
        self._stream.write("".join(parts))
        self._stream.flush()

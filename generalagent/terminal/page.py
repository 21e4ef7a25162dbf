"""Writes to the terminal, only ever appending, so that everything stands once in the normal scrollback."""

import fcntl
import os
import struct
import termios
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple, TextIO

from rich.cells import cell_len, set_cell_size
from rich.color import ColorSystem
from rich.style import Style

from generalagent.common.text import printable

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_USUAL_SIZE = os.terminal_size((80, 24))
_USUAL_CELL = (8, 16)  # pixels
_NARROWEST = 10
_DUMB_TERMINALS = ("dumb", "unknown")
_OVERRIDES = {"TTY_COMPATIBLE", "FORCE_COLOR"}  # variables that tell rich whether it has a terminal
_SAVE_CURSOR = "\x1b7"
_RESTORE_CURSOR = "\x1b8"
_ONE_DOWN = "\x1bD"  # it scrolls if it must, and keeps the column
_ERASE_FROM_CURSOR = "\x1b[J"
# The space keeps this off the screen's first cell, from where some terminals would save the screen to the scrollback.
ERASE_FROM_ROW = "\r \x1b[J\r"


class Row(NamedTuple):
    """One row of the footer. Its text is safe for a terminal, and is cut to fit."""

    text: str
    style: str = ""
    caret: int | None = None


class Page:
    """Text is buffered until `flush`. Under it there can be a footer, whose rows pass and never reach the scrollback.

    The cursor rests at the end of the text, above the footer. So erasing that needs no count of rows, which a resize of
    the window would spoil.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._style = cache(self._parse)
        self._buffer: list[str] = []
        self._newlines = 2  # at the end of what has been written
        self._open_line: list[str] = []  # the text since the last of them
        self._footer: Callable[[], list[Row]] = list
        self._rows_shown: list[Row] = []
        self._size_shown = _USUAL_SIZE
        self._footer_is_below = False  # it begins under the cursor's row, and not on it
        # With an ordinary terminal and a style with no colour, there is nothing to ask rich's console.
        is_dumb = os.environ.get("TERM", "").lower() in _DUMB_TERMINALS
        self._is_ordinary = stream.isatty() and not is_dumb and _OVERRIDES.isdisjoint(os.environ)
        self.is_live = self._is_ordinary or (stream.isatty() and not self._console.is_dumb_terminal)

    @cached_property
    def _console(self) -> "Console":
        """It is slow to load, and the first prompt can do without."""
        from rich.console import Console

        return Console(file=self._stream, highlight=False, markup=False, emoji=False)

    @cached_property
    def _colours(self) -> ColorSystem | None:
        from rich.console import COLOR_SYSTEMS

        return COLOR_SYSTEMS.get(self._console.color_system or "")

    @property
    def width(self) -> int:
        return self._size.columns

    @property
    def height(self) -> int:
        return self._size.lines

    @property
    def cell_size(self) -> tuple[int, int]:
        """The width and the height of a character, in pixels."""
        with suppress(OSError, ValueError):
            size = fcntl.ioctl(self._stream.fileno(), termios.TIOCGWINSZ, bytes(8))
            lines, columns, width, height = struct.unpack("4H", size)
            if 0 < columns <= width and 0 < lines <= height:
                return width // columns, height // lines
        return _USUAL_CELL

    @property
    def _size(self) -> os.terminal_size:
        try:
            columns, lines = os.get_terminal_size(self._stream.fileno())
        except (OSError, ValueError):
            return _USUAL_SIZE
        return os.terminal_size((max(columns or _USUAL_SIZE.columns, _NARROWEST), lines or _USUAL_SIZE.lines))

    def _parse(self, style: str | Style) -> Style:
        parsed = Style.parse(style) if isinstance(style, str) else style
        return parsed.without_color if _has_colour(parsed) and self._console.no_color else parsed

    def _styled(self, text: str, style: str | Style) -> str:
        parsed = self._style(style)
        colours = ColorSystem.STANDARD if self._is_ordinary and not _has_colour(parsed) else self._colours
        return parsed.render(text, color_system=colours)

    def write(self, text: str, style: str | Style = "") -> None:
        """Buffer a text that is safe for a terminal already."""
        if not text:
            return
        self._buffer.append(self._styled(text, style) if style else text)
        if "\n" in text:
            self._open_line = [text.rpartition("\n")[2]]
        else:
            self._open_line.append(text)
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

    def draw(self, renderable: "RenderableType") -> None:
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
        self._open_line = []

    def control(self, code: str) -> None:
        """Send a code that prints nothing, if the terminal understands codes."""
        if self.is_live:
            self._stream.write(code)
            self._stream.flush()

    @contextmanager
    def with_footer(self, rows: Callable[[], list[Row]]) -> Iterator[None]:
        """Meanwhile each flush shows these rows, if the terminal can redraw them."""
        self._footer = rows if self.is_live else list
        try:
            yield
        finally:
            self._footer = list
            with suppress(OSError):  # the window was closed
                self.flush()

    def flush(self) -> None:
        """Show what is buffered, and under it the footer."""
        size = self._size
        rows = self._footer_that_fits(size)
        if not self._buffer and rows == self._rows_shown and size == self._size_shown:
            return
        self._stream.write(self._erase_footer() + "".join(self._buffer) + self._draw_footer(rows, size.columns))
        self._buffer.clear()
        self._rows_shown = rows
        self._size_shown = size
        self._stream.flush()

    def _footer_that_fits(self, size: os.terminal_size) -> list[Row]:
        rows = self._footer()
        if not rows:
            return []
        # At the very end of a row, any move of the cursor makes the next character overwrite the last.
        is_at_edge = not self._newlines and cell_len("".join(self._open_line)) % size.columns == 0
        return [] if is_at_edge else rows[-max(size.lines // 2, 1) :]

    def _erase_footer(self) -> str:
        if not self._rows_shown:
            return ""
        if self._footer_is_below:
            return _ERASE_FROM_CURSOR  # not from the next row, which a shorter window may no longer have
        return ERASE_FROM_ROW

    def _draw_footer(self, rows: list[Row], width: int) -> str:
        if not rows:
            return ""
        self._footer_is_below = not self._newlines
        drawn = [self._drawn(row, width - 1) for row in rows]
        if self._footer_is_below:
            drawn.insert(0, "")
        down = len(drawn) - 1
        make_room = f"{_ONE_DOWN * down}\x1b[{down}A" if down else ""
        return make_room + _SAVE_CURSOR + "\r\n".join(drawn) + _RESTORE_CURSOR

    def _drawn(self, row: Row, width: int) -> str:
        text = set_cell_size(row.text[: width * 4], width)
        if row.caret is None:
            return self._styled(text.rstrip(), row.style)
        under_caret = self._styled(text[row.caret : row.caret + 1], "reverse")
        return text[: row.caret] + under_caret + text[row.caret + 1 :].rstrip()


def _has_colour(style: Style) -> bool:
    return style.color is not None or style.bgcolor is not None

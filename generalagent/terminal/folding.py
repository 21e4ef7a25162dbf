"""An action's output on the screen: a live tail while it runs, and then a short head and tail in the scrollback."""

import re

from generalagent.common.text import counted, printable
from generalagent.runtime.screen import Screen
from generalagent.terminal.page import Page, Row

_LIVE_ROWS = 6
MOST_UNFOLDED = 24  # lines
_HEAD = 5
TAIL = 10
_ROWS_FOR_A_LINE = 6
_DIFF = re.compile(r"^--- .*\n\+\+\+ .*\n@@ ", re.MULTILINE)


class LiveTail:
    """The last lines of what a running action has printed, with its redraws done."""

    def __init__(self) -> None:
        self._screen = Screen()

    def feed(self, text: str) -> None:
        self._screen.feed(text)

    def rows(self) -> list[Row]:
        return [Row(printable(line).expandtabs()) for line in self._screen.last_lines(_LIVE_ROWS)]


def fold_mark(lines: int | None) -> str:
    return f"… {counted(lines, 'more line') if lines else 'many more lines'}; /output shows all …"


def show_folded(output: str, page: Page, is_whole: bool) -> None:
    """`is_whole` is false if the output has lost its middle already. A diff is shown as it is."""
    if not output.strip():
        return
    if _DIFF.search(output):
        page.line(output.removesuffix("\n"))
        return
    lines = output.removesuffix("\n").split("\n")
    folded = len(lines) - _HEAD - TAIL if len(lines) > MOST_UNFOLDED else 0
    longest = page.width * _ROWS_FOR_A_LINE
    if folded:
        _show_clipped(lines[:_HEAD], page, longest)
        page.line(fold_mark(folded if is_whole else None), "dim")
        _show_clipped(lines[-TAIL:], page, longest)
        return
    _show_clipped(lines, page, longest)
    if any(len(line) > longest for line in lines):
        page.line("… /output shows long lines whole …", "dim")


def _show_clipped(lines: list[str], page: Page, longest: int) -> None:
    half = longest // 2
    page.line("\n".join(f"{line[:half]} … {line[-half:]}" if len(line) > longest else line for line in lines))

"""Lays out the chat's prompt: the message, in as many rows as it needs, and under it the status."""

from collections.abc import Callable, Iterator
from itertools import islice

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import Always, Condition, is_done, is_searching
from prompt_toolkit.layout import ConditionalContainer, Dimension, FormattedTextControl, HSplit, Window, to_dimension
from prompt_toolkit.layout.screen import Char

INDENT = "  "  # as wide as the prompt's mark


def arrange(session: PromptSession[str], status: Callable[[], str]) -> None:
    """The status is under the cursor, where erasing it needs no count of rows, which a resize would spoil."""
    _fit_height(session)
    row = Window(FormattedTextControl(status), height=1, style="dim")
    is_shown = Condition(lambda: bool(status())) & ~is_done
    session.layout.container = HSplit([session.layout.container, ConditionalContainer(row, is_shown)])


def _fit_height(session: PromptSession[str]) -> None:
    """prompt_toolkit counts too few rows for wide characters and tabs, and would cut off the message's end."""
    window = session.layout.current_window
    for_the_menu = window.height

    def height() -> Dimension:
        usual = to_dimension(for_the_menu)
        if is_searching():  # what is shown is then a match, and not the message
            return usual
        return Dimension(min=usual.min, preferred=_rows_needed(session))

    window.height = height
    window.dont_extend_height = Always()


def fills_the_screen(session: PromptSession[str]) -> bool:
    return _rows_needed(session) == session.output.get_size().rows


def _rows_needed(session: PromptSession[str]) -> int:
    """No more are counted than the screen has."""
    size = session.output.get_size()
    rows = _rows(session.default_buffer.text, size.columns - len(INDENT))
    return len(list(islice(rows, size.rows)))


def _rows(text: str, width: int) -> Iterator[int]:
    """How many cells are used in each row. A line ends with one for the cursor."""
    for line in text.split("\n"):
        used = 0
        for character in line + " ":
            cells = Char(character).width
            if used + cells > width:
                yield used
                used = 0
            used += cells
        yield used

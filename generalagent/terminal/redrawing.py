"""Mends how prompt_toolkit erases a prompt, so that no copy of it stays in the scrollback."""

import os

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Point
from prompt_toolkit.layout import Layout
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.renderer import Renderer

from generalagent.terminal.page import ERASE_FROM_ROW

_ONE_UP = "\x1b[A"


class PromptOutput(Vt100_Output):
    def erase_down(self) -> None:
        """prompt_toolkit asks for this only at the start of a row."""
        self.write_raw(ERASE_FROM_ROW)
        self.erase_end_of_line()


class PromptRenderer(Renderer):
    """prompt_toolkit counts rows back to the prompt's start. In a narrower window, each may have become several.

    Terminals differ in whether they wrap rows again, and a wrong guess would erase earlier text. tmux needs no guess:
    there, backspaces lead back through a wrapped row, and stop at its start.
    """

    def erase(self, leave_alternate_screen: bool = True) -> None:
        if self._last_size and _is_in_tmux():
            to_start_of_row = "\b" * self._last_size.columns + "\r"
            self.output.disable_autowrap()  # or GNU screen, run inside tmux, would not stop there
            self.output.write_raw(to_start_of_row + (_ONE_UP + to_start_of_row) * self._cursor_pos.y)
            self._cursor_pos = Point(x=0, y=0)
        super().erase(leave_alternate_screen)

    def render(self, app: Application[object], layout: Layout, is_done: bool = False) -> None:
        if self._last_size not in (None, self.output.get_size()):  # a key came before the news of a resize
            self.erase()
        super().render(app, layout, is_done)


def _is_in_tmux() -> bool:
    """A kitty that was started from tmux inherits its variable."""
    term = os.environ.get("TERM", "")
    return term.startswith("tmux") or (bool(os.environ.get("TMUX")) and term != "xterm-kitty")

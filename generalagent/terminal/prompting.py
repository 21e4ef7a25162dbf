"""Reads what the user types at a prompt, on a full terminal or on a dumb one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application, get_app_session, run_in_terminal
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import AnyFormattedText, to_plain_text
from prompt_toolkit.output import DummyOutput, Output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.utils import is_dumb_terminal

from generalagent.common.text import printable
from generalagent.terminal.prompt_layout import INDENT, arrange, fills_the_screen
from generalagent.terminal.redrawing import PromptOutput, PromptRenderer


class Prompter:
    """The text is shown as stars while `secret` says so. `options` are those of prompt_toolkit's session.

    With `status`, it is laid out as the chat's prompt.
    """

    def __init__(
        self,
        secret: Callable[[str], bool] = lambda text: False,
        status: Callable[[], str] | None = None,
        **options: Any,
    ) -> None:
        self._secret = secret
        self._status = status
        self._is_dumb = is_dumb_terminal()
        self._echoed = ""
        self._session: PromptSession[str] = PromptSession(
            output=DummyOutput() if self._is_dumb else _full_terminal(),
            is_password=Condition(lambda: secret(self.text)),
            **options,
        )
        app = self._session.app
        app.renderer = PromptRenderer(app.renderer.style, app.output)
        if status and not self._is_dumb:
            arrange(self._session, status)
            app.before_render += self._erase_if_too_tall

    @property
    def text(self) -> str:
        """What has been typed so far."""
        return self._session.default_buffer.text

    async def read(self, prompt: AnyFormattedText, draft: str = "", on_start: Callable[[], None] | None = None) -> str:
        """Return the text that the user sends. Ctrl-C and Ctrl-D raise KeyboardInterrupt and EOFError."""
        with self._echoing(prompt, draft) if self._is_dumb else self._leaving_whole(prompt):
            # Here Ctrl-C is a key. As a signal it comes just after the prompt, where prompt_toolkit's handler fails.
            return await self._session.prompt_async(prompt, default=draft, pre_run=on_start, handle_sigint=False)

    async def interject(self, show: Callable[[], None]) -> None:
        """Let `show` write some lines, and draw the prompt again under them."""
        if self._is_dumb:
            _write("\n")
            show()
            self._begin_echo(self._session.message, self.text)
        else:
            await run_in_terminal(show)

    def _erase_if_too_tall(self, app: Application[str]) -> None:
        app.erase_when_done = app.is_done and fills_the_screen(self._session)

    @contextmanager
    def _leaving_whole(self, prompt: AnyFormattedText) -> Iterator[None]:
        """prompt_toolkit would leave only a message's last screenful in the scrollback."""
        try:
            yield
        finally:
            if self._session.app.erase_when_done:
                _write(to_plain_text(prompt) + printable(self.text).replace("\n", f"\n{INDENT}") + "\n")

    @contextmanager
    def _echoing(self, prompt: AnyFormattedText, draft: str) -> Iterator[None]:
        """Show the prompt and the typing with no escape codes.

        prompt_toolkit's own dumb prompt will not do: it shows secrets, hides the draft, and skips `pre_run`.
        """
        buffer = self._session.default_buffer

        def on_change(_: object) -> None:
            self._echo(buffer.text)

        # Raw mode comes before the prompt. Until then the terminal turns Enter into Ctrl-J, which does not send.
        with self._session.input.raw_mode():
            self._begin_echo(prompt, draft)
            buffer.on_text_changed += on_change
            try:
                yield
            finally:
                buffer.on_text_changed -= on_change
                _write("\n")

    def _begin_echo(self, prompt: AnyFormattedText, text: str) -> None:
        status = self._status() if self._status else ""
        if status:
            _write(f"{status}\n")
        _write(to_plain_text(prompt))
        self._echoed = ""
        self._echo(text)

    def _echo(self, text: str) -> None:
        """Rub out what is no longer there, as the terminal itself would, and write what is new."""
        shown = "*" * len(text) if self._secret(text) else printable(text)
        kept = self._echoed
        while not shown.startswith(kept):
            kept = kept[:-1]
        _write("\b \b" * (len(self._echoed) - len(kept)) + shown.removeprefix(kept))
        self._echoed = shown


def _full_terminal() -> Output:
    usual = get_app_session().output
    if not isinstance(usual, Vt100_Output):
        return usual
    # Nothing here needs the cursor's row, and asking for it stalls on terminals that don't answer.
    return PromptOutput(usual.stdout, usual.get_size, usual.term, usual.default_color_depth, enable_cpr=False)


def _write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()

"""The terminal during one turn: the keyboard, the rows at the foot of the screen, questions, and the bell."""

import asyncio
import sys
import termios
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING

from generalagent.approval.tty import ask_line, local_modes
from generalagent.terminal.keyboard import interrupting
from generalagent.terminal.page import Page, Row
from generalagent.terminal.screen import Screen

if TYPE_CHECKING:
    from generalagent.terminal.steering import Steering

_TICK = 0.03  # seconds between flushes of the page
_FIRST_YOUR_MESSAGE = "To answer, first send your message, or clear it with Ctrl-U."
_LONG = 5  # seconds without the user, after which they may be looking elsewhere


class Attendant:
    """With no `steering`, keys wait unseen."""

    def __init__(self, page: Page, screen: Screen, steering: "Steering | None") -> None:
        self._page = page
        self._screen = screen
        self._steering = steering
        self._held = ExitStack()  # the keyboard and the footer
        self._one_borrower = asyncio.Lock()
        self._waiting_question = ""
        self._user_was_here = time.monotonic()

    @contextmanager
    def attending(self, interrupt: Callable[[], object]) -> Iterator[None]:
        flushing = asyncio.create_task(self._keep_flushing())
        with interrupting(interrupt):
            self._take()
            try:
                yield
            finally:
                flushing.cancel()
                self._held.close()
                self._screen.finish()
                self._ring_after_long()

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Leave the screen and the keyboard to something else for a while."""
        async with self._one_borrower:
            self._page.end_line()
            self._held.close()
            self._ring_after_long()
            try:
                yield
            finally:
                self._page.after_input()
                self._user_was_here = time.monotonic()
                self._take()

    async def ask(self, question: str) -> str | None:
        """A line that was begun before the question is a message, so the question waits for that to go."""
        try:
            while self._steering and self._steering.line.text:
                self._waiting_question = question.rpartition("\n")[2]
                await asyncio.sleep(_TICK)
        finally:
            self._waiting_question = ""
        async with self.lent():
            return await ask_line(question)

    def _take(self) -> None:
        if self._steering:
            self._held.enter_context(self._steering.line.listening())
        elif sys.stdin.isatty():
            self._held.enter_context(local_modes(0, off=termios.ECHO))
        self._held.enter_context(self._page.with_footer(self._rows))

    def _rows(self) -> list[Row]:
        rows = self._screen.rows()
        if self._waiting_question:
            rows += [Row(self._waiting_question), Row(_FIRST_YOUR_MESSAGE, "yellow")]
        return rows + (self._steering.rows() if self._steering else [])

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            self._page.flush()

    def _ring_after_long(self) -> None:
        if time.monotonic() - self._user_was_here > _LONG:
            with suppress(OSError):  # the window was closed
                self._page.control("\a")

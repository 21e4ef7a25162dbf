"""The terminal during one turn: the keyboard, the rows at the foot of the screen, questions, and the bell."""

import asyncio
import sys
import termios
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from generalagent.agent import Job
from generalagent.approval.gate import Action, Decision
from generalagent.approval.tty import TerminalApprover, ask_line, local_modes
from generalagent.common.text import visible
from generalagent.events import ActionFinished, Event, Output, Steered
from generalagent.runtime.pty import Pty
from generalagent.terminal.keyboard import interrupting
from generalagent.terminal.page import Page, Row
from generalagent.terminal.screen import Screen

if TYPE_CHECKING:
    from generalagent.terminal.relay import Relay
    from generalagent.terminal.steering import Steering

_TICK = 0.03  # seconds between flushes of the page
_BETWEEN_LOOKS_AT_JOBS = 0.2  # seconds
_FIRST_YOUR_MESSAGE = "To answer, first send your message, or clear it with Ctrl-U."
_LONG = 5  # seconds without the user, after which they may be looking elsewhere


class Attendant:
    """With no `steering`, keys wait unseen. `ended_jobs` gives those that the next step will report."""

    def __init__(
        self, page: Page, screen: Screen, steering: "Steering | None", ended_jobs: Callable[[], list[Job]]
    ) -> None:
        self._page = page
        self._screen = screen
        self._steering = steering
        self._ended_jobs = ended_jobs
        self._job_rows: list[Row] = []
        self._held = ExitStack()  # the keyboard and the footer
        self._one_borrower = asyncio.Lock()
        self._approver = TerminalApprover(shown=True, ask=self._ask)
        self._hand_overs: set[str] = set()  # ids of the actions that will get the terminal, and the keys till then
        self._waiting_question = ""
        self._user_was_here = time.monotonic()
        self._relay: Relay | None = None  # while a command has the terminal
        self._postponed: list[Event] = []  # until it has ended
        self._remarks: str | None = None  # what its action has printed since, which alone is still to be shown
        self.unread = ""  # typed for a command that ended without reading it

    def show(self, event: Event) -> None:
        if isinstance(event, ActionFinished) and event.action_id in self._hand_overs:
            self._hand_overs.remove(event.action_id)
            self._held.close()
            self._take()
        if isinstance(event, Output) and self._relay:
            return
        if self._relay:
            self._postponed.append(event)
        elif isinstance(event, Output) and self._remarks is not None:
            self._remarks += event.text
            if not self._page.is_live:
                self._screen(event)
        elif isinstance(event, ActionFinished) and self._remarks is not None:
            self._screen(replace(event, output=self._remarks.strip("\n")))
            self._remarks = None
        else:
            self._screen(event)
        if isinstance(event, Steered) and self._steering:
            self._steering.show_remarks()

    @contextmanager
    def attending(self, interrupt: Callable[[], object]) -> Iterator[None]:
        flushing = asyncio.create_task(self._keep_flushing())
        watching = asyncio.create_task(self._watch_jobs())
        with interrupting(interrupt):
            self._take()
            try:
                yield
            finally:
                flushing.cancel()
                watching.cancel()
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

    @asynccontextmanager
    async def lend_to(self, pty: Pty) -> AsyncIterator[None]:
        """Give a command the terminal."""
        from generalagent.terminal.relay import Relay

        relay = Relay(pty, self._page)
        try:
            async with self.lent():
                self._page.flush()
                self._relay = relay
                with relay.joined():
                    yield
        finally:
            self._relay = None
            self._remarks = ""
            self.unread += relay.unread
            while self._postponed:
                self._screen(self._postponed.pop(0))

    async def approve(self, action: Action) -> Decision:
        """After a yes to a command that gets the terminal, an early password must not become a message."""
        self._hand_overs.update(each.id for each in (action, *action.following) if each.needs_user)
        return await self._approver(action)

    async def _ask(self, question: str) -> str | None:
        """A line that was begun before the question is a message, so the question waits for that to go."""
        if self._relay:
            with self._relay.paused():
                return await ask_line(question)
        try:
            while self._steering and self._steering.line.text:
                self._waiting_question = question.rpartition("\n")[2]
                await asyncio.sleep(_TICK)
        finally:
            self._waiting_question = ""
        async with self.lent():
            return await ask_line(question)

    def _take(self) -> None:
        if self._steering and not self._hand_overs:
            self._held.enter_context(self._steering.line.listening())
        elif sys.stdin.isatty():
            self._held.enter_context(local_modes(0, off=termios.ECHO))
        self._held.enter_context(self._page.with_footer(self._rows))

    def _rows(self) -> list[Row]:
        rows = self._screen.rows() + self._job_rows
        if self._waiting_question:
            rows += [Row(self._waiting_question), Row(_FIRST_YOUR_MESSAGE, "yellow")]
        is_line_live = self._waiting_question or not self._hand_overs
        return rows + (self._steering.rows() if self._steering and is_line_live else [])

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            self._page.flush()

    async def _watch_jobs(self) -> None:
        """An end is shown at the foot, as a line in the scrollback would cut a reply in two."""
        while True:
            await asyncio.sleep(_BETWEEN_LOOKS_AT_JOBS)
            self._job_rows = [Row(f"Job {job.number} has ended: {visible(job.command)}") for job in self._ended_jobs()]

    def _ring_after_long(self) -> None:
        if time.monotonic() - self._user_was_here > _LONG:
            with suppress(OSError):  # the window was closed
                self._page.control("\a")

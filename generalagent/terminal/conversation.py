"""An agent on the screen: what the chat and its commands work on."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from generalagent.agent import Agent
from generalagent.approval import Action, Decision
from generalagent.approval.tty import TerminalApprover
from generalagent.common.text import one_line
from generalagent.events import Event, ModelFinished, Result
from generalagent.events.bus import Listener
from generalagent.llm import Model
from generalagent.messages import Usage
from generalagent.settings import Settings
from generalagent.terminal.attachments import attached_to
from generalagent.terminal.greeting import greet
from generalagent.terminal.keyboard import during_turn
from generalagent.terminal.page import Page
from generalagent.terminal.screen import Screen, show_remark
from generalagent.workspace import places

if TYPE_CHECKING:
    from generalagent.tasks.runner import Runner

T = TypeVar("T")
_A_MOMENT = 0.3  # seconds of waiting for a save, after which the user is told why


class Launcher(Protocol):
    """What the chat needs from the command that started it."""

    @property
    def runner(self) -> "Runner | None":
        """In a project, this runs its tasks."""

    @property
    def place_was_given(self) -> bool:
        """Whether the user named the first workspace, with --workspace."""

    async def open(self, directory: Path | None) -> Agent:
        """Open another workspace with the same options."""

    def choose_model(self, settings: Settings, name: str | None) -> Model:
        """Make the model that `/model` names."""


class Conversation:
    def __init__(self, agent: Agent, page: Page, launcher: Launcher) -> None:
        self.agent = agent
        self.page = page
        self.launcher = launcher
        self.usage = Usage()
        self.draft = ""  # what the next prompt starts with
        self._approver = TerminalApprover(shown=True)

    def fresh_place(self, project: Path) -> Path:
        """Find a place for another workspace of `project`."""
        beside = self.agent.directory if self.launcher.place_was_given else None
        return places.for_another_chat(project, beside)

    async def switch(self, directory: Path | None) -> None:
        """Go to another workspace. If it cannot be opened, this one stays."""
        other = await self.launcher.open(directory)
        other.take_choices_from(self.agent)
        if self.agent.is_sandboxed and other.history.last_turn() is None:
            await other.enter_sandbox()
        await self.leave()
        self.agent = other
        self.greet()

    async def leave(self) -> None:
        """Close the workspace, once a save that is under way has finished. Say so if that takes a while."""
        reminder = asyncio.get_running_loop().call_later(_A_MOMENT, self._say_saving)
        try:
            await self.agent.aclose()
        finally:
            reminder.cancel()

    def _say_saving(self) -> None:
        with suppress(OSError):  # the window was closed
            self.page.line("Saving state before leaving…", "dim")

    async def send(self, text: str, piped: str = "") -> Result:
        attached = attached_to(text, piped, self.agent.cwd, partial(self.page.line, style="dim"))
        return await self.watch(partial(self.agent.listen, text, attached=attached.text, pictures=attached.pictures))

    async def watch(self, work: Callable[[Listener], Awaitable[T]], interrupt: Callable[[], object] | None = None) -> T:
        """Do `work` and show its events. Ctrl-C calls `interrupt`, which is the agent's own by default."""
        screen = Screen(self.page, self.agent.held_tags())

        def listener(event: Event) -> None:
            if isinstance(event, ModelFinished):
                self.usage += event.usage
            screen(event)

        self.agent.ask_with(self._approve)
        with during_turn(interrupt or self.agent.interrupt, hide_keys=sys.stdin.isatty()), screen.watching():
            return await work(listener)

    async def _approve(self, action: Action) -> Decision:
        try:
            return await self._approver(action)
        finally:
            self.page.after_input()

    def show_notices(self) -> None:
        for event in self.agent.take_notices():
            show_remark(event, self.page)

    def greet(self) -> None:
        """Say what is here."""
        greet(self.agent, self.page)
        self.show_notices()

    def status(self) -> str:
        """Return the line that stands above the prompt."""
        parts = [self.agent.model.name]
        context = self.agent.context_use()
        if context.limit:
            percent = min(100 * context.tokens // context.limit, 100)
            parts.append(f"context {percent}%")
        about = "~" if self.usage.estimated else ""
        parts.append(f"{about}{self.usage.total_tokens:,} tokens")
        if self.agent.auto_run:
            parts.append("auto-run")
        if self.agent.is_sandboxed:
            parts.append("sandbox")
        permissions = self.agent.permissions()
        if permissions:
            parts.append(f"always: {', '.join(permissions)}")
        return one_line(" · ".join(parts), self.page.width - 1)

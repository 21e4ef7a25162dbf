"""An agent on the screen: what the chat and its commands work on."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from generalagent import events
from generalagent.agent import Agent
from generalagent.common.text import listed, one_line
from generalagent.events.bus import Listener
from generalagent.events.types import Event, Result
from generalagent.frontend.answers import dollars
from generalagent.llm import Model
from generalagent.messages import Usage
from generalagent.settings import Settings
from generalagent.terminal.greeting import greet
from generalagent.terminal.keyboard import raising_at_once
from generalagent.terminal.page import Page
from generalagent.terminal.remarks import show_remark
from generalagent.workspace import places

if TYPE_CHECKING:
    from generalagent.tasks.runner import Runner
    from generalagent.terminal.editor import Editor
    from generalagent.terminal.steering import Steering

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
        self.typed_ahead: list[str] = []  # lines that were sent during a turn, and come before the next prompt
        self.editor: Editor | None = None  # set by a chat, where the user can type during a turn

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
            await self._name_jobs()
            await self.agent.aclose()
        finally:
            reminder.cancel()

    async def _name_jobs(self) -> None:
        running = [str(job) for job in await self.agent.find_jobs() if not job.is_over]
        if running:
            with suppress(OSError):  # the window was closed
                self.page.paragraph(f"Stopping background jobs: {listed(running)}.", "yellow")

    def _say_saving(self) -> None:
        with suppress(OSError):  # the window was closed
            self.page.line("Saving state before leaving…", "dim")

    async def send(self, text: str, piped: str = "") -> Result:
        from generalagent.frontend.attachments import attached_to
        from generalagent.terminal.gallery import draw_all

        with raising_at_once():
            attached = attached_to(text, piped, self.agent.cwd, partial(self.page.line, style="dim"))
        draw_all(attached.pictures, self.page)
        return await self.watch(partial(self.agent.listen, text, attached=attached.text, pictures=attached.pictures))

    async def watch(
        self,
        work: Callable[[Listener], Awaitable[T]],
        interrupt: Callable[[], object] | None = None,
        steers: bool = True,
    ) -> T:
        """Do `work` and show its events. Ctrl-C calls `interrupt`, which is the agent's own by default."""
        from generalagent.terminal.attending import Attendant
        from generalagent.terminal.gallery import Gallery
        from generalagent.terminal.screen import Screen

        screen = Screen(self.page, self.agent.held_tags())
        gallery = Gallery(self.agent, self.page)

        def listener(event: Event) -> None:
            if isinstance(event, events.ModelFinished):
                self.usage += event.usage
            attendant.show(event)
            gallery(event)

        interrupt = interrupt or self.agent.interrupt
        steering = self._steering(interrupt) if steers else None
        attendant = Attendant(self.page, screen, steering, self.agent.jobs_just_ended)
        self.agent.ask_with(attendant.approve)
        self.agent.lend_terminal_with(attendant.lend_to if os.isatty(0) and os.isatty(1) else None)
        went_well = False
        try:
            with attendant.attending(interrupt):
                result = await work(listener)
            went_well = not isinstance(result, Result) or result.stop_reason in ("done", "stopped")
            return result
        finally:
            self.draft = "\n".join(filter(None, [self.draft, attendant.unread.strip()]))
            if steering:
                self._keep_what_was_typed(steering, may_go_on=went_well)

    def _steering(self, interrupt: Callable[[], object]) -> "Steering | None":
        if self.editor is None:
            return None
        from generalagent.terminal.steering import Steering

        return Steering(self.agent, self.page, interrupt, self.editor)

    def _keep_what_was_typed(self, steering: "Steering", may_go_on: bool) -> None:
        """After a turn that was cut short, queued lines go back to the prompt, as the user may think again."""
        self.typed_ahead += steering.take_queued()
        unsent = [] if may_go_on else self.typed_ahead
        self.draft = "\n".join(filter(None, [*unsent, self.draft, steering.draft]))
        unsent.clear()

    def show_notices(self) -> None:
        for event in self.agent.take_notices():
            show_remark(event, self.page)

    def greet(self) -> None:
        """Say what is here."""
        greet(self.agent, self.page)
        self.show_notices()

    def status(self) -> str:
        """Return the line that stands under the prompt."""
        parts = [self.agent.model.name]
        context = self.agent.context_use()
        if context.limit:
            percent = min(100 * context.tokens // context.limit, 100)
            parts.append(f"context {percent}%")
        about = "~" if self.usage.estimated else ""
        parts.append(f"{about}{self.usage.total_tokens:,} tokens")
        if self.agent.cost is not None:
            parts.append(dollars(self.agent.cost))
        if self.agent.auto_run:
            parts.append("auto-run")
        if self.agent.is_sandboxed:
            parts.append("sandbox")
        permissions = self.agent.permissions()
        if permissions:
            parts.append(f"always: {', '.join(permissions)}")
        return one_line(" · ".join(parts), self.page.width - 1)

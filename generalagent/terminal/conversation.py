"""An agent on the screen: what the chat and its commands work on."""

import shlex
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from generalagent.agent import Agent
from generalagent.approval import Action, Decision
from generalagent.approval.tty import ask_on_terminal
from generalagent.common.text import one_line
from generalagent.events import Event, ModelFinished, Result
from generalagent.events.bus import Listener
from generalagent.events.plain_text import remark
from generalagent.messages import Usage
from generalagent.terminal.attachments import attachments
from generalagent.terminal.keyboard import during_turn
from generalagent.terminal.page import Page
from generalagent.terminal.screen import Screen
from generalagent.workspace import places

if TYPE_CHECKING:
    from generalagent.tasks.runner import Runner

T = TypeVar("T")
Opener = Callable[[Path | None], Awaitable[Agent]]


class Conversation:
    def __init__(
        self,
        agent: Agent,
        page: Page,
        opener: Opener | None = None,
        runner: "Runner | None" = None,
        place_was_given: bool = False,
    ) -> None:
        self._place_was_given = place_was_given  # with --workspace
        self.runner = runner  # in a project, for its tasks
        self.agent, self.page, self._opener = agent, page, opener
        self.usage = Usage()
        self.draft = ""  # what the next prompt starts with

    def fresh_place(self, project: Path) -> Path:
        """Where to put another workspace for `project`."""
        return places.for_another_chat(project, self.agent.directory if self._place_was_given else None)

    async def switch(self, directory: Path | None) -> None:
        """Go to another workspace. If it cannot be opened, this one stays."""
        assert self._opener
        other = await self._opener(directory)
        other.take_choices_from(self.agent)
        await self.agent.aclose()
        self.agent = other
        self.greet()

    async def send(self, text: str, piped: str = "") -> Result:
        files = attachments(text, self.agent.cwd, partial(self.page.line, style="dim"))
        attached = "\n\n".join(filter(None, [piped, *files.values()]))
        return await self.watch(lambda listener: self.agent.listen(text, listener, attached=attached))

    async def watch(self, work: Callable[[Listener], Awaitable[T]], interrupt: Callable[[], object] | None = None) -> T:
        screen = Screen(self.page)

        def listener(event: Event) -> None:
            if isinstance(event, ModelFinished):
                self.usage += event.usage
            screen(event)

        async def approve(action: Action) -> Decision:
            try:
                return await ask_on_terminal(action, shown=True)
            finally:
                self.page.after_input()

        self.agent.ask_with(approve)
        with during_turn(interrupt or self.agent.interrupt, hide_keys=sys.stdin.isatty()), screen.watching():
            return await work(listener)

    def show_notices(self) -> None:
        for event in self.agent.take_notices():
            if line := remark(event):
                self.page.paragraph(line, "yellow" if getattr(event, "warning", False) else "dim")

    def greet(self) -> None:
        """Say what is here."""
        page, room = self.page, self.page.width - 8
        if last_turn := self.agent.history.last_turn():
            turn = last_turn.messages
            last = next((message for message in reversed(turn[1:]) if message.kind in ("message", "result")), None)
            directory = self.agent.directory
            name = directory.name if directory and places.is_in_store(directory) else short(directory)
            page.line(f"Resumed {name}", "bold")
            page.line(f"You:   {one_line(turn[0].content, room)}", "dim")
            if last:
                page.line(f"Agent: {one_line(last.content.replace('**', ''), room)}", "dim")
            for status in self.agent.statuses():
                page.line(one_line(status.partition("\n")[0].rstrip(":"), page.width - 1), "dim")
            cwd, home = self.agent.cwd, Path.home()
            page.line(f"Directory: {'~' / cwd.relative_to(home) if cwd.is_relative_to(home) else cwd}", "dim")
        else:
            unsaved = "" if self.agent.directory else " Nothing is saved."
            page.paragraph(f"Ask for anything. /help lists the commands, and Ctrl-D exits.{unsaved}", "dim")
        self.show_notices()

    def status(self) -> str:
        context, parts = self.agent.context_use(), [self.agent.model.name]
        if context.limit:
            parts.append(f"context {min(100 * context.tokens // context.limit, 100)}%")
        parts.append(f"{'~' * self.usage.estimated}{self.usage.total_tokens:,} tokens")
        if self.agent.auto_run:
            parts.append("auto-run")
        return one_line(" · ".join(parts), self.page.width - 1)


def short(path: Path | None) -> str:
    """A path for a shell, relative if it lies under the folder where the user is, or under their home."""
    if path:
        with suppress(ValueError, OSError):
            return shlex.quote(str(path.relative_to(Path.cwd())))
        with suppress(ValueError):
            return "~/" + shlex.quote(str(path.relative_to(Path.home())))
    return shlex.quote(str(path))

"""What the user types during a turn. A message goes to the model with its next step; a command waits for the end."""

from collections.abc import Callable

from generalagent.agent import Agent
from generalagent.common.text import one_line, visible
from generalagent.errors import AgentError
from generalagent.frontend.attachments import attached_to
from generalagent.frontend.commands_typed import is_command
from generalagent.terminal.editor import Editor
from generalagent.terminal.live_line import LiveLine
from generalagent.terminal.page import Page, Row

_MOST_SHOWN = 4  # queued lines


class Steering:
    """For one turn. A line that is sent goes in the `editor`'s history, which also saves it from a crash."""

    def __init__(self, agent: Agent, page: Page, interrupt: Callable[[], object], editor: Editor) -> None:
        self._agent = agent
        self._page = page
        self._editor = editor
        self._for_later: list[str] = []
        self._refused: list[str] = []
        self._remarks: list[list[str]] = []  # about the attachments of each message in the agent's queue
        self.line = LiveLine(page, editor.completer, self._queue, self._take_back, interrupt)

    def rows(self) -> list[Row]:
        queued = [*self._agent.queued, *self._for_later]
        rows = [Row(f"queued: {visible(one_line(text, 300))}", "cyan") for text in queued[-_MOST_SHOWN:]]
        remarks = [Row(visible(one_line(line, 300)), "dim") for lines in self._remarks[-1:] for line in lines]
        return [*rows, *remarks[-_MOST_SHOWN:], *self.line.rows()]

    def show_remarks(self) -> None:
        """Call it as a message joins the conversation. Any sooner, they would cut a reply in two."""
        for line in self._remarks.pop(0) if self._remarks else ():
            self._page.line(line, "dim")

    def take_queued(self) -> list[str]:
        """The lines that were sent, and that the turn has not taken."""
        queued = [*self._agent.take_queued(), *self._for_later]
        self._for_later = []
        return queued

    @property
    def draft(self) -> str:
        """What was typed and not sent."""
        return "\n".join(filter(None, [*self._refused, self.line.text]))

    def _queue(self, typed: str) -> None:
        text = typed.strip()
        if not text:
            return
        self._editor.remember(typed)
        is_skill = self._agent.skill_called_by(text) is not None
        if is_command(text) or is_skill or self._for_later:  # what follows a command is meant for after it
            self._for_later.append(text)
            return
        remarks: list[str] = []
        try:
            attached = attached_to(text, "", self._agent.cwd, remarks.append)
        except AgentError as error:
            self._page.paragraph(f"Error: {error} The message waits at the prompt.", "red")
            self._refused.append(text)
            return
        self._agent.steer(text, attached=attached.text, pictures=attached.pictures)
        self._remarks.append(remarks)

    def _take_back(self) -> str:
        if self._for_later:
            return self._for_later.pop()
        self._remarks = []
        return "\n".join(self._agent.take_queued())

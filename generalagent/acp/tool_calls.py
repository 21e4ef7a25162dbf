"""An action as the editor sees it: a tool call with a kind, a place, what it would do, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from generalagent.acp import content
from generalagent.acp.content import CallContent
from generalagent.acp.inert import inert, inert_title
from generalagent.agent import Agent
from generalagent.common.text import counted, printable, visible, well_formed
from generalagent.interpreter.outline import FileEdit, Outline
from generalagent.messages import Image, Status
from generalagent.runtime.screen import Screen

_LONGEST_TITLE = 300  # characters of a preview, in a question
_LONGEST_LIVE = 8000  # characters of the end of a running action's output
_LONGEST_EDIT = 2_000_000  # characters of old and new text; above it, the editor gets the lines that differ


@dataclass
class ToolCall:
    id: str
    name: str
    given: Any
    outline: Outline
    is_delegated: bool = False
    preview: list[CallContent] = field(default_factory=list)
    is_diff: bool = False
    has_started: bool = False
    shows_output: bool = True  # False if a result that is no failure is only for the model
    is_prose: bool = False  # its output is a sub-agent's words
    live: str = ""

    @classmethod
    def of(cls, agent: Agent, call_id: str, name: str, given: Any, is_delegated: bool) -> "ToolCall":
        return cls(call_id, name, given, agent.outline(name, given), is_delegated)

    @property
    def is_question(self) -> bool:
        """The agent's question to the user is a message, and not a call."""
        return self.outline.kind == "question"

    @property
    def title(self) -> str:
        return self._by_whom(self.outline.title)

    @property
    def kind(self) -> schema.ToolKind:
        return "other" if self.outline.kind == "question" else self.outline.kind

    def set_preview(self, preview: str, language: str, edit: FileEdit | None) -> None:
        self.is_diff = language == "diff"
        as_text = [content.in_call(content.fenced(preview, language))] if preview else []
        if not (edit and self.set_edit(edit)):
            self.preview = as_text
        elif visible(preview) != preview:  # an editor's view of a diff may not show these characters
            self.preview += as_text

    def show_input(self) -> None:
        """In the place of a preview: the block as it was written. A call's arguments go as they are."""
        if isinstance(self.given, str):
            self.set_preview(self.given, "markdown", None)

    def set_edit(self, edit: FileEdit) -> bool:
        """False if it is too long to send."""
        if len(edit.old or "") + len(edit.new or "") > _LONGEST_EDIT:
            return False
        warning = [content.in_call(content.escaped(edit.warning))] if edit.warning else []
        self.preview = [content.diff(edit), *warning]
        return True

    def add_output(self, text: str) -> None:
        self.live = (self.live + text)[-_LONGEST_LIVE:]

    def announcement(self) -> schema.ToolCallStart:
        return schema.ToolCallStart(
            tool_call_id=self.id,
            title=self.title,
            kind=self.kind,
            status="pending",
            content=self.preview,
            locations=self._locations(),
            raw_input=None if isinstance(self.given, str) else self.given,
        )

    def for_question(self, preview: str, cautions: Sequence[str]) -> schema.ToolCallUpdate:
        """A client may allow whatever is called a read. We ask only about one of a secret, or outside the project."""
        kind = self.kind
        title = self.title
        if kind in ("read", "search"):
            kind = "other"
            title = self._by_whom(_in_a_title(preview))  # it says where a link leads
        elif kind == "execute":
            title = self._by_whom(f"{self.name}: {_in_a_title(preview)}")
        shown = [*self.preview, *(content.in_call(content.escaped(caution)) for caution in cautions)]
        return schema.ToolCallUpdate(
            tool_call_id=self.id, title=title, kind=kind, content=shown, locations=self._locations()
        )

    def progress(self) -> schema.ToolCallProgress:
        return schema.ToolCallProgress(
            tool_call_id=self.id,
            status="in_progress" if self.has_started else "pending",
            content=[*self.preview, *self._output(self.live if self.is_prose else _as_drawn(self.live))],
        )

    def ending(self, status: Status, output: str, pictures: Sequence[Image] = ()) -> schema.ToolCallProgress:
        is_done = status == "done"
        shown = self._output(output) if self.shows_output or not is_done else []
        return schema.ToolCallProgress(
            tool_call_id=self.id,
            status="completed" if is_done else "failed",
            content=[*self.preview, *shown, *map(content.picture_in_call, pictures)],
            raw_output={"status": status, "output": well_formed(output)},
        )

    def _by_whom(self, title: str) -> str:
        return inert_title(f"Sub-agent: {title}" if self.is_delegated else title)

    def _output(self, text: str) -> list[CallContent]:
        if not text.strip():
            return []
        return [content.in_call(inert(text) if self.is_prose else content.fenced(printable(text)))]

    def _locations(self) -> list[schema.ToolCallLocation]:
        if self.outline.path is None:
            return []
        return [schema.ToolCallLocation(path=well_formed(str(self.outline.path)), line=self.outline.line)]


def _in_a_title(preview: str) -> str:
    """A client may ask with the title alone, so it shows where each line ends, and how much is left out."""
    line = visible(preview.strip()).replace("\n", " ⏎ ")
    left_out = len(line) - _LONGEST_TITLE
    return f"{line[:_LONGEST_TITLE]}… ({counted(left_out, 'more character')})" if left_out > 0 else line


def _as_drawn(output: str) -> str:
    """A progress bar is then one line."""
    screen = Screen()
    return screen.feed(output) + screen.finish()

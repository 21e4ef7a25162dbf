"""What an agent does for its interpreters' session."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.loop.notes import Notes
from generalagent.messages import Message
from generalagent.workspace.workspace import Workspace

Embedder = Callable[[Sequence[str], str], Awaitable[list[list[float]]]]


@dataclass(frozen=True, eq=False, repr=False)
class SessionOwner:
    """The `Owner` of `interpreter/session.py`, where each member is described."""

    workspace: Workspace
    notes: Notes
    embedder: Embedder

    @property
    def root(self) -> Path:
        return self.workspace.root

    def messages(self) -> list[Message]:
        return self.workspace.log.messages()

    def keep_note(self, text: str, warning: bool) -> None:
        self.notes.add(text, warning)

    def protect(self, path: Path) -> None:
        self.workspace.changes.protect(path)

    def kept_python(self) -> dict[str, Any] | None:
        return self.workspace.python

    def keep_python(self, python: dict[str, Any]) -> None:
        self.workspace.keep_python(python)

    def keep_jobs(self, commands: list[str]) -> None:
        with suppress(WorkspaceError):  # the step's own writes will report that
            self.workspace.keep_choice("jobs", {"running": commands} if commands else None)

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        return await self.embedder(texts, model)

"""Undo, redo, rewind and restore between turns: the workspace moves, and what is live follows it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent.common.text import listed
from generalagent.interpreter.session import Session
from generalagent.loop.checkpoint import Checkpoint
from generalagent.loop.context_window import ContextWindow
from generalagent.loop.live_state import LiveState
from generalagent.loop.notes import Notes
from generalagent.workspace.workspace import Workspace

if TYPE_CHECKING:  # most runs never go back, and need not load these
    from generalagent.workspace.moving import Moved, Mover
    from generalagent.workspace.restoring import Restored

Move = Callable[["Mover"], "Moved | None"]


@dataclass
class GoingBack:
    workspace: Workspace
    session: Session
    checkpoint: Checkpoint
    live: LiveState
    window: ContextWindow
    notes: Notes

    async def move(self, go: Move) -> "Moved | None":
        from generalagent.workspace.moving import Mover

        await self.checkpoint.settle()
        self.checkpoint.give_up_action()
        moved = go(Mover(self.workspace, ending=self.session.family.leaders))
        if moved is None:
            return None
        self.window.reset()
        self.live.restore(files_changed=bool(moved.files))
        if moved.kept:
            self._tell_model(f"These files were kept as they were, and not undone: {listed(moved.kept, 100)}")
        if moved.git_kept:
            self._tell_model(f"In git, these were kept as they were, and not undone: {listed(moved.git_kept, 30)}")
        self.notes.show_warnings()
        return moved

    async def restore(self, path: Path, version: int | None) -> "Restored":
        from generalagent.workspace import restoring

        await self.checkpoint.settle()
        restored = restoring.restore(self.workspace, path, version)
        if restored.files:
            self._tell_model(f"The user restored earlier versions of: {listed(restored.files, 100)}")
        return restored

    def _tell_model(self, text: str) -> None:
        self.notes.add(self.session.secrets.mask(text), warning=False, loose=True)

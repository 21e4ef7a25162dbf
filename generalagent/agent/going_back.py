"""Undo, redo, restore and fork."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent.agent.core import Core, StrPath, absolute

if TYPE_CHECKING:
    from generalagent.loop.going_back import Move
    from generalagent.workspace.moving import Moved
    from generalagent.workspace.restoring import Restored


class GoingBack(Core):
    async def undo(self, keep: Collection[str] = ()) -> "Moved | None":
        """Take back the last turn: its messages, its state, its files and git. None if there is no turn.

        `keep` names files or folders to leave as they are, relative to the project's folder.
        """
        if isinstance(keep, str):
            raise TypeError("keep takes a list of names, not a string.")
        return await self._move(lambda mover: mover.undo(keep))

    async def redo(self) -> "Moved | None":
        return await self._move(lambda mover: mover.redo())

    async def return_to(self, turn: int) -> "Moved":
        """Go to the end of one of `history.undone_turns()`, by its number."""
        moved = await self._move(lambda mover: mover.return_to(turn))
        assert moved
        return moved

    async def restore(self, path: StrPath, version: int | None = None) -> "Restored":
        """Bring back a file or folder as an undo last took it away, or as its numbered `version`."""
        async with self._work.holding():
            return await self._machinery.going_back.restore(self.history.locate(Path(path)), version)

    async def fork(self, directory: StrPath) -> Path:
        """Make an independent workspace with the same conversation and live state."""
        from generalagent.workspace import forking

        target = absolute(directory)
        async with self._work.holding():
            await self._checkpoint.settle()
            forking.fork(self.workspace, target)
        return target

    async def _move(self, go: "Move") -> "Moved | None":
        async with self._work.holding():
            return await self._machinery.going_back.move(go)

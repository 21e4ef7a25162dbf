"""The conversation as a program or a front end reads it: its turns, its changes to files, and its export."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from generalagent.messages import Message
from generalagent.workspace.cleaning import cleaned_entry
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

if TYPE_CHECKING:  # this and the other imports below wait until they are needed
    from generalagent.workspace.restoring import Version

ExportFormat = Literal["markdown", "json", "notebook"]


@dataclass(frozen=True)
class PastTurn:
    """A turn as the log has it."""

    number: int  # as `log --json` gives it
    messages: tuple[Message, ...]

    @property
    def text(self) -> str:
        """The user's message that began it."""
        return self.messages[0].content


class History:
    """Nothing here changes the workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._log = workspace.log

    def turns(self) -> list[PastTurn]:
        """Oldest first."""
        turns: dict[int, list[Entry]] = {}
        for entry in self._log.all():
            turns.setdefault(entry.turn, []).append(entry)
        return [self._past_turn(entries) for entries in turns.values()]

    def undone_turns(self) -> list[PastTurn]:
        """Oldest first."""
        return [self._past_turn(entries) for entries in self._log.abandoned_turns()]

    def last_turn(self) -> PastTurn | None:
        """This reads only that turn, however long the conversation is."""
        head = self._log.head
        return self._past_turn(self._log.turn_of(head)) if head else None

    def output(self, back: int = 1) -> str | None:
        """All of the last action's output, or of one further back. None if there were not so many."""
        results = [message for message in self._log.messages() if message.kind == "result"]
        results = [result for result in results if result.status not in ("declined", "skipped")]
        if back > len(results):
            return None
        result = results[-back]
        if result.whole_in:
            with suppress(OSError):  # the name alone counts, as the workspace may be a stranger's
                path = self._workspace.folder("outputs") / Path(result.whole_in).name
                return path.read_text(encoding="utf-8", errors="replace")
        return result.content

    def diffs(self, all_turns: bool = False) -> dict[str, str]:
        """A unified diff for each file that the latest turn with changes has changed, or that any turn has."""
        from generalagent.workspace.files import diffs

        workspace = self._workspace
        entries = [entry for entry in self._log.all() if entry.changes]
        if not all_turns:
            entries = [entry for entry in entries if entry.turn == entries[-1].turn]
        changes = workspace.changes.net(workspace.changes_in(entries))
        with workspace.database.reading():
            return {
                name: "\n".join(diffs.diff(workspace.changes.store, name, change.before, change.after))
                for name, change in changes.items()
            }

    def files_in_doubt(self) -> list[str]:
        """What the last turn's slow blocks changed. The user may have saved some of them in an editor meanwhile."""
        workspace = self._workspace
        head = self._log.head
        records = workspace.changes_in(self._log.turn_of(head)) if head else []
        slow = workspace.changes.net([record for record in records if record.get("slow")])
        shared = set(workspace.changes.paths_under("shared", records))
        return [name for name, change in slow.items() if change.path not in shared]

    def taken_away(self) -> list[str]:
        """The files of which an undo or a restore has taken a version away, latest first."""
        from generalagent.workspace import restoring

        return restoring.taken_away(self._workspace)

    def versions(self, path: str | Path) -> "list[Version]":
        """The stored versions of a file or folder. `Agent.restore` numbers them from 1."""
        from generalagent.workspace import restoring

        return restoring.versions_of(self._workspace, self.locate(path))

    def locate(self, path: str | Path, folder: Path | None = None) -> Path:
        """The file that a name means: in `folder`, by default the working directory, or else as undo names it."""
        from generalagent.workspace import restoring

        folder = folder or self._workspace.root / self._workspace.state.cwd
        return restoring.locate(self._workspace, os.path.expanduser(path), folder)

    def export(self, kind: ExportFormat = "markdown") -> str:
        from generalagent.workspace import transcript

        secrets = self._workspace.secrets
        secrets.refresh()
        entries = [cleaned_entry(entry, secrets) for entry in self._log.all()]
        if kind == "notebook":
            images = self._workspace.images
            return transcript.as_notebook([replace(entry, message=images.loaded(entry.message)) for entry in entries])
        return transcript.as_json(entries) if kind == "json" else transcript.as_markdown(entries)

    def _past_turn(self, entries: list[Entry]) -> PastTurn:
        return PastTurn(entries[0].turn, tuple(self._workspace.images.loaded(entry.message) for entry in entries))

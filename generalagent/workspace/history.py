"""The conversation as a program or a front end reads it: its turns, its changes to files, and its export."""

from dataclasses import dataclass
from typing import Literal

from generalagent.messages import Message
from generalagent.workspace import restoring, transcript
from generalagent.workspace.files import diffs
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

ExportFormat = Literal["markdown", "json", "notebook"]


@dataclass(frozen=True)
class PastTurn:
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

    def diffs(self, all_turns: bool = False) -> dict[str, str]:
        """A unified diff for each file that the latest turn with changes has changed, or that any turn has."""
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
        return restoring.taken_away(self._workspace)

    def export(self, kind: ExportFormat = "markdown") -> str:
        entries = self._log.all()
        if kind == "notebook":
            return transcript.as_notebook(entries)
        return transcript.as_json(entries) if kind == "json" else transcript.as_markdown(entries)

    def _past_turn(self, entries: list[Entry]) -> PastTurn:
        return PastTurn(entries[0].turn, tuple(self._workspace.images.loaded(entry.message) for entry in entries))

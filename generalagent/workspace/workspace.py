"""The workspace as the loop uses it: append messages, store state, and move the head."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.masking import Secrets
from generalagent.messages import Message, ToolCall
from generalagent.text import well_formed
from generalagent.workspace import database
from generalagent.workspace.changes import Changes, Record, outside_reach
from generalagent.workspace.database import Database
from generalagent.workspace.history import FileHistory
from generalagent.workspace.log import Entry, Log
from generalagent.workspace.pruning import prune
from generalagent.workspace.records import Records
from generalagent.workspace.states import Packed, Parts, merged

HEARTBEAT = 0.1  # seconds between touches of the lock file while an action runs


@dataclass(frozen=True)
class State:
    cwd: str = "."  # relative to the root, if inside it
    parts: dict[str, Packed] = field(default_factory=dict)
    held: int | None = None  # someone else's state, kept until it is trusted


@dataclass(frozen=True)
class Moved:
    """What an undo or a redo did."""

    text: str  # the user's message that began the turn
    files: list[str]  # changed back
    removed: list[str]  # those of them that no longer exist
    kept: list[str]  # left alone, because they have changed since
    outside: list[str]  # changed by the turn, beyond undo's reach
    acted: bool  # the turn ran something


class Workspace:
    """With no `directory`, the database is in memory and files go to `folder`'s temporary place."""

    def __init__(self, directory: Path | None, folder: Callable[[str], Path], secrets: Secrets) -> None:
        self.directory = directory
        self.database = Database(directory)
        self._folder, self._secrets = folder, secrets
        self._records = Records(self.database)
        self.log = Log(self.database)
        self.parts = Parts(lambda: folder("blobs"), secrets)
        try:
            self._load()
        except BaseException:
            self.database.close()
            raise

    def _load(self) -> None:
        with self.database.reading():
            if self.database.one("SELECT 1 FROM entries") is None:
                _set_home(self.database, self._records, Path.cwd())
            origin = self._records.get(self.database.get("root"))
            self.home = Path(os.path.normpath((self.directory or Path()) / origin["root"])) if origin else None
            self.root = self.home if self.home and self.home.is_dir() else Path.cwd()
            self.changes = Changes(self._records, self.root, self.home, self._folder, self._secrets)
            self._load_state()
            if self.directory and not self.trusted:
                database.refuse_links(self.directory / database.FOLDER, deep=True)

    def _load_state(self) -> None:
        head = self.log.head
        self._state_record = head.state if head else None
        saved = self._records.get(self._state_record)
        self.state = State(**saved) if saved else State(held=self._state_record)

    @property
    def trusted(self) -> bool:
        return self.home is not None and self.state.held is None

    def trust(self) -> None:
        """Sign someone else's records as ours, and bring back the state that was kept meanwhile."""
        if self.trusted:
            return
        self.changes.watch.close()
        with self.database.transaction(synced=True), self.database.reading():
            self._records.adopt_all()
            self._load()
            state = self.state
            while state.held:
                theirs = State(**self._records.get(state.held) or {})
                parts = theirs.parts | state.parts
                for name in theirs.parts.keys() & state.parts.keys():
                    both = (self.parts.unpack(each.parts[name]) for each in (theirs, state))
                    parts[name] = self.parts.pack(merged(*both))
                state = State(theirs.cwd, parts, theirs.held if (theirs.held or 0) < state.held else None)
            self.save_state(state)

    def append(self, message: Message, begins_turn: bool = False, keeps: int | None = None) -> Entry:
        return self.log.append(self._cleaned(message), self._state_record, begins_turn, keeps)

    def start_action(self, placeholder: Message, begins_turn: bool, watching: bool) -> Entry:
        """Record that an action is about to run. Until `save_state`, a resume knows that its state is missing."""
        with self.database.transaction():
            entry = self.append(placeholder, begins_turn)
            self.database.put("unsettled", self.unsettled or entry.id)
            self.database.put("uncollected", entry.id if watching else None)
        return entry

    def amend(self, entry: Entry, message: Message) -> Entry:
        """Complete an entry, with an action's result or with what accompanies a user's message."""
        message = self._cleaned(message)
        with self.database.transaction():
            self.log.rewrite(entry.id, message)
        return replace(entry, message=message)

    def collect_changes(self, late: bool = False) -> Record | None:
        """Record what the latest action did to files, unless that is done already.

        After a crash or a full disk this happens `late`, and leaves out what has changed since the last heartbeat.
        """
        if (entry := self.database.get("uncollected")) is None:
            return None
        watch, changed = self.changes.watch, None
        with self.database.transaction():
            if not late:
                changed = self.changes.collect()
            elif self.trusted and watch.recover(self.root / self.state.cwd):
                changed = self.changes.collect(until=(self.database.last_heartbeat or 0) + 2 * HEARTBEAT)
            if changed:
                self.database.execute("UPDATE entries SET changes = ? WHERE id = ?", self.changes.add(changed), entry)
            self.database.put("uncollected", None)
        watch.needed = False
        if late:
            watch.close()
        return changed

    def revive(self) -> bool:
        """Write the workspace again if it has been deleted. Earlier turns' file history is gone with it."""
        if revived := self.database.revive():
            self.database.execute("DELETE FROM records WHERE id IN (SELECT changes FROM entries)")
            self.changes.history = FileHistory(lambda: self._folder("history.git"))
        return revived

    @property
    def unsettled(self) -> int | None:
        """The first action whose state has not been stored."""
        number: int | None = self.database.get("unsettled")
        return number

    def save_state(self, state: State) -> None:
        """Store the state after the latest action, which finishes its step."""
        since = self.unsettled
        if state == self.state and since is None:
            return
        record = self._state_record
        with self.database.transaction(synced=True):
            if state != self.state:
                record = self._records.add(vars(state))
                self.database.execute(
                    "UPDATE entries SET state = ?1 WHERE id >= ?2 OR id = ?3", record, since, self.database.get("head")
                )
            self.database.put("unsettled", None)
        self.state, self._state_record = state, record

    def changes_in(self, entries: list[Entry]) -> list[Record]:
        return [record for entry in entries if entry.changes and (record := self._records.get(entry.changes))]

    def undo(self) -> Moved | None:
        head = self.log.head
        if head is None:
            return None
        turn = self.log.turn_of(head)
        return self._move(turn, self.log.entry(turn[0].parent), [*self._redo_stack(), head.id], backwards=True)

    def redo(self) -> Moved | None:
        *stack, last = self._redo_stack() or [None]
        target = self.log.entry(last)
        return self._move(self.log.turn_of(target), target, stack, backwards=False) if target else None

    def _redo_stack(self) -> list[Any]:
        return list(json.loads(self.database.get("redo") or "[]"))

    def _move(self, turn: list[Entry], target: Entry | None, redo: list[Any], backwards: bool) -> Moved:
        state = target.state if target else None
        changed = [entry.changes for entry in turn if entry.changes]
        if not all(map(self._records.exists, [*changed, *filter(None, [state])])):
            raise WorkspaceError(
                "That turn's snapshot is no longer kept, so nothing was changed. "
                "GENERALAGENT_SNAPSHOT_MB sets how much disk old snapshots get."
            )
        records = self.changes_in(turn)
        if len(records) < len(changed):
            raise WorkspaceError("That turn's file history is someone else's, so nothing was changed. Use --trust.")
        edits = list(self.changes.edits(records))
        if backwards:
            edits = [(path, after, before) for path, before, after in reversed(edits)]
        with self.database.reading():
            done, kept = self.changes.history.apply(edits)
        with self.database.transaction(synced=True):
            self.database.put("head", target.id if target else None)
            self.database.put("redo", json.dumps(redo))
            self.database.put("unsettled", None)
        self._load_state()
        name = self.changes.name
        removed = [name(path) for path in done if not os.path.lexists(path)]
        acted = any(entry.message.status not in (None, "declined", "skipped") for entry in turn)
        return Moved(
            turn[0].message.content, [*map(name, done)], removed, [*map(name, kept)], outside_reach(records), acted
        )

    def fork(self, directory: Path) -> None:
        if os.path.lexists(directory / database.FOLDER):
            raise WorkspaceError(f"{directory} holds a workspace already. Fork into another folder.")
        copy = Database(directory)
        try:
            with copy.explaining():
                for name in ("blobs", "history.git"):
                    if (source := self._folder(name)).exists():
                        shutil.copytree(source, directory / database.FOLDER / name, symlinks=True)
                if (index := self._folder("index.db")).exists():  # it may hold pages that were fetched
                    shutil.copy(index, directory / database.FOLDER)
                self.database.connection.backup(copy.connection)
            records = Records(copy)
            with copy.transaction(synced=True):
                if self.directory is None:  # those records were signed with a passing key
                    records.adopt_all()
                if self.home:
                    _set_home(copy, records, self.home)
        except BaseException:
            shutil.rmtree(directory / database.FOLDER, ignore_errors=True)
            raise
        finally:
            copy.close()

    def prune(self, limit: int) -> None:
        """Keep the present state and all that undoing the last turn needs, and `limit` bytes of older snapshots."""
        head = self.log.head
        if head is None or not self.trusted:
            return
        turn = self.log.turn_of(head)
        before = self.log.entry(turn[0].parent)
        keep = {self.database.get("root"), head.state, before and before.state, *(entry.changes for entry in turn)}
        with self.database.reading():
            prune(self.database, self._folder(""), self.changes.history, {record for record in keep if record}, limit)

    def close(self) -> None:
        self.changes.watch.close()
        self.database.close()

    def _cleaned(self, message: Message) -> Message:
        def clean(text: str) -> str:
            return self._secrets.mask(well_formed(text))

        calls = tuple(ToolCall(call.id, clean(call.name), clean(call.arguments)) for call in message.calls)
        texts: dict[str, Any] = {name: clean(getattr(message, name)) for name in ("content", "attached", "action")}
        return replace(message, calls=calls, **texts)


def _set_home(store: Database, records: Records, home: Path) -> None:
    """Relative if the workspace is inside it, so that a copied or moved project never acts on the original."""
    inside = store.directory and store.directory.is_relative_to(home)
    with store.transaction():
        store.put("root", records.add({"root": os.path.relpath(home, store.directory) if inside else str(home)}))

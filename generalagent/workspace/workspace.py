"""The workspace as the loop uses it: append messages, store state, and move the head."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from generalagent.workspace.holding import HeldBlobs
from generalagent.workspace.log import Entry, Log, Note
from generalagent.workspace.pruning import prune
from generalagent.workspace.records import Records
from generalagent.workspace.states import Packed, Parts, merged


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
        self._held = HeldBlobs(directory / database.FOLDER / "blobs") if directory else None
        self._blob_names: dict[int, set[str]] = {}  # by record, for those whose blobs are held
        try:
            self._load()
        except BaseException:
            self.database.close()
            raise

    def _load(self) -> None:
        is_new = self.database.read(lambda: self.database.one("SELECT 1 FROM entries")) is None
        with self.database.reading():
            if is_new:
                _set_home(self.database, self._records, Path.cwd())
            origin = self._records.get("root", self.database.get("root")) or self._replace_lost_root()
            self.home = Path(os.path.normpath((self.directory or Path()) / origin["root"])) if origin else None
            self.root = self.home if self.home and self.home.is_dir() else Path.cwd()
            self.changes = Changes(self._records, self.root, self.home, self._folder, self._secrets)
            self._load_state()
            if self.directory and (is_new or not self.trusted):
                database.refuse_links(self.directory / database.FOLDER, deep=True)
            self._hold_blobs()

    def _replace_lost_root(self) -> dict[str, Any] | None:
        """After damage to the root record, a signed state still shows that the workspace is ours."""
        head = self.log.head
        if self._has_root() or not (head and self._records.get("state", head.state)):
            return None
        _set_home(self.database, self._records, Path.cwd())
        text = f"The record of where this conversation began is lost. Code runs in {Path.cwd()}."
        self.log.add_note(Note(well_formed(text), warning=True), loose=True)
        return self._records.get("root", self.database.get("root"))

    def _has_root(self) -> bool:
        return self._records.exists(self.database.get("root"))

    def _load_state(self) -> None:
        def read() -> None:
            head = self.log.head
            before = self.log.before_turn(head) if head else None
            self._state_record = head.state if head else None
            self._state_before_turn = before.state if before else None
            if self._state_record and not self._records.exists(self._state_record):
                raise ValueError("the present state is missing")
            saved = self._records.get("state", self._state_record)
            self.state = State(**saved) if saved else State(held=self._state_record)

        self.database.read(read)

    @property
    def trusted(self) -> bool:
        return self.home is not None and self.state.held is None

    def trust(self) -> None:
        """Sign someone else's records as ours, and bring back the state that was kept meanwhile."""
        if self.trusted:
            return
        self.changes.close()
        self._records.check_all()
        with self.transaction(synced=True), self.database.reading():
            self._records.adopt_all()
            if not self._has_root():
                _set_home(self.database, self._records, Path.cwd())
            self._load()
            state = self.state
            while state.held:
                theirs = State(**self._records.get("state", state.held) or {})
                parts = theirs.parts | state.parts
                for name in theirs.parts.keys() & state.parts.keys():
                    both = (self.parts.unpack(each.parts[name]) for each in (theirs, state))
                    parts[name] = self.parts.pack(merged(*both))
                state = State(theirs.cwd, parts, theirs.held if (theirs.held or 0) < state.held else None)
            self.store_state(state)

    @contextmanager
    def transaction(self, synced: bool = False) -> Iterator[None]:
        """All or nothing, in the database and in this object's idea of the present state."""
        state = self.state
        record = self._state_record
        try:
            with self.database.transaction(synced):
                yield
        except BaseException:
            self.state = state
            self._state_record = record
            raise
        if self._state_record != record:
            self._hold_blobs()

    def append(self, message: Message, begins_turn: bool = False, keeps: int | None = None) -> Entry:
        entry = self.log.append(self.cleaned(message), self._state_record, begins_turn, keeps)
        if begins_turn:
            self._state_before_turn = entry.state
        return entry

    def amend(self, entry: Entry, message: Message) -> Entry:
        """Complete an entry, with an action's result or with what accompanies a user's message."""
        return self.log.update(entry.id, message=self.cleaned(message))

    def store_state(self, state: State, since: int | None = None) -> None:
        """Make this the state of the head, and of the entries from `since` on. Call it in a `transaction`."""
        if state == self.state:
            return
        record = self._records.add("state", vars(state))
        number = self.database.get("head")
        while number:
            parent = self.log.update(number, state=record).parent
            number = parent if parent and since and parent >= since else None
        self.state = state
        self._state_record = record

    def store_changes(self, entry: int, changes: Record) -> None:
        self.log.update(entry, changes=self.changes.add(changes))

    def changes_in(self, entries: list[Entry]) -> list[Record]:
        found = (self._records.get("changes", entry.changes) for entry in entries if entry.changes)
        return [record for record in found if record]

    def revive(self, thorough: bool = False) -> bool:
        """Write the workspace again if it has been deleted, as `git clean` would do. Says whether it had been.

        Only a `thorough` look notices that some blobs are missing while others are there.
        """
        if self._held is None:
            return False
        was_deleted = self.database.is_gone
        if was_deleted:
            self.database.write_again()
        if was_deleted or thorough or self._held.seem_deleted():
            with self.database.explaining():
                self._held.restore()
        if was_deleted:
            self.changes.history = FileHistory(lambda: self._folder("history.git"))
            self._records.remove([record for record in self._records.newest_first() if self._has_lost_files(record)])
        return was_deleted

    def _has_lost_files(self, record: int) -> bool:
        stored = self._records.stored(record)
        if stored is None or record in self._blob_names:
            return False
        if stored.kind == "changes":
            return not self.changes.history.has(record)
        return not all((self._folder("blobs") / name).exists() for name in self.parts.blobs_named_in(stored.body))

    def _hold_blobs(self) -> None:
        """Hold what the present state needs, and what undoing this turn needs."""
        if self._held is None:
            return
        records = filter(None, [self._state_record, self.state.held, self._state_before_turn])
        known = self._blob_names
        self._blob_names = {record: known[record] if record in known else self._blobs_of(record) for record in records}
        self._held.hold_only(set().union(*self._blob_names.values()))

    def _blobs_of(self, record: int) -> set[str]:
        stored = self._records.stored(record)
        with self.database.explaining():
            return self.parts.blobs_named_in(stored.body) if stored else set()

    def undo(self) -> Moved | None:
        head = self.log.head
        if head is None:
            return None
        turn = self.log.turn_of(head)
        redo = [*self.database.get("redo"), head.id]
        return self._move(turn, self.log.entry(turn[0].parent), redo, backwards=True)

    def redo(self) -> Moved | None:
        *stack, last = self.database.get("redo") or [None]
        target = self.log.entry(last)
        return self._move(self.log.turn_of(target), target, stack, backwards=False) if target else None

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
            self.database.put("redo", redo)
        self._load_state()
        self._hold_blobs()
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
        before = self.log.before_turn(head)
        keep = [self.database.get("root"), head.state]
        keep += [before.state] if before else []
        keep += [entry.changes for entry in self.log.turn_of(head)]
        with self.database.reading():
            prune(self._records, self._folder(""), self._files_of, set(filter(None, keep)), limit)

    def _files_of(self, record: int) -> set[Path]:
        blobs = {self._folder("blobs") / name for name in self._blobs_of(record)}
        return blobs | self.changes.history.objects_of(record)

    def close(self) -> None:
        self.changes.close()
        self.database.close()
        if self._held:
            self._held.close()

    def cleaned(self, message: Message) -> Message:
        """A message as it is stored: well formed, and without the agent's keys."""

        def clean(text: str) -> str:
            return self._secrets.mask(well_formed(text))

        calls = tuple(ToolCall(call.id, clean(call.name), clean(call.arguments)) for call in message.calls)
        texts: dict[str, Any] = {name: clean(getattr(message, name)) for name in ("content", "attached", "action")}
        is_clean = calls == message.calls and all(text == getattr(message, name) for name, text in texts.items())
        return message if is_clean else replace(message, calls=calls, **texts)


def _set_home(store: Database, records: Records, home: Path) -> None:
    """Relative if the workspace is inside it, so that a copied or moved project never acts on the original."""
    inside = store.directory and store.directory.is_relative_to(home)
    with store.transaction():
        store.put(
            "root", records.add("root", {"root": os.path.relpath(home, store.directory) if inside else str(home)})
        )

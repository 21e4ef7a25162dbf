"""The workspace as the loop uses it: append messages, store state, and move the head."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from generalagent.common.masking import Secrets
from generalagent.common.text import one_line, well_formed
from generalagent.messages import Message
from generalagent.workspace import database, home
from generalagent.workspace.cleaning import cleaned
from generalagent.workspace.database import Database
from generalagent.workspace.files.changes import Changes, Storage, joined
from generalagent.workspace.files.git_store import Record, Ref
from generalagent.workspace.holding import HeldBlobs
from generalagent.workspace.images import Images
from generalagent.workspace.log import Entry, Log, Note
from generalagent.workspace.records import Records
from generalagent.workspace.states import Packed, StateParts, merged


@dataclass(frozen=True)
class State:
    """What was live at one point of the conversation."""

    cwd: str = "."  # relative to the root, if inside it
    parts: dict[str, Packed] = field(default_factory=dict)
    held: int | None = None  # someone else's state, kept until it is trusted
    confined: bool = False  # it was made in the sandbox, so outside it is like someone else's


class Workspace:
    """With no `directory`, the database is in memory and files go to a temporary place."""

    def __init__(self, directory: Path | None, start: Path, storage: Storage, secrets: Secrets) -> None:
        self.start = start  # where a new conversation begins, and where code runs if the project is gone
        self.directory = directory
        self.database = Database(directory)
        self.secrets = secrets
        self.records = Records(self.database)
        self.log = Log(self.database)
        self.parts = StateParts(lambda: storage.folder("blobs"), secrets)
        self.images = Images(lambda: storage.folder("images"))
        self._storage = storage
        self.folder = storage.folder  # gives the path of a name in the workspace
        self._held = HeldBlobs(directory / database.FOLDER / "blobs") if directory else None
        self._blob_names: dict[int, set[str]] = {}  # by record, for those whose blobs are held
        self._admits_confined = False
        self.is_delegating = False  # what is appended meanwhile is a sub-agent's
        try:
            self._load()
        except BaseException:
            self.database.close()
            raise

    def _load(self) -> None:
        is_new = self.database.read(lambda: self.database.one("SELECT 1 FROM entries")) is None
        with self.database.reading():
            if is_new:
                home.store(self.database, self.records, self.start)
            origin = self.records.get("root", self.database.get("root")) or self._replace_lost_root()
            self.home = home.locate(origin, self.directory, self.start) if origin else None
            self._origin = origin
            self.root = self.home if self.home and self.home.is_dir() else self.start
            self.changes = Changes(self.records, self.root, self.home, self._storage, self.secrets)
            self._load_state()
            if self.directory and (is_new or not self.trusted):
                database.refuse_links(self.directory / database.FOLDER, deep=True)
            self._hold_blobs()
            if self.directory:
                self.images.hold()

    def _replace_lost_root(self) -> dict[str, Any] | None:
        """After damage to the root record, a signed state still shows that the workspace is ours."""
        head = self.log.head
        if self._has_root() or not (head and self.records.get("state", head.state)):
            return None
        home.store(self.database, self.records, self.start)
        text = f"The record of where this conversation began is lost. Code runs in {self.start}."
        self.log.add_note(Note(well_formed(text), warning=True), loose=True)
        return self.records.get("root", self.database.get("root"))

    def follow_project(self) -> bool:
        """If the project's folder has been renamed, go on in the new one, and say so. Store where it is."""
        if self._origin is None or self.home is None:
            return False
        found = home.locate(self._origin, self.directory, self.start)
        if not found.is_dir():
            return False
        has_moved = found != self.root
        if has_moved and self.root != self.home:  # it is back, but this agent has begun to work elsewhere
            return False
        if not home.describes(self._origin, found, self.directory):
            self._store_origin(found)
        if has_moved:
            self.changes.close()
            self._load()
        return has_moved

    @property
    def python(self) -> dict[str, Any] | None:
        """The Python that the conversation began with. Someone else's workspace names none until it is trusted."""
        return home.python_of(self._origin, self.home) if self._origin and self.home else None

    def keep_python(self, python: dict[str, Any]) -> None:
        if self.home and self.home == self.root:
            self.keep_choice("python", home.python_to_store(python, self.home))

    def choice(self, name: str) -> Any:
        """None if it was never made, or the workspace is someone else's."""
        return self._origin.get(name) if self._origin else None

    def keep_choice(self, name: str, value: object) -> None:
        if self.home and self.choice(name) != value:
            self._store_origin(self.home, **{name: value})

    @property
    def cost(self) -> float | None:
        """The dollars spent. They are no part of the log, since undo does not bring them back."""
        stored = self.database.get("cost")
        return stored if isinstance(stored, float) else None

    def add_cost(self, dollars: float) -> None:
        with self.database.transaction():
            self.database.put("cost", round((self.cost or 0.0) + dollars, 12))

    def _store_origin(self, folder: Path, **choices: object) -> None:
        home.store(self.database, self.records, folder, **choices)
        self._origin = self.records.get("root", self.database.get("root"))

    def _has_root(self) -> bool:
        return self.records.exists(self.database.get("root"))

    def _load_state(self) -> None:
        def read() -> None:
            head = self.log.head
            before = self.log.before_turn(head) if head else None
            self._state_record = head.state if head else None
            self._state_before_turn = before.state if before else None
            if self._state_record and not self.records.exists(self._state_record):
                raise ValueError("the present state is missing")
            saved = self.records.get("state", self._state_record)
            is_admitted = saved and (self._admits_confined or not saved.get("confined"))
            self.state = State(**saved) if saved and is_admitted else State(held=self._state_record)

        self.database.read(read)

    @property
    def trusted(self) -> bool:
        return self.home is not None and self.state.held is None

    @property
    def holds_confined_state(self) -> bool:
        """Whether what waits to be trusted is this user's own, from the sandbox."""
        held = self.records.get("state", self.state.held) if self.state.held else None
        return bool(held and held.get("confined"))

    def admit_confined_state(self) -> None:
        """From now on, state from the sandbox loads, since the sandbox is on."""
        self._admits_confined = True
        self._load_state()
        while self.holds_confined_state:  # work outside has gone on from it
            with self.transaction(), self.database.reading():
                self.store_state(replace(self._with_held(self.state), confined=True))

    def trust(self) -> None:
        """Sign someone else's records as ours, and bring back the state that was kept meanwhile."""
        is_inside = self._admits_confined and self.state.confined  # what is made there stays marked
        self._admits_confined = True
        if self.trusted:
            return
        self.changes.close()
        self.records.check_all()
        with self.transaction(synced=True), self.database.reading():
            self.records.adopt_all()
            if not self._has_root():
                home.store(self.database, self.records, self.start)
            self._load()
            state = self.state
            while state.held:
                state = self._with_held(state)
            self.store_state(replace(state, confined=is_inside))

    def _with_held(self, state: State) -> State:
        """The state that it holds, under what has been made since."""
        assert state.held
        theirs = State(**self.records.get("state", state.held) or {})
        parts = theirs.parts | state.parts
        for name in theirs.parts.keys() & state.parts.keys():
            both = (self.parts.unpack(each.parts[name]) for each in (theirs, state))
            parts[name] = self.parts.pack(merged(*both))
        return State(theirs.cwd, parts, theirs.held if (theirs.held or 0) < state.held else None)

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

    def append(
        self, message: Message, begins_turn: bool = False, keeps: int | None = None, ends_redo: bool = True
    ) -> Entry:
        """The one way to add a message. `keeps` is for a summary: the oldest entry that it does not replace."""
        self.store_images(message)
        if self.is_delegating:
            message = replace(message, delegated=True)
        entry = self.log.append(self.cleaned(message), self._state_record, begins_turn, keeps, ends_redo)
        if begins_turn:
            self._state_before_turn = entry.state
        return entry

    def begin_with(self, messages: Sequence[Message]) -> None:
        """Give a conversation that has not begun a history. One that has is left as it is."""
        if messages and self.log.head is None:
            with self.transaction():
                for message in messages:
                    self.append(message, begins_turn=message.role == "user" and message.kind == "message")

    def take_back(self, entries: Sequence[Entry]) -> None:
        """Drop the last entries, which did nothing. What has gathered on them moves to the entry before."""
        changes = self.changes_in(list(entries))
        before = entries[0].parent
        assert before
        with self.transaction():
            self.database.put("head", before)
            self.database.put("redo", [])  # what was undone rests on them
            self.log.update(before, state=entries[-1].state, notes=entries[-1].notes)
            for record in changes:
                self.add_changes_to_head(record)

    def store_images(self, message: Message) -> None:
        """Call it before an entry names them."""
        if message.images:
            with self.database.explaining():
                self.images.store(message)

    def amend(self, entry: Entry, message: Message) -> Entry:
        """Complete an entry, with an action's result or with what accompanies a user's message."""
        self.store_images(message)
        return self.log.update(entry.id, message=self.cleaned(message))

    def store_state(self, state: State, since: int | None = None) -> None:
        """Make this the state of the head, and of the entries from `since` on. Call it in a `transaction`."""
        if state == self.state:
            return
        record = self.records.add("state", vars(state))
        number = self.database.get("head")
        while number:
            parent = self.log.update(number, state=record).parent
            number = parent if parent and since and parent >= since else None
        self.state = state
        self._state_record = record

    def store_changes(self, entry: int, changes: Record) -> None:
        self.log.update(entry, changes=self.changes.add("changes", changes))

    def add_changes_to_head(self, changes: Record) -> None:
        head = self.log.head
        assert head
        earlier = self.records.get("changes", head.changes)
        with self.transaction(synced=True):
            self.store_changes(head.id, joined(earlier, changes) if earlier else changes)

    def store_taken(self, versions: Mapping[str, Ref], by: str, text: str = "") -> None:
        """Record the versions of files that an undo or a restore is about to take away. They are kept for good."""
        if not versions:
            return
        rows = [[self.changes.name(Path(path)), version, None] for path, version in versions.items()]
        record = self.changes.placed({"files": rows, "by": by, "text": one_line(text, 70), "time": time.time()})
        assert record
        with self.transaction(synced=True):
            self.changes.add("taken", record)

    def changes_in(self, entries: list[Entry]) -> list[Record]:
        found = (self.records.get("changes", entry.changes) for entry in entries if entry.changes)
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
        with self.database.explaining():
            self.images.restore(thorough=was_deleted or thorough)
        if was_deleted:
            self.records.remove([record for record in self.records.newest_first() if self._has_lost_files(record)])
        return was_deleted

    def _has_lost_files(self, record: int) -> bool:
        stored = self.records.stored(record)
        if stored is None or record in self._blob_names:
            return False
        if stored.kind in ("changes", "taken"):
            return not self.changes.store.ref_path(record).exists()
        return not all((self.folder("blobs") / name).exists() for name in self.parts.blobs_named_in(stored.body))

    def _hold_blobs(self) -> None:
        """Hold what the present state needs, and what undoing this turn needs."""
        if self._held is None:
            return
        records = filter(None, [self._state_record, self.state.held, self._state_before_turn])
        known = self._blob_names
        self._blob_names = {record: known[record] if record in known else self.blobs_of(record) for record in records}
        self._held.hold_only(set().union(*self._blob_names.values()))

    def blobs_of(self, record: int) -> set[str]:
        """The names of the blobs that a record needs."""
        stored = self.records.stored(record)
        with self.database.explaining():
            return self.parts.blobs_named_in(stored.body) if stored else set()

    def set_head(self, target: Entry | None, redo: list[int]) -> None:
        with self.database.transaction(synced=True):
            self.database.put("head", target.id if target else None)
            self.database.put("redo", redo)
        self._load_state()
        self._hold_blobs()

    def close(self) -> None:
        self.changes.close()
        self.database.close()
        self.images.close()
        if self._held:
            self._held.close()

    def cleaned(self, message: Message) -> Message:
        """A message as it is stored: well formed, and with secrets masked."""
        return cleaned(message, self.secrets)

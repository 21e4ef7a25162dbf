"""The conversation: a tree of entries with a head. Nothing is ever erased from it."""

import json
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

from generalagent.messages import Message
from generalagent.workspace import schema
from generalagent.workspace.database import Database

_BACKWARDS = """
WITH RECURSIVE path AS (
    SELECT * FROM entries WHERE id = ?
    UNION ALL SELECT entries.* FROM entries JOIN path ON entries.id = path.parent AND entries.id < path.id
) SELECT * FROM path
"""


@dataclass(frozen=True, slots=True)
class Note:
    """Something that the model is to be told with its next request."""

    text: str
    warning: bool = False  # the user should know it too


@dataclass(frozen=True, slots=True)
class Entry:
    """A message, and its place in the log."""

    id: int
    parent: int | None
    turn: int  # the id of the user's message that began the turn
    time: float
    message: Message
    state: int | None  # the record of the state after this entry
    changes: int | None  # the record of the files that it changed
    keeps: int | None  # for a summary: the oldest entry that it does not replace
    notes: tuple[Note, ...]  # what the model has yet to be told, as of this entry

    @property
    def is_summary(self) -> bool:
        return self.keeps is not None


class Log:
    """A read that meets damage has the database repaired and starts again, so it never gives half of each."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # The entry that was last written, which each step reads several times, and the database's version then.
        self._latest: Entry | None = None
        self._latest_version = 0

    @property
    def head(self) -> Entry | None:
        return self.entry(self._database.get("head"))

    def entry(self, number: int | None) -> Entry | None:
        def read() -> Entry:
            row = self._database.execute("SELECT * FROM entries WHERE id = ?", number).fetchone()
            if row is None:
                raise ValueError(f"entry {number} is missing")
            return _decode(row)

        if self._latest and self._latest.id == number and self._latest_version == self._database.version:
            return self._latest
        return None if number is None else self._database.read(read)

    def all(self) -> list[Entry]:
        return self._database.read(lambda: list(self._backwards(self._database.get("head"))))[::-1]

    def everything(self) -> list[Entry]:
        """Undone entries too, in the order in which they were made."""
        query = "SELECT * FROM entries ORDER BY id"
        return self._database.read(lambda: [_decode(row) for row in self._database.execute(query)])

    def abandoned(self) -> list[Entry]:
        """The entries that were undone."""
        present = {entry.id for entry in self.all()}
        return [entry for entry in self.everything() if entry.id not in present]

    def abandoned_turns(self) -> list[list[Entry]]:
        """The entries of each turn that was undone, oldest turn first."""
        turns: dict[int, list[Entry]] = {}
        for entry in self.abandoned():
            turns.setdefault(entry.turn, []).append(entry)
        # The way to its last entry leaves out the results that a later approval has replaced.
        return [self.turn_of(entries[-1]) for turn, entries in turns.items() if entries[0].id == turn]

    def between(self, start: Entry | None, end: Entry | None) -> tuple[list[Entry], list[Entry]]:
        """The entries that lead only to `start`, and those that lead only to `end`. Each has its oldest first."""
        left: list[Entry] = []
        entered: list[Entry] = []
        while (start and start.id) != (end and end.id):
            if start and (end is None or start.id > end.id):
                left.append(start)
                start = self.entry(start.parent)
            elif end:
                entered.append(end)
                end = self.entry(end.parent)
        return left[::-1], entered[::-1]

    def all_with_notes(self) -> list[Entry]:
        """For a reader: the entries, and then the notes that wait, as the entry that they will become."""
        entries = self.all()
        notes = self.notes()
        if not (entries and notes):
            return entries
        return [*entries, replace(entries[-1], id=0, message=as_message(notes))]

    def messages(self) -> list[Message]:
        return [entry.message for entry in self.all()]

    def since(self, start: Entry | None) -> list[Entry]:
        """The entries from `start`, as it is now, to the head."""
        first = start.id if start else 0
        entries = []
        entry = self.head
        while entry and entry.id >= first:
            entries.append(entry)
            entry = self.entry(entry.parent) if entry.id > first else None
        return entries[::-1]

    def turn_of(self, last: Entry) -> list[Entry]:
        """The entries of a turn, in order, up to `last`."""

        def read() -> list[Entry]:
            entries = []
            with closing(self._backwards(last.id)) as backwards:
                for entry in backwards:
                    entries.append(entry)
                    if entry.id <= last.turn:
                        break
            return entries[::-1]

        return self._database.read(read)

    def latest_results(self, last: Entry | None, delegated: bool) -> tuple[Entry | None, list[Entry]]:
        """The entry before the results that end at `last`, and those. They are a sub-agent's, or are not."""
        results = []
        entry = last
        while entry and (entry.message.kind == "result" or (entry.message.delegated and not delegated)):
            if entry.message.delegated == delegated:
                results.append(entry)
            entry = self.entry(entry.parent)
        return entry, results[::-1]

    def before_turn(self, entry: Entry) -> Entry | None:
        """The last entry of the turn before this entry's."""
        first = self.entry(entry.turn)
        return self.entry(first.parent) if first else None

    def first_message(self) -> Message | None:
        entry = self.entry(self._database.get("first")) if self._database.get("head") else None
        return entry.message if entry else None

    def window(self, characters: int, delegated: bool = False) -> tuple[list[Entry], bool]:
        """The latest summary and what it does not replace, and whether that was cut off at about `characters`.

        It is the main conversation's, or with `delegated` that of the sub-agent which is at work.
        """
        return self._database.read(lambda: self._window(characters, delegated))

    def append(
        self, message: Message, state: int | None, begins_turn: bool, keeps: int | None = None, ends_redo: bool = True
    ) -> Entry:
        """The new entry takes over the notes that wait."""
        database = self._database
        parent = self.head
        last = database.read(lambda: database.one("SELECT max(id) FROM entries"))
        number = (last or 0) + 1
        entry = Entry(
            id=number,
            parent=parent.id if parent else None,
            turn=parent.turn if parent and not begins_turn else number,
            time=time.time(),
            message=message,
            state=state,
            changes=None,
            keeps=keeps,
            notes=parent.notes if parent else (),
        )
        with database.transaction():
            self._put(entry)
            database.put("head", number)
            if begins_turn and ends_redo:
                database.put("redo", [])
            if not parent:
                database.put("first", number)
        return entry

    def update(self, number: int, **fields: Any) -> Entry:
        """Change some fields of a stored entry."""
        entry = self.entry(number)
        assert entry
        if entry.message.delegated and "message" in fields:  # a result stays in the context of its action
            fields["message"] = replace(fields["message"], delegated=True)
        entry = replace(entry, **fields)
        with self._database.transaction():
            self._put(entry)
        return entry

    def notes(self) -> list[Note]:
        """What the model has yet to be told."""
        head = self.head
        return list(dict.fromkeys([*self._loose_notes(), *(head.notes if head else ())]))

    def add_note(self, note: Note, loose: bool = False) -> None:
        """A note belongs to the head, so undo takes it away and redo brings it back. A `loose` one always waits."""
        head = self.head
        if head and not loose:
            if note not in head.notes:
                self.update(head.id, notes=(*head.notes, note))
            return
        notes = dict.fromkeys([*self._loose_notes(), note])
        with self._database.transaction():
            self._database.put("notes", [asdict(each) for each in notes])

    def remove_loose_note(self, note: Note) -> None:
        notes = self._loose_notes()
        if note in notes:
            with self._database.transaction():
                self._database.put("notes", [asdict(each) for each in notes if each != note])

    def clear_notes(self, told_in: Entry) -> None:
        with self._database.transaction():
            self.update(told_in.id, notes=())
            self._database.put("notes", [])

    def _loose_notes(self) -> list[Note]:
        return [Note(**each) for each in self._database.get("notes")]

    def _window(self, characters: int, delegated: bool) -> tuple[list[Entry], bool]:
        summary: Entry | None = None
        kept: list[Entry] = []
        cut_off = False
        with closing(self._backwards(self._database.get("head"))) as backwards:
            for entry in backwards:
                if delegated and not entry.message.delegated:
                    break
                if entry.message.delegated and not delegated:
                    continue
                if summary and entry.id < (summary.keeps or 0):
                    break
                if entry.is_summary:
                    summary = summary or entry
                elif characters < 0 and kept[-1].message.role != "tool":
                    cut_off = True
                    break
                else:
                    kept.append(entry)
                    characters -= len(entry.message.content) + len(entry.message.attached) + 20
        return [*filter(None, [summary]), *reversed(kept)], cut_off

    def _backwards(self, start: int | None) -> Generator[Entry, None, None]:
        """From an entry to the first one. Rows are read as they are asked for."""
        wanted = start
        with closing(self._database.execute(_BACKWARDS, start)) as rows:
            for row in rows:
                entry = _decode(row)
                yield entry
                wanted = entry.parent
        if wanted is not None:
            raise ValueError(f"entry {wanted} is missing")

    def _put(self, entry: Entry) -> None:
        row = schema.with_checksum(
            entry.id,
            entry.parent,
            entry.turn,
            entry.time,
            entry.message.to_json(),
            entry.state,
            entry.changes,
            entry.keeps,
            json.dumps([asdict(note) for note in entry.notes]) if entry.notes else "[]",
        )
        self._database.execute(schema.PUT_ENTRY, *row)
        self._latest = entry
        self._latest_version = self._database.version


def as_message(notes: Sequence[Note]) -> Message:
    return Message("user", "\n".join(dict.fromkeys(note.text for note in notes)), "note")


def _decode(row: Sequence[Any]) -> Entry:
    number, parent, turn, when, message, state, changes, keeps, notes = schema.checked(row)
    waiting = () if notes == "[]" else tuple(Note(**each) for each in json.loads(notes))
    return Entry(number, parent, turn, when, Message.from_json(message), state, changes, keeps, waiting)

"""The conversation: a tree of entries with a head. Nothing is ever erased from it."""

import json
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

from generalagent.messages import Message
from generalagent.workspace.database import Database

_COLUMNS = "id, parent, turn, time, message, state, changes, keeps"
_BACKWARDS = f"""
WITH RECURSIVE path AS (
    SELECT * FROM entries WHERE id = ?
    UNION ALL SELECT entries.* FROM entries JOIN path ON entries.id = path.parent AND entries.id < path.id
) SELECT {_COLUMNS} FROM path
"""


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    parent: int | None
    turn: int  # the id of the user's message that began the turn
    time: float
    message: Message
    state: int | None  # the record of the state after this entry
    changes: int | None  # the record of the files that it changed
    keeps: int | None  # for a summary: the oldest entry that it does not replace


class Log:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def head(self) -> Entry | None:
        return self.entry(self._database.get("head"))

    def entry(self, number: int | None) -> Entry | None:
        with closing(self.backwards(number)) as entries:
            return next(entries, None)

    def backwards(self, start: int | None) -> Generator[Entry, None, None]:
        """From an entry to the first one. Rows are read as they are asked for."""
        with self._database.reading(), closing(self._database.execute(_BACKWARDS, start)) as rows:
            for number, parent, turn, when, message, state, changes, keeps in rows:
                yield Entry(number, parent, turn, when, Message.from_json(message), state, changes, keeps)

    def newest_first(self) -> Iterator[Entry]:
        return self.backwards(self._database.get("head"))

    def all(self) -> list[Entry]:
        return list(self.newest_first())[::-1]

    def messages(self) -> list[Message]:
        return [entry.message for entry in self.all()]

    def turn_of(self, last: Entry) -> list[Entry]:
        """The entries of a turn, in order, up to `last`."""
        entries = []
        for entry in self.backwards(last.id):
            entries.append(entry)
            if entry.id == last.turn:
                break
        return entries[::-1]

    def first_message(self) -> Message | None:
        with self._database.reading():
            entry = self.entry(self._database.get("first")) if self._database.get("head") else None
        return entry.message if entry else None

    def append(self, message: Message, state: int | None, begins_turn: bool, keeps: int | None = None) -> Entry:
        database = self._database
        with database.transaction():
            parent = database.get("head")
            number = (database.one("SELECT max(id) FROM entries") or 0) + 1
            turn = (
                number if begins_turn or not parent else database.one("SELECT turn FROM entries WHERE id = ?", parent)
            )
            row = (number, parent, turn, now := time.time(), _encode(message), state, None, keeps)
            database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
            database.put("head", number)
            if begins_turn:
                database.put("redo", "[]")
            if not parent:
                database.put("first", number)
        return Entry(number, parent, turn, now, message, state, None, keeps)

    def rewrite(self, number: int, message: Message) -> None:
        self._database.execute("UPDATE entries SET message = ? WHERE id = ?", _encode(message), number)

    def window(self, characters: int) -> tuple[list[Entry], bool]:
        """The latest summary and what it does not replace, and whether that was cut off at about `characters`."""
        summary: Entry | None = None
        kept: list[Entry] = []
        cut_off = False
        for entry in self.newest_first():
            if summary and entry.id < (summary.keeps or 0):
                break
            if entry.keeps is not None:
                summary = summary or entry
            elif characters < 0 and kept[-1].message.role != "tool":
                cut_off = True
                break
            else:
                kept.append(entry)
                characters -= len(entry.message.content) + len(entry.message.attached) + 20
        return [*filter(None, [summary]), *reversed(kept)], cut_off


def _encode(message: Message) -> str:
    return json.dumps(message.to_dict(), ensure_ascii=False, separators=(",", ":"))

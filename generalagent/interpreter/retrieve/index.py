"""The passages of every document, in SQLite with FTS5. It is a cache, and can be rebuilt from the sources."""

import heapq
import math
import operator
import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

from generalagent.interpreter.retrieve import terms
from generalagent.interpreter.retrieve.passages import Passage

_SCHEMA = f"""
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, stamp TEXT, problem TEXT, active INTEGER DEFAULT 1);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, name TEXT, place TEXT, text TEXT, model TEXT, vector BLOB);
CREATE INDEX IF NOT EXISTS passages_by_name ON passages (name);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (terms, content = '', {terms.TOKENIZER});
"""
_ACTIVE = "JOIN documents USING (name) WHERE active"


class Index:
    """Changes are kept by `commit`, and taken back by `rollback`."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self.commit, self.rollback, self.close = self._db.commit, self._db.rollback, self._db.close

    def documents(self) -> dict[str, tuple[str, str | None]]:
        """By name: the stamp of the version that was read, and why it was skipped, if it was."""
        return {name: (stamp, problem) for name, stamp, problem, _ in self._db.execute("SELECT * FROM documents")}

    def note(self, name: str, stamp: str, problem: str | None = None) -> None:
        self._db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, 1)", (name, stamp, problem))

    def activate(self, name: str, active: bool) -> None:
        self._db.execute("UPDATE documents SET active = ?1 WHERE name = ?2 AND active != ?1", (active, name))

    def add(self, name: str, place: str, text: str) -> None:
        row = self._db.execute("INSERT INTO passages (name, place, text) VALUES (?, ?, ?)", (name, place, text))
        self._db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (row.lastrowid, _terms(name, text)))

    def remove(self, name: str) -> None:
        rows = self._db.execute("SELECT id, text FROM passages WHERE name = ?", (name,))
        self._db.executemany(
            "INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)",
            ((number, _terms(name, text)) for number, text in rows),
        )
        for table in ("passages", "documents"):
            self._db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))

    def by_words(self, question: str, count: int) -> list[int]:
        if (query := terms.query(question)) is None:
            return []
        sql = (
            f"SELECT id FROM words JOIN passages ON id = words.rowid {_ACTIVE} AND words MATCH ? ORDER BY rank LIMIT ?"
        )
        return [number for (number,) in self._db.execute(sql, (query, count))]

    def without_vectors(self, model: str, after: int, count: int) -> list[tuple[int, str]]:
        sql = f"SELECT id, text FROM passages {_ACTIVE} AND id > ? AND model IS NOT ? ORDER BY id LIMIT ?"
        return self._db.execute(sql, (after, model, count)).fetchall()

    def set_vector(self, number: int, model: str, vector: Sequence[float]) -> None:
        length = math.hypot(*vector) or 1
        packed = array("f", (value / length for value in vector)).tobytes()
        self._db.execute("UPDATE passages SET model = ?, vector = ? WHERE id = ?", (model, packed, number))

    def by_meaning(self, vector: Sequence[float], model: str, count: int) -> list[int]:
        rows = self._db.execute(f"SELECT id, vector FROM passages {_ACTIVE} AND model = ?", (model,))
        scored = ((sum(map(operator.mul, vector, array("f", packed))), number) for number, packed in rows)
        return [number for _, number in heapq.nlargest(count, scored)]

    def passages(self, numbers: Iterable[int]) -> list[Passage]:
        sql = "SELECT name, place, text FROM passages WHERE id = ?"
        return [Passage(*self._db.execute(sql, (number,)).fetchone()) for number in numbers]


def _terms(name: str, text: str) -> str:
    return terms.indexed(f"{Path(name).stem} {text}")


def fused(*rankings: Sequence[int]) -> list[int]:
    """Reciprocal rank fusion."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, number in enumerate(ranking):
            scores[number] = scores.get(number, 0) + 1 / (60 + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)

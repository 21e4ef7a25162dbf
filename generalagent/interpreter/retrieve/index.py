"""The passages of every document, in SQLite with FTS5. It is a cache, and can be rebuilt from the sources."""

import heapq
import math
import operator
import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from generalagent.interpreter.retrieve import terms
from generalagent.interpreter.retrieve.passages import Passage

_SCHEMA = f"""
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, stamp TEXT, problem TEXT, active INTEGER DEFAULT 1);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, name TEXT, place TEXT, text TEXT, model TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, notes TEXT);
CREATE INDEX IF NOT EXISTS passages_by_name ON passages (name);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (terms, content = '', {terms.TOKENIZER});
"""
_ACTIVE = "JOIN documents USING (name) WHERE active"
_FUSION_OFFSET = 60  # the usual constant, which keeps one first place from outweighing the other ranking


class IndexedDocument(NamedTuple):
    stamp: str  # of the version that was read
    problem: str | None  # why it was skipped, if it was
    notes: str | None  # on what is missing from it, or was guessed


class NumberedText(NamedTuple):
    number: int  # the passage's id
    text: str


class Index:
    """Changes are kept by `commit`, and taken back by `rollback`."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def commit(self) -> None:
        self._db.commit()

    def rollback(self) -> None:
        self._db.rollback()

    def close(self) -> None:
        self._db.close()

    def documents(self) -> dict[str, IndexedDocument]:
        rows = self._db.execute("SELECT name, stamp, problem, notes FROM documents LEFT JOIN notes USING (name)")
        return {name: IndexedDocument(*facts) for name, *facts in rows}

    def note(self, name: str, stamp: str, problem: str | None = None, notes: str = "") -> None:
        self._db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, 1)", (name, stamp, problem))
        if notes:
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, notes))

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
        for table in ("passages", "documents", "notes"):
            self._db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))

    def by_words(self, question: str, count: int, within: str | None = None) -> list[int]:
        """The numbers of the passages that best match a question's words, the best first. `within` is a document."""
        return self._matching(question, within, f"ORDER BY rank LIMIT {count:d}")

    def has(self, word: str, within: str | None = None) -> bool:
        return bool(self._matching(word, within, "LIMIT 1"))

    def is_empty(self) -> bool:
        return self._db.execute(f"SELECT 1 FROM passages {_ACTIVE} LIMIT 1").fetchone() is None

    def _matching(self, question: str, within: str | None, ending: str) -> list[int]:
        query = terms.query(question)
        if query is None:
            return []
        sql = (
            f"SELECT id FROM words CROSS JOIN passages ON id = words.rowid {_ACTIVE} "
            f"AND words MATCH ?1 AND (?2 IS NULL OR name = ?2) {ending}"
        )
        return [number for (number,) in self._db.execute(sql, (query, within))]

    def without_vectors(self, model: str, after: int, count: int) -> list[NumberedText]:
        """The next passages that `model` has not embedded."""
        sql = f"SELECT id, text FROM passages {_ACTIVE} AND id > ? AND model IS NOT ? ORDER BY id LIMIT ?"
        return [NumberedText(*row) for row in self._db.execute(sql, (after, model, count))]

    def set_vector(self, number: int, model: str, vector: Sequence[float]) -> None:
        length = math.hypot(*vector) or 1
        packed = array("f", (value / length for value in vector)).tobytes()
        self._db.execute("UPDATE passages SET model = ?, vector = ? WHERE id = ?", (model, packed, number))

    def by_meaning(self, vector: Sequence[float], model: str, count: int) -> list[int]:
        """The numbers of the passages whose vectors are nearest to `vector`, the best first."""
        rows = self._db.execute(f"SELECT id, vector FROM passages {_ACTIVE} AND model = ?", (model,))
        scored = ((_dot_product(vector, packed), number) for number, packed in rows)
        return [number for _, number in heapq.nlargest(count, scored)]

    def passages(self, numbers: Iterable[int]) -> list[Passage]:
        sql = "SELECT name, place, text FROM passages WHERE id = ?"
        return [Passage(*self._db.execute(sql, (number,)).fetchone()) for number in numbers]


def _dot_product(vector: Sequence[float], packed: bytes) -> float:
    return float(sum(map(operator.mul, vector, array("f", packed))))


def _terms(name: str, text: str) -> str:
    return terms.indexed(f"{Path(name).stem} {text}")


def fused(*rankings: Sequence[int]) -> list[int]:
    """Merge rankings into one, by reciprocal rank fusion."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, number in enumerate(ranking):
            scores[number] = scores.get(number, 0) + 1 / (_FUSION_OFFSET + rank)
    return sorted(scores, key=lambda number: scores[number], reverse=True)

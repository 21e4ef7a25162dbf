"""The tables of the present format. Every row ends with a checksum, so damage is never taken for data."""

import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any

FORMAT = 2
APPLICATION = 0x67656E61  # "gena"
ENTRY_COLUMNS = ("id", "parent", "turn", "time", "message", "state", "changes", "keeps", "notes")
RECORD_COLUMNS = ("id", "kind", "body", "signature")
# Each key always has its row, whose value is JSON. These are the values in a new workspace.
META = {"head": "null", "first": "null", "redo": "[]", "root": "null", "step": "null", "notes": "[]", "cost": "null"}

PUT_META = "INSERT OR REPLACE INTO meta VALUES (?, ?, ?)"
PUT_RECORD = "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)"
PUT_ENTRY = "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"

_TABLES = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, body TEXT NOT NULL, signature TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, parent INTEGER, turn INTEGER NOT NULL, time REAL NOT NULL, message TEXT NOT NULL,
    state INTEGER, changes INTEGER, keeps INTEGER, notes TEXT NOT NULL, checksum INTEGER NOT NULL
);
"""


def new_database(page_size: int = 4096) -> sqlite3.Connection:
    """An empty workspace, in memory."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.executescript(f"PRAGMA page_size = {page_size}; {_TABLES}")
    connection.executemany(PUT_META, [with_checksum(key, value) for key, value in META.items()])
    return connection


def with_checksum(*values: Any) -> tuple[Any, ...]:
    return (*values, _checksum(values))


def checked(row: Sequence[Any]) -> Sequence[Any]:
    """A stored row without its checksum. Raises ValueError if it is not as it was written."""
    values = row[:-1]
    if _checksum(values) != row[-1]:
        raise ValueError("its checksum is wrong")
    return values


def _checksum(values: Sequence[Any]) -> int:
    return zlib.crc32("\x1f".join(map(str, values)).encode())

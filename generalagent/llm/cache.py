"""Stores finished replies and embeddings, so that a rerun makes no request."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from generalagent.common.fileio import cause
from generalagent.errors import SettingsError

_LARGEST = 500_000_000  # bytes
_FILE_NAME = "replies.db"


class Cache:
    """An SQLite file, which several processes can share. `path` may be a folder for it."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = _database_path(path)

    def get(self, *keys: object) -> list[Any]:
        """Give the value for each key, or None where there is none."""
        with self._open() as db:
            return [_look_up(db, key) for key in keys]

    def put(self, *pairs: tuple[object, object]) -> None:
        """Store each pair of a key and its value."""
        rows = [(_digest(key), json.dumps(value)) for key, value in pairs]
        with self._open() as db:
            with db:
                db.executemany("INSERT OR REPLACE INTO cache VALUES (?, ?)", rows)
            if _bytes_used(db) > _LARGEST:
                _drop_oldest(db)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
            with closing(sqlite3.connect(self.path, timeout=30)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
                yield db
        except (OSError, sqlite3.Error) as error:
            raise SettingsError(
                f"Cannot use the cache at {self.path}: {cause(error)}. Check LLM_CACHE_PATH."
            ) from error


def _database_path(path: str | Path | None) -> Path:
    if not path:
        return platformdirs.user_cache_path("generalagent") / _FILE_NAME
    given = Path(path).expanduser().absolute()
    is_folder = given.is_dir() or str(path).endswith("/")
    return given / _FILE_NAME if is_folder else given


def _look_up(db: sqlite3.Connection, key: object) -> Any:
    row = db.execute("SELECT value FROM cache WHERE key = ?", (_digest(key),)).fetchone()
    if row is None:
        return None
    (value,) = row
    return json.loads(value)


def _bytes_used(db: sqlite3.Connection) -> int:
    def pragma(name: str) -> int:
        return int(db.execute(f"PRAGMA {name}").fetchone()[0])

    pages_in_use = pragma("page_count") - pragma("freelist_count")
    return pages_in_use * pragma("page_size")


def _drop_oldest(db: sqlite3.Connection) -> None:
    """Free a fifth of the limit, so that this is seldom needed. New rows take the freed pages."""
    with db:
        while _bytes_used(db) > _LARGEST * 0.8:
            deleted = db.execute("DELETE FROM cache WHERE rowid = (SELECT min(rowid) FROM cache)")
            if deleted.rowcount == 0:
                break


def _digest(key: object) -> str:
    text = json.dumps(key, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()

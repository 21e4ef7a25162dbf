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


class Cache:
    """An SQLite file, which several processes can share. `path` may be a folder for it."""

    def __init__(self, path: str | Path | None = None) -> None:
        given = Path(path).expanduser().absolute() if path else platformdirs.user_cache_path("generalagent")
        self.path = given / "replies.db" if not path or given.is_dir() or str(path).endswith("/") else given

    def get(self, *keys: object) -> list[Any]:
        """The value for each key, or None."""
        with self._open() as db:
            rows = (db.execute("SELECT value FROM cache WHERE key = ?", (_digest(key),)).fetchone() for key in keys)
            return [json.loads(row[0]) if row else None for row in rows]

    def put(self, *pairs: tuple[object, object]) -> None:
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


def _bytes_used(db: sqlite3.Connection) -> int:
    def pragma(name: str) -> int:
        return int(db.execute(f"PRAGMA {name}").fetchone()[0])

    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")


def _drop_oldest(db: sqlite3.Connection) -> None:
    """Free a fifth of the limit, so that this is seldom needed. New rows take the freed pages."""
    with db:
        while _bytes_used(db) > _LARGEST * 0.8:
            if not db.execute("DELETE FROM cache WHERE rowid = (SELECT min(rowid) FROM cache)").rowcount:
                break


def _digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True, default=repr).encode()).hexdigest()

"""The workspace's folder, lock and SQLite database, with errors that say what to do."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.files import cause, write_atomically

FORMAT = 1
FOLDER = ".generalagent"
FILE = "workspace.db"
_APPLICATION = 0x67656E61  # "gena"
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE records (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL, signature TEXT NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, parent INTEGER, turn INTEGER NOT NULL, time REAL NOT NULL, message TEXT NOT NULL,
    state INTEGER, changes INTEGER, keeps INTEGER
);
"""


def exists(directory: Path) -> bool:
    return os.path.exists(directory / FOLDER / FILE)


class Database:
    """With no `directory` it lives in memory. With `read_only` it takes no lock and writes nothing."""

    def __init__(self, directory: Path | None, read_only: bool = False) -> None:
        self.directory = directory
        self._lock: int | None = None
        self.last_heartbeat: float | None = None  # at first, that of the process before this one
        self._connection: sqlite3.Connection | None = None
        try:
            with self.explaining():
                self._connection = self._open(directory, read_only) if directory else _in_memory()
        except BaseException:
            self.close()
            raise

    def _open(self, directory: Path, read_only: bool, content: bytes = b"") -> sqlite3.Connection:
        folder = directory / FOLDER
        if read_only and not exists(directory):
            raise WorkspaceError(f"There is no workspace in {directory}.")
        if not read_only:
            directory.mkdir(parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            refuse_links(folder, deep=False)
            self._take_lock(folder)
            if not exists(directory):
                if (folder / f"{FILE}-wal").exists():
                    raise self._damaged("its database is missing")
                write_atomically(folder / ".gitignore", b"*\n")
                with closing(_in_memory()) as empty:
                    write_atomically(folder / FILE, content or empty.serialize(), 0o600)
        connection = self._connection = sqlite3.connect(folder / FILE, isolation_level=None, check_same_thread=False)
        application, version = (self.one(f"PRAGMA {name}") for name in ("application_id", "user_version"))
        if version > FORMAT:
            raise WorkspaceError(
                f"The workspace in {directory} has format {version}, and this generalagent reads up to {FORMAT}. "
                "Upgrade generalagent, or start another workspace with --new. Nothing was changed."
            )
        if application != _APPLICATION or not version:
            raise self._damaged("its database is empty or is not ours")
        if read_only:
            connection.execute("PRAGMA query_only = ON")
        else:
            folder.chmod(0o700)
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL")
        return connection

    def revive(self) -> bool:
        """If the folder has been deleted, as `git clean` would do, write the database again from the open file."""
        if self.directory is None or exists(self.directory):
            return False
        with self.explaining():
            content = self.connection.serialize()
            self.close()
            for suffix in ("-wal", "-shm"):
                (self.directory / FOLDER / (FILE + suffix)).unlink(missing_ok=True)
            self._open(self.directory, False, content)
        return True

    def _take_lock(self, folder: Path) -> None:
        self._lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(self._lock, 20).decode(errors="replace").strip()
            raise WorkspaceError(
                f"The workspace in {self.directory} is in use by process {holder if holder.isdigit() else '?'}. "
                "Close it there, or start another with --new."
            ) from None
        self.last_heartbeat = os.fstat(self._lock).st_mtime
        os.write(self._lock, f"{os.getpid():<20}".encode())

    def heartbeat(self) -> None:
        if self._lock is not None:
            os.utime(self._lock)
            self.last_heartbeat = time.time()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            name = getattr(error, "sqlite_errorname", "")
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            if isinstance(error, sqlite3.Error) and not name.startswith(_NOT_DAMAGE):
                raise self._damaged(cause(error)) from error
            raise WorkspaceError(
                f"Cannot write to the workspace in {self.directory or 'the temporary folder'}: {cause(error)}. "
                "What was saved is intact. Check the disk's free space and permissions, or use another --workspace."
            ) from error

    def _damaged(self, why: str) -> WorkspaceError:
        return WorkspaceError(
            f"The workspace in {self.directory} is damaged: {why}. It was left as it is. "
            "Restore it from a backup, or start another with --new."
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that decodes what is stored."""
        with self.explaining():
            try:
                yield
            except (ValueError, TypeError, KeyError) as error:
                raise self._damaged(f"an entry cannot be read ({error!r})") from error

    @property
    def connection(self) -> sqlite3.Connection:
        if self._connection is None:
            raise WorkspaceError("This agent has been closed. Make a new Agent on the workspace.")
        return self._connection

    @contextmanager
    def transaction(self, synced: bool = False) -> Iterator[None]:
        """Every commit survives `kill -9`. A `synced` one, and all before it, survives a power cut too."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        with self.explaining():
            connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        with self.explaining():
            return self.connection.execute(sql, values)

    def one(self, sql: str, *values: object) -> Any:
        row = self.execute(sql, *values).fetchone()
        return row[0] if row else None

    def get(self, key: str) -> Any:
        return self.one("SELECT value FROM meta WHERE key = ?", key)

    def put(self, key: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        if self._lock is not None:
            os.close(self._lock)
        self._connection = self._lock = None


_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY", "SQLITE_PERM")


def _in_memory() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.executescript(_SCHEMA)
    return connection


def refuse_links(folder: Path, deep: bool) -> None:
    """A cloned workspace could use a link to have its files written over someone's own."""
    for path in (folder, *(folder.rglob("*") if deep else folder.iterdir())):
        if path.is_symlink():
            raise WorkspaceError(f"{path} is a symbolic link, which a workspace never holds. Remove it, or use --new.")

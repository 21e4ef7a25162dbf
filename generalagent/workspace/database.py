"""The workspace's folder, lock and SQLite database, with errors that say what to do."""

import json
import os
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from generalagent.common.fileio import cause, write_atomically
from generalagent.common.text import counted
from generalagent.errors import WorkspaceError
from generalagent.workspace import schema
from generalagent.workspace.lock import Lock

FOLDER = ".generalagent"
FILE = "workspace.db"
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY", "SQLITE_PERM")
_UNDECODABLE = (ValueError, TypeError, KeyError)

T = TypeVar("T")


class DamageError(WorkspaceError):
    """Something that is stored cannot be read."""


def exists(directory: Path) -> bool:
    return os.path.exists(directory / FOLDER / FILE)


class Database:
    """With no `directory` it lives in memory.

    An older format is migrated as it is opened, and damage is repaired when a read meets it. With `read_only` both
    happen to a copy in memory: it takes no lock and writes nothing.
    """

    def __init__(self, directory: Path | None, read_only: bool = False) -> None:
        self.directory = directory
        self._lock: Lock | None = None
        self._connection: sqlite3.Connection | None = None
        self._file = str(directory / FOLDER / FILE) if directory else ""
        self._identity: os.stat_result | None = None  # of the file that is open
        self._in_read = False
        self._synced: bool | None = None  # the connection's setting
        self._meta: dict[str, Any] = {}  # what has been read or written; nobody else writes meanwhile
        self.version = 0  # changes when rows may no longer be as they were last read or written
        try:
            with self.explaining():
                if directory is None:
                    self._connection = schema.new_database()
                elif read_only:
                    self._open_to_read(directory)
                else:
                    self._open_to_write(directory)
        except BaseException:
            self.close()
            raise

    def _open_to_read(self, directory: Path) -> None:
        if not exists(directory):
            raise WorkspaceError(f"There is no workspace in {directory}.")
        needs_rebuilding = self._connect()
        self.connection.execute("PRAGMA query_only = ON")
        if needs_rebuilding:
            self._rebuild()

    def _open_to_write(self, directory: Path) -> None:
        self._take_folder(directory)
        if not exists(directory):
            if os.path.exists(f"{self._file}-wal"):
                raise self._damaged("its database is missing")
            with closing(schema.new_database()) as empty:
                self._create(empty.serialize())
        self._start_writing(directory)

    def _take_folder(self, directory: Path) -> None:
        folder = directory / FOLDER
        directory.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        refuse_links(folder, deep=False)
        self._unlock()
        self._lock = Lock(folder)

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    def _create(self, content: bytes) -> None:
        file = Path(self._file)
        write_atomically(file.with_name(".gitignore"), b"*\n")
        write_atomically(file, content, 0o600)

    def _start_writing(self, directory: Path) -> None:
        needs_rebuilding = self._connect()
        (directory / FOLDER).chmod(0o700)
        self.connection.execute("PRAGMA journal_mode = WAL")
        if needs_rebuilding:
            self._rebuild()
        self.read(lambda: self.one("SELECT * FROM sqlite_sequence"))  # or else a save would be the first to meet it
        assert self._lock
        self._report_lost_end(self._lock.entry_before_crash())
        self._lock.claim()  # only now, as a migration reads the lock file's time

    def _report_lost_end(self, stored_before_crash: int) -> None:
        if not stored_before_crash:
            return
        newest = self.read(lambda: self.one("SELECT max(id) FROM entries")) or 0
        if newest < stored_before_crash:
            text = (
                f"The conversation has lost its last {counted(stored_before_crash - newest, 'message')}: the agent was "
                f"not closed, and {FILE}-wal, which held them, is damaged or missing. What their actions did to files "
                "and elsewhere stays done, but variables and shell state are as they were before them."
            )
            notes = [*self.get("notes"), {"text": text, "warning": True}]
            with self.transaction(synced=True):
                self.put("notes", notes)

    def _connect(self) -> bool:
        """Says whether the file has to be rebuilt, as it has an older format or has lost its end."""
        self._connection = sqlite3.connect(self._file, isolation_level=None, check_same_thread=False)
        self._identity = os.stat(self._file)
        self._synced = None
        is_cut_off = False
        try:
            version: int = self.one("PRAGMA user_version")
        except DamageError:
            is_cut_off = True
            self.execute("PRAGMA writable_schema = ON")  # which also lets SQLite read a file that is too short
            version = self.one("PRAGMA user_version")
        if version > schema.FORMAT:
            raise WorkspaceError(
                f"The workspace in {self.directory} has format {version}, and this generalagent reads up to "
                f"{schema.FORMAT}. Upgrade generalagent, or start another workspace with --new. Nothing was changed."
            )
        if self.one("PRAGMA application_id") != schema.APPLICATION or version < 1:
            raise self._damaged("its database is empty or is not ours")
        return is_cut_off or version < schema.FORMAT

    def _rebuild(self) -> None:
        from generalagent.workspace import rebuilding

        connection = self.connection
        self._forget()
        self._synced = None
        with self.reading():
            if self._lock is None:
                self._connection = rebuilding.rebuilt_in_memory(connection)
                connection.close()
            else:
                rebuilding.rebuild_in_place(connection, Path(self._file).parent, self._lock.stat().st_mtime)

    @property
    def is_gone(self) -> bool:
        """Whether the open file is no longer the one at its path."""
        return self._identity is not None and not _is_at(self._file, self._identity)

    @property
    def was_moved(self) -> bool:
        """Whether its folder lives on under another name."""
        if self._lock is None:
            return False
        lock = self._lock.stat()
        return lock.st_nlink > 0 and not _is_at(self._lock.path, lock)

    def write_again(self) -> None:
        """Store the open database at its path once more. Another that has come to be there is moved aside."""
        assert self.directory
        with self.explaining():
            content = self.connection.serialize()
            self._take_folder(self.directory)
            aside = Path(self._file).with_name(f"replaced-{secrets.token_hex(4)}.db")
            is_replaced = exists(self.directory)
            for suffix in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    if is_replaced:
                        os.rename(self._file + suffix, f"{aside}{suffix}")
                    else:
                        os.unlink(self._file + suffix)
            self._create(content)
            self.connection.close()  # not sooner: until now it was the only copy
            self._start_writing(self.directory)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise self._explained(error) from error

    def _explained(self, error: OSError | sqlite3.Error) -> Exception:
        if isinstance(error, sqlite3.ProgrammingError):
            return error
        if isinstance(error, sqlite3.Error) and not getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
            return self._damaged(cause(error))
        return WorkspaceError(
            f"Cannot write to the workspace in {self.directory or 'the temporary folder'}: {cause(error)}. "
            "What was saved is intact. Check the disk's free space and permissions, or use another --workspace."
        )

    def _damaged(self, why: str) -> DamageError:
        return DamageError(
            f"The workspace in {self.directory} is damaged: {why}. It was left as it is. "
            "Restore it from a backup, or start another with --new."
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that decodes what is stored."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise self._explained(error) from error
        except _UNDECODABLE as error:
            raise self._damaged(f"an entry cannot be read ({error!r})") from error

    def read(self, work: Callable[[], T]) -> T:
        """Do some reading of the database. If it meets damage, repair that and do it again."""
        if self._in_read or self.connection.in_transaction:  # the outer one will see to it
            with self.reading():
                return work()
        self._in_read = True
        try:
            with suppress(DamageError), self.reading():
                return work()
            self._rebuild()
            with self.reading():
                return work()
        finally:
            self._in_read = False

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
        try:
            try:
                if synced != self._synced:
                    connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                    self._synced = synced
                connection.execute("BEGIN IMMEDIATE")
                with connection:
                    yield
            except (OSError, sqlite3.Error) as error:
                raise self._explained(error) from error
        except DamageError as error:
            self._rebuild()
            raise WorkspaceError(
                f"The workspace in {self.directory} was damaged, so the last change could not be stored. "
                "It has been repaired. Try again."
            ) from error
        except BaseException:
            self._forget()
            raise
        if self._lock:
            self._lock.note_entry(self._meta.get("head") or 0)

    def _forget(self) -> None:
        self._meta.clear()
        self.version += 1

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, values)
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def one(self, sql: str, *values: object) -> Any:
        row = self.execute(sql, *values).fetchone()
        return row[0] if row else None

    def get(self, key: str) -> Any:
        def read() -> Any:
            row = self.execute("SELECT * FROM meta WHERE key = ?", key).fetchone()
            if row is None:
                raise KeyError(key)
            _, value = schema.checked(row)
            return json.loads(value)

        if key not in self._meta:
            self._meta[key] = self.read(read)
        return self._meta[key]

    def put(self, key: str, value: object) -> None:
        """Call it in a `transaction`."""
        self.execute(schema.PUT_META, *schema.with_checksum(key, json.dumps(value)))
        self._meta[key] = value

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._unlock()
        self._forget()


def _is_at(path: str | Path, identity: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(path), identity)
    except OSError:
        return False


def refuse_links(folder: Path, deep: bool) -> None:
    """A cloned workspace could use a link to have its files written over someone's own."""
    tops = list(folder.iterdir())
    ours = [top for top in tops if deep and top.name != "caches"]  # only the sandbox writes in its package caches
    for path in chain([folder], tops, *(top.rglob("*") for top in ours)):
        if path.is_symlink():
            raise WorkspaceError(f"{path} is a symbolic link, which a workspace never holds. Remove it, or use --new.")

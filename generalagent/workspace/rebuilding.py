"""Brings an old or a damaged database to the present format, whole, and keeps the file that it was."""

import itertools
import sqlite3
from contextlib import closing
from pathlib import Path

from generalagent.common.fileio import write_atomically
from generalagent.workspace import schema, tables
from generalagent.workspace.migrations import Circumstances, migrate
from generalagent.workspace.repair import repair
from generalagent.workspace.signing import user_key


def rebuilt_in_memory(connection: sqlite3.Connection) -> sqlite3.Connection:
    """For a reader, which changes nothing and needs no key."""
    rows = tables.read(connection)
    migrate(rows, Circumstances(key=None, lock_time=0))
    losses = repair(rows)
    if losses or rows.damaged_tables:
        _report(rows, losses)
    return tables.write(rows)


def rebuild_in_place(connection: sqlite3.Connection, folder: Path, lock_time: float) -> None:
    """The last step is one transaction, so a crash leaves the old database or the new."""
    rows = tables.read(connection)
    old_format = rows.format
    migrate(rows, Circumstances(user_key(), lock_time))
    losses = repair(rows)
    is_damaged = bool(losses or rows.damaged_tables or old_format == schema.FORMAT)
    # Read through SQLite: closing a descriptor of our own on its file would drop its locks.
    kept = _keep(connection.serialize(), folder, "damaged" if is_damaged else f"format-{old_format}")
    if is_damaged:
        _report(rows, [*losses, f"The damaged file is kept as {kept}."])
    with closing(tables.write(rows)) as rebuilt:
        connection.execute("PRAGMA synchronous = FULL")
        rebuilt.backup(connection)
    connection.execute("PRAGMA writable_schema = OFF")


def _report(rows: tables.Tables, sentences: list[str]) -> None:
    text = " ".join(["The workspace's database was damaged.", *sentences])
    rows.meta["notes"].append({"text": text, "warning": True})


def _keep(content: bytes, folder: Path, label: str) -> Path:
    """No file that was kept earlier is overwritten, and a second try after a crash makes no second copy."""
    for number in itertools.count(1):
        path = folder / (f"{label}.db" if number == 1 else f"{label}-{number}.db")
        if not path.exists():
            write_atomically(path, content, 0o600)
            break
        if path.read_bytes() == content:
            break
    return path

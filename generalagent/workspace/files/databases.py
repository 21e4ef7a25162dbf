"""A database and its side files are one unit: a part of one state beside a part of another is no database at all."""

import fcntl
import os
from collections.abc import Collection
from contextlib import suppress

from generalagent.workspace.files.copying import open_plainly

_SIDES = ("-wal", "-journal", ".wal")  # the last is DuckDB's
SHARED_MEMORY = "-shm"  # SQLite rebuilds it, and one that does not match its log does harm
HEADER_SIZE = 16


def main_of(path: str) -> str:
    """The database that a path would be a side file of, by its name; else the path itself."""
    for ending in (*_SIDES, SHARED_MEMORY):
        if path.endswith(ending):
            return path.removesuffix(ending)
    return path


def sides_of(main: str) -> list[str]:
    return [main + ending for ending in _SIDES]


def is_header(start: bytes) -> bool:
    return start.startswith(b"SQLite format 3\0") or start[8:12] == b"DUCK"


def is_database(path: str) -> bool:
    try:
        with open_plainly(path) as file:
            return is_header(file.read(HEADER_SIZE) or b"")
    except OSError:
        return False


def in_use(mains: Collection[str], ending: Collection[int]) -> set[str]:
    """Those that some program has open. The processes in `ending` do not count, as they are about to be stopped."""
    if not mains:
        return set()
    import psutil

    by_others = set()
    by_ending = set()
    for process in psutil.process_iter(["open_files"]):
        paths = {main_of(file.path) for file in process.info["open_files"] or ()}.intersection(mains)
        if process.pid in ending:
            by_ending |= paths
        else:
            by_others |= paths
    return by_others | {main for main in mains if main not in by_ending and _is_locked(main)}


def _is_locked(path: str) -> bool:
    """This finds another user's program too, whose open files we may not list."""
    with suppress(OSError), open(os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK), "r+b", 0) as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False

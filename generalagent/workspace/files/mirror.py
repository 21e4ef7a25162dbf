"""Copies of the project's files as they were before the latest action. Undo needs a file's content once it is gone."""

import hashlib
import marshal
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from generalagent.workspace.files.copying import LARGEST_IN_MEMORY, Copy, id_of, take_copy
from generalagent.workspace.files.stamps import ABSENT, Listing, Stamp

_OVERDRAFT = 1.1  # between two plannings, so that new files are covered in a project that is over its budget
_BATCH = 2_000  # files in a transaction, so that an interrupted first copy is not begun again
_TABLES = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS stamps (path BLOB PRIMARY KEY, stamp BLOB, id TEXT, recent INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS contents (path BLOB PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS checked_keys (hash TEXT);
"""


class Mirror:
    """It outlives the process, so the next agent in the project copies only what has changed."""

    def __init__(self, folder: Path, budget: int, largest: int) -> None:
        self.listing: Listing = {}
        self.recent: set[str] = set()  # their content may differ though their stamp does not
        self.uncopied: set[str] = set()  # listed with no copy, other than folders that are looked into
        self.git_pointers: set[str] = set()  # all that is called `.git`
        self.exempt: set[str] = set()  # changed in the sandbox in this turn, and so copied whatever their size
        self.vacated: set[str] = set()  # covered until the sandbox removed them in this turn, and so if they return
        self.large_copies = folder / "large"
        self.budget = budget
        self.largest = largest
        self.is_complete = True  # no file was left out for want of room
        self.has_grown = False
        self.keys: list[bytes] = []
        self._has_checked_keys = False
        self._folder = folder
        self._ids: dict[str, str] = {}
        self._used = 0
        self._refused: set[str] = set()  # they hold a key, or cannot be read
        self._has_dropped_large = True
        try:
            self._open()
        except (sqlite3.DatabaseError, ValueError, EOFError, TypeError):  # it is only a cache
            self._start_afresh()

    def check_against(self, keys: Sequence[bytes]) -> None:
        """Copy no file that holds one of these. Copies that were taken before a key was known are dropped."""
        if self._has_checked_keys and list(keys) == self.keys:
            return
        hashes = {hashlib.sha256(key).hexdigest() for key in keys}
        checked = {name for (name,) in self._database.execute("SELECT hash FROM checked_keys")}
        if not hashes <= checked and self._ids:
            self._start_afresh()
        with self._database:
            self._database.execute("DELETE FROM checked_keys")
            self._database.executemany("INSERT INTO checked_keys VALUES (?)", [(name,) for name in hashes])
        self.keys = list(keys)
        self._has_checked_keys = True

    def has_copy(self, path: str) -> bool:
        return path in self._ids

    def id_of(self, path: str) -> str | None:
        return self._ids.get(path)

    def copy_of(self, path: str) -> Copy | None:
        name = self._ids.get(path)
        if name is None:
            return None
        row = self._database.execute("SELECT content FROM contents WHERE path = ?", (os.fsencode(path),)).fetchone()
        if row:
            return Copy(name, row[0]) if id_of(row[0]) == name else None
        file = self.large_copies / name
        return Copy(name, file=file) if file.exists() else None

    def update(self, differences: Listing, is_ignored: Callable[[str], bool], plan_anew: bool) -> None:
        """Take in the differences, and copy what fits. With `plan_anew`, a copy may make way for a worthier one."""
        changed = {path: self.listing[path] for path in self.recent} | differences
        if not (changed or plan_anew):
            return
        with self._database:
            for path, stamp in changed.items():
                self._refused.discard(path)
                self.put(path, stamp, None)
            wanted = self._choose(self.listing if plan_anew else changed, is_ignored, plan_anew)
        for start in range(0, len(wanted), _BATCH):
            with self._database:
                for path in wanted[start : start + _BATCH]:
                    self._copy(path)
        if self._has_dropped_large:
            self._delete_unused_large_copies()

    def put(self, path: str, stamp: Stamp, copy: Copy | None, is_recent: bool = False) -> None:
        key = os.fsencode(path)
        if self._ids.pop(path, None):
            self._used -= self.listing[path].size
            self._has_dropped_large |= self.listing[path].size > LARGEST_IN_MEMORY
            self._database.execute("DELETE FROM contents WHERE path = ?", (key,))
        self.recent.discard(path)
        self._classify(path, stamp, has_copy=copy is not None)
        if stamp == ABSENT:
            self.listing.pop(path, None)
            self._database.execute("DELETE FROM stamps WHERE path = ?", (key,))
            return
        self.listing[path] = stamp
        row = (key, marshal.dumps(tuple(stamp)), copy.id if copy else None, is_recent)
        self._database.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?, ?)", row)
        if copy:
            self._ids[path] = copy.id
            self._used += stamp.size
            if is_recent:
                self.recent.add(path)
            if copy.file is None:
                self._database.execute("INSERT OR REPLACE INTO contents VALUES (?, ?)", (key, copy.content))

    def close(self) -> None:
        self._database.close()

    def _classify(self, path: str, stamp: Stamp, has_copy: bool) -> None:
        self.uncopied.discard(path)
        self.git_pointers.discard(path)
        if stamp == ABSENT:
            return
        if not (has_copy or stamp.is_open_folder):
            self.uncopied.add(path)
        if path.endswith("/.git"):
            self.git_pointers.add(path)

    def _open(self) -> None:
        self._database = sqlite3.connect(self._folder / "mirror.db")
        self._database.executescript(_TABLES)
        for key, packed, name, is_recent in self._database.execute("SELECT * FROM stamps"):
            path = os.fsdecode(key)
            stamp = self.listing[path] = Stamp(*marshal.loads(packed))
            self._classify(path, stamp, has_copy=bool(name))
            if name:
                self._ids[path] = name
                self._used += stamp.size
            if is_recent:
                self.recent.add(path)

    def _start_afresh(self) -> None:
        with suppress(AttributeError):  # it could not even be opened
            self._database.close()
        for name in ("mirror.db", "mirror.db-wal"):
            (self._folder / name).unlink(missing_ok=True)
        shutil.rmtree(self.large_copies, ignore_errors=True)
        self.listing.clear()
        self.recent.clear()
        self.uncopied.clear()
        self.git_pointers.clear()
        self._ids.clear()
        self._used = 0
        self._open()

    def _choose(self, among: Iterable[str], is_ignored: Callable[[str], bool], plan_anew: bool) -> list[str]:
        """The files to copy now."""
        listing = self.listing
        wanted = [path for path in among if path not in self._ids and self._can_copy(path)]
        budget = min(self.budget, self._used + shutil.disk_usage(self._folder).free // 2)
        room = budget if plan_anew else budget * _OVERDRAFT
        if self._used + sum(listing[path].size for path in wanted) <= room:
            self.is_complete |= plan_anew
            return wanted

        def rank(path: str) -> tuple[bool, bool, int]:
            size = listing[path].size
            return size > LARGEST_IN_MEMORY, is_ignored(os.path.dirname(path)), size

        self.is_complete = False
        if plan_anew:
            wanted += self._ids
        else:
            room -= self._used
        chosen = []
        for path in sorted(wanted, key=rank):
            if listing[path].size <= room or self._is_exempt(path):
                room -= listing[path].size
                chosen.append(path)
            elif path in self._ids:
                self.put(path, listing[path], None)
        return [path for path in chosen if path not in self._ids]

    def _can_copy(self, path: str) -> bool:
        stamp = self.listing.get(path, ABSENT)
        fits = stamp.size <= self.largest or self._is_exempt(path)
        return stamp.has_content and fits and path not in self._refused

    def _is_exempt(self, path: str) -> bool:
        return path in self.exempt and self.listing[path].size <= shutil.disk_usage(self._folder).free // 2

    def _copy(self, path: str) -> None:
        stamp = self.listing[path]
        is_recent = stamp.is_recent(time.time())
        copy = take_copy(path, stamp, self.keys, self.large_copies)
        if copy:
            self.put(path, stamp, copy, is_recent)
            self.has_grown = True
        else:
            self._refused.add(path)

    def _delete_unused_large_copies(self) -> None:
        self._has_dropped_large = False
        with suppress(FileNotFoundError):
            for name in set(os.listdir(self.large_copies)).difference(self._ids.values()):
                (self.large_copies / name).unlink()

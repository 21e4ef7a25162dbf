"""Finds what an action did to files, by comparing the folder before and after.

To undo a change, the old content is needed once it is gone. So covered files are mirrored in a scratch database,
which is refreshed just before each action. That is also what keeps the user's own edits out of a turn's changes.
"""

import json
import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from generalagent.masking import Secrets
from generalagent.workspace.scan import Listing, Stamp, Survey, born, can_store, stamp_of

_ABSENT: Stamp = (True, 0, 0, 0, 0, 0)


@dataclass(frozen=True)
class Version:
    mode: int
    content: bytes  # a link's target; nothing for a folder


@dataclass(frozen=True)
class Change:
    """None is a path that does not exist. A change that is not `covered` was seen, but cannot be taken back."""

    path: str
    before: Version | None = None
    after: Version | None = None
    covered: bool = True


def read_version(path: str) -> Version | None:
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return Version(mode, os.fsencode(os.readlink(path)))
    return Version(mode, Path(path).read_bytes() if stat.S_ISREG(mode) else b"")


class Watch:
    def __init__(self, root: Path, folder: Callable[[str], Path], secrets: Secrets) -> None:
        self.survey = Survey(root)
        self._folder, self._secrets = folder, secrets
        self._mirror: sqlite3.Connection | None = None
        self._before: Listing = {}
        self._recent: set[str] = set()  # changed so lately that another change could leave the stamp the same
        self._protected: list[str] = []
        self._cwd = root
        self._began = 0.0
        self.needed = False  # the mirror has the only old copies of changes that are not recorded yet

    def begin(self, cwd: Path) -> None:
        self._cwd, self._protected = cwd, []
        now = self.survey.take(cwd)
        if not self.survey.complete and not self.survey.huge:
            self.survey.huge = True
            now = self.survey.take(cwd)
        if self._mirror is None or not self._folder("mirror.db").exists():
            self.close()
            self._mirror = self._connect(fresh=True)
        self._refresh(now, self._differing(now))
        self._before, self._began, self.needed = now, time.time(), True

    def protect(self, path: Path) -> None:
        """Cover one more file during this action, though it is ignored or lies elsewhere."""
        if self._mirror is not None:
            self._protected.append(key := str(path))
            if not self._before.get(key, (False,))[0]:
                self._refresh({key: (stamp := _stamp(key))}, {key})
                self._before[key] = stamp

    def changes(self, until: float | None = None) -> Iterator[Change]:
        """What differs since `begin`. A change later than `until` was not the action's, and is left out."""
        now = self.survey.take(self._cwd)
        now.update({path: _stamp(path) for path in self._protected})
        differing = self._differing(now)
        renamed = {stamp[5] for path in differing if (stamp := self._before.get(path)) and stamp[0]}
        for path in sorted(path for path in differing if not self._secrets.found_in(path)):
            old, new = self._before.get(path), now.get(path) or _stamp(path)
            if old is None and not self._was_watched(path):
                continue
            if old and old[1:] == new[1:]:
                if path not in self._recent:
                    continue
            elif old and stat.S_ISDIR(old[1]) and old[1] == new[1] and (old[0] or new[0]):
                continue
            if until is not None and _changed_at(path) > until:
                continue
            if old is None and stat.S_ISREG(new[1]) and new[5] not in renamed and born(path) < self._began - 0.02:
                yield Change(path, covered=False)  # moved here from elsewhere, so it may be the only copy
            elif change := self._compare(path, old or _ABSENT, new):
                yield change

    def recover(self, cwd: Path) -> bool:
        """Take up the mirror that a crashed process left. False if there is none."""
        if not self._folder("mirror.db").exists():
            return False
        self.needed = True
        try:
            self._mirror = self._mirror or self._connect(fresh=False)
            rows = self._mirror.execute("SELECT path, stamp FROM files")
            self._before = {os.fsdecode(path): tuple(json.loads(stamp)) for path, stamp in rows}
        except sqlite3.Error:
            return False
        self._cwd = cwd
        self._recent = {path for path, stamp in self._before.items() if _is_recent(stamp, self._mirrored_at())}
        return self.survey.root in self._before

    def close(self) -> None:
        if self._mirror is not None:
            self._mirror.close()
            self._mirror, self._before, self._recent = None, {}, set()
            if not self.needed:
                self._remove_mirror()

    def _compare(self, path: str, old: Stamp, new: Stamp) -> Change | None:
        assert self._mirror
        row = self._mirror.execute("SELECT content FROM files WHERE path = ?", (os.fsencode(path),)).fetchone()
        before = Version(old[1], row[0]) if old[1] and row and row[0] is not None else None
        # A file that was covered stays so, even if the action has put it in .gitignore.
        coverable = new[0] or (before is not None and stat.S_ISREG(new[1]) and _stamp(path)[0])
        after = self._read(path) if coverable and new[1] else None
        if (old[1] and before is None) or (new[1] and after is None):
            return Change(path, covered=False) if old[1:] != new[1:] else None
        return Change(path, before, after) if before != after else None

    def _was_watched(self, path: str) -> bool:
        """Whether `path` is known not to have existed: the nearest thing above it that did exist was looked into."""
        while (parent := os.path.dirname(path)) != path:
            if (stamp := self._before.get(path := parent)) is not None:
                return stamp[0]
        return False

    def _differing(self, now: Listing) -> set[str]:
        if now == self._before:
            return set(self._recent)
        before = self._before
        return {path for path, stamp in now.items() if before.get(path) != stamp} | before.keys() - now | self._recent

    def _read(self, path: str) -> Version | None:
        with suppress(OSError):
            if (version := read_version(path)) and not self._secrets.found_in(version.content):
                return version
        return None

    def _refresh(self, now: Listing, paths: set[str]) -> None:
        assert self._mirror
        moment, recent = time.time(), self._recent - paths
        with self._mirror as mirror:
            for path in paths:
                if (stamp := now.get(path)) is None:
                    mirror.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))
                    continue
                version = self._read(path) if stamp[0] else None
                row = (os.fsencode(path), json.dumps(stamp), version.content if version else None)
                mirror.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", row)
                if _is_recent(stamp, moment):
                    recent.add(path)
        self._recent = recent

    def _connect(self, fresh: bool) -> sqlite3.Connection:
        if fresh:
            self._remove_mirror()
        mirror = sqlite3.connect(self._folder("mirror.db"), check_same_thread=False)
        mirror.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE;"
            "CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, content BLOB)"
        )
        return mirror

    def _mirrored_at(self) -> float:
        return self._folder("mirror.db").stat().st_mtime

    def _remove_mirror(self) -> None:
        for name in ("mirror.db", "mirror.db-journal"):
            with suppress(OSError):
                self._folder(name).unlink()


def _stamp(path: str) -> Stamp:
    try:
        status = os.lstat(path)
    except OSError:
        return _ABSENT
    return stamp_of(status, can_store(status))


def _is_recent(stamp: Stamp, moment: float) -> bool:
    tick = 0.05 if stamp[4] % 1_000_000_000 else 2.5  # some file systems count whole seconds
    return stamp[0] and stamp[4] / 1e9 > moment - tick


def _changed_at(path: str) -> float:
    """When a path changed; for one that is gone, when its folder did."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.lstat(path).st_ctime

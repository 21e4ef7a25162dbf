"""Looks at the files under a folder, quickly, and decides which of them undo covers."""

import math
import os
import stat
import struct
import sys
from collections import deque
from itertools import islice
from pathlib import Path

from generalagent.ignore import Ignores

LARGEST_FILE = 50_000_000
MOST_ENTRIES = 30_000
MOST_ENTRIES_WHEN_HUGE = 2_000
_SMALL_FILE = 256_000
_MOST_BYTES = 200_000_000  # of small files, and as much again of larger ones
_UNSEEN = {".git", ".hg", ".svn", ".generalagent", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
_UNCOVERED = {"node_modules", ".tox"}

# covered, mode, size, mtime, ctime, inode. A covered folder has only the first two, as its entries speak for it.
Stamp = tuple[bool, int, int, int, int, int]
Listing = dict[str, Stamp]  # by absolute path


def stamp_of(status: os.stat_result, covered: bool) -> Stamp:
    return covered, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def can_store(status: os.stat_result) -> bool:
    return (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) and status.st_size <= LARGEST_FILE


def born(path: str) -> float:
    """When a file was created, or infinity if the system cannot say."""
    if sys.platform != "linux":
        return getattr(os.lstat(path), "st_birthtime", math.inf)
    import ctypes

    # Python has no statx. The arguments are AT_FDCWD, AT_SYMLINK_NOFOLLOW and STATX_BTIME.
    statx, result = getattr(ctypes.pythonapi, "statx", None), ctypes.create_string_buffer(256)
    if statx is None or statx(-100, os.fsencode(path), 0x100, 0x800, result):
        return math.inf
    known, seconds, nanoseconds = struct.unpack_from("I76xqI", result)
    return seconds + nanoseconds / 1e9 if known & 0x800 and seconds else math.inf


class Survey:
    """Lists one folder again and again. In a huge one it covers the working directory and the top levels."""

    def __init__(self, root: Path) -> None:
        self.root = str(root)
        self._is_home = root in (Path.home().resolve(), Path(root.anchor))
        self.huge = self._is_home
        self.complete = True
        self._ignores: dict[tuple[Ignores, str, int], Ignores] = {}
        self._no_rules = Ignores()
        self._crowded: set[str] = set()

    def take(self, cwd: Path) -> Listing:
        listing: Listing = {}
        room = most = MOST_ENTRIES_WHEN_HUGE if self.huge else MOST_ENTRIES
        spent, most_bytes = [0, 0], _MOST_BYTES // (8 if self.huge else 1)
        self.complete = True
        nearby = os.path.join(cwd, "") if str(cwd) != self.root else "\0"
        queue = deque([(self.root, self._no_rules)])
        while queue:
            folder, ignores = queue.popleft()
            try:
                status = os.lstat(folder)
                listing[folder] = stamp_of(status, False)
                entries = self._entries(folder, room, most)
            except OSError:
                continue
            if entries is None:
                self.complete = False
                room = 0 if folder not in self._crowded else room
                continue
            names = {entry.name for entry in entries}
            if "pyvenv.cfg" in names and folder != self.root:
                continue
            room -= len(entries)
            listing[folder] = (True, status.st_mode, 0, 0, 0, 0)
            if ".gitignore" in names:
                ignores = self._rules(ignores, folder)
            has_rules = ignores is not self._no_rules
            for entry in entries:
                name, path = entry.name, entry.path
                if name in _UNSEEN:
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                mode, size = status.st_mode, status.st_size
                if not stat.S_ISDIR(mode):  # this runs for every file, twice a step, so it calls little
                    large = size > _SMALL_FILE
                    covered = spent[large] + size <= most_bytes and (
                        can_store(status) if large or not stat.S_ISREG(mode) else True
                    )
                    covered = covered and not (has_rules and ignores.match(path, False))
                    spent[large] += covered and size
                    listing[path] = (covered, mode, size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
                elif name in _UNCOVERED or (self._is_home and name[0] == ".") or ignores.match(path, True):
                    listing[path] = stamp_of(status, False)
                elif nearby.startswith(path + "/") or path.startswith(nearby):
                    queue.appendleft((path, ignores))
                else:
                    queue.append((path, ignores))
        return listing

    def coverage(self) -> str:
        return (
            f"{self.root} is a large folder, so undo covers only what file blocks change and up to "
            f"{MOST_ENTRIES_WHEN_HUGE:,} other files: those in the working directory, then those nearest the top."
        )

    def _entries(self, folder: str, room: int, most: int) -> list[os.DirEntry[str]] | None:
        if folder in self._crowded or not room:
            return None
        with os.scandir(folder) as found:
            entries = [*islice(found, most + 1)]
        if len(entries) > most:
            self._crowded.add(folder)
        return entries if len(entries) <= room else None

    def _rules(self, outer: Ignores, folder: str) -> Ignores:
        try:
            key = (outer, folder, os.stat(os.path.join(folder, ".gitignore")).st_ctime_ns)
        except OSError:
            return outer
        if key not in self._ignores:
            self._ignores[key] = outer.within(folder)
        return self._ignores[key]

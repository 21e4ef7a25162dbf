"""What can be known of a file without opening it."""

import os
import stat
from typing import NamedTuple

# Why undo does not look into something.
REBUILDABLE = "rebuildable"
REPOSITORY = "repository"
PRIVATE = "private"
BEYOND = "beyond"  # too large, or not readable


class Stamp(NamedTuple):
    """A folder that is looked into has only its mode, as its entries speak for it."""

    mode: int
    size: int = 0
    modified: int = 0
    changed: int = 0
    inode: int = 0
    links: int = 0
    closed: str = ""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_open_folder(self) -> bool:
        return stat.S_ISDIR(self.mode) and not self.closed

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def has_content(self) -> bool:
        """Whether it is a file or a link that may be copied."""
        return not self.closed and stat.S_IFMT(self.mode) in (stat.S_IFREG, stat.S_IFLNK)

    def is_recent(self, moment: float) -> bool:
        """Whether it changed so shortly before `moment` that another change could leave the stamp the same."""
        counts_whole_seconds = self.changed % 1_000_000_000 == 0
        tick = 2.5 if counts_whole_seconds else 0.05
        return self.changed / 1e9 > moment - tick


ABSENT = Stamp(0)
Listing = dict[str, Stamp]  # by absolute path


def stamp_of(status: os.stat_result, closed: str = "") -> Stamp:
    return Stamp(
        status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_nlink, closed
    )


def changed_at(path: str) -> float:
    """When a path changed; for one that is gone, when its folder did."""
    while True:
        try:
            return os.lstat(path).st_ctime
        except OSError:
            path = os.path.dirname(path)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


class Disk:
    """Looks paths up as they are spelled. It remembers folders, so make a new one for each look.

    `lstat` alone would not do: on a disk that ignores case it still finds `Src` after `mv Src src`, and anywhere it
    finds `d/f` after `d` has become a link.
    """

    def __init__(self) -> None:
        self._spellings: dict[str, dict[str, str]] = {}
        self._real_folders = {"/": True}

    def stamp(self, path: str) -> Stamp:
        """Raises OSError if it cannot be told whether there is such a path."""
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        folder, name = os.path.split(path)
        if self._is_real_folder(folder) and self._spelled(folder, name) == name:
            return stamp_of(status)
        return ABSENT

    def as_spelled(self, path: str) -> str:
        folder, name = os.path.split(path)
        if not name:
            return path
        folder = self.as_spelled(folder)
        return os.path.join(folder, self._spelled(folder, name))

    def _is_real_folder(self, folder: str) -> bool:
        if folder not in self._real_folders:
            self._real_folders[folder] = self.stamp(folder).is_folder
        return self._real_folders[folder]

    def _spelled(self, folder: str, name: str) -> str:
        other = name.swapcase()
        if other == name or not os.path.lexists(os.path.join(folder, other)):
            return name
        if folder not in self._spellings:
            try:
                names = os.listdir(folder)
            except OSError:
                names = []
            self._spellings[folder] = {each.casefold(): each for each in names} | {each: each for each in names}
        spellings = self._spellings[folder]
        if spellings.get(name) == name or not os.path.lexists(os.path.join(folder, name)):
            return name
        return spellings.get(name.casefold(), name)

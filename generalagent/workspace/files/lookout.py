"""Finds where the folder differs from a listing: from inotify's reports where it can, and otherwise by a scan."""

import os
from collections.abc import Collection

from generalagent.workspace.files import left_out
from generalagent.workspace.files.inotify import Inotify
from generalagent.workspace.files.stamps import ABSENT, BEYOND, PRIVATE, Disk, Listing, Stamp
from generalagent.workspace.files.survey import Survey

_MOST_FOLDERS_TO_REWALK = 50  # for more, a whole scan is about as quick
_MOST_LINKED_FILES_TO_POLL = 500  # more wait for the sweep


class Lookout:
    """`listing` belongs to the caller, who puts the differences into it and then calls `accepted`."""

    def __init__(self, survey: Survey, listing: Listing, inotify: Inotify | None) -> None:
        self._survey = survey
        self._listing = listing
        self._inotify = inotify
        self._reported: set[str] = set()
        self._linked: set[str] = set()  # a write through another hard link is not reported for these
        self._root_inode = 0
        self._cwd = survey.root
        self.must_scan = True

    @property
    def is_fast(self) -> bool:
        return self._inotify is not None

    def differences(self, cwd: str) -> Listing:
        """The new stamp of each path that differs; ABSENT for one that is no longer listed."""
        reported = self._inotify.changed_paths() if self._inotify else None
        self._reported |= reported or set()
        has_moved = cwd != self._cwd and not self._survey.is_complete  # what is covered depends on it
        self._cwd = cwd
        if reported is None or has_moved or _inode_of(self._survey.root) != self._root_inode:
            self.must_scan = True
        found = None if self.must_scan else self._follow_reports()
        if found is None:
            self.must_scan = True
            found = self._scan()
        if self._inotify and self._inotify.has_run_out:
            self.close()
        return found

    def accepted(self, differences: Listing) -> None:
        if self.must_scan:
            self._linked.clear()
            differences = self._listing
        self._linked.difference_update(differences)
        self._linked.update(path for path, stamp in differences.items() if stamp.links > 1 and stamp.is_file)
        self._reported.clear()
        self.must_scan = False

    def sweep(self) -> Listing:
        """The listed files that have changed with no report, as through a memory map or a hard link elsewhere."""
        disk = Disk()
        found = {}
        for path, old in self._listing.items():
            if old.changed and not old.closed and _change_time_of(path) != old.changed:
                new = _stamp_or_absent(path, disk)
                if new.has_content:
                    found[path] = new
        self._reported.update(found)
        return found

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None

    def _watch(self, folder: str) -> None:
        if self._inotify:
            self._inotify.watch(folder)

    def _scan(self) -> Listing:
        self._root_inode = _inode_of(self._survey.root)
        return self._compared(self._survey.take(self._cwd, self._watch), self._listing.keys())

    def _compared(self, now: Listing, looked_for: Collection[str]) -> Listing:
        listing = self._listing
        found = {path: stamp for path, stamp in now.items() if listing.get(path) != stamp}
        return found | {path: ABSENT for path in looked_for if path not in now}

    def _follow_reports(self) -> Listing | None:
        """None if a scan would be better."""
        listing = self._listing
        polled = self._linked if len(self._linked) <= _MOST_LINKED_FILES_TO_POLL else set()
        suspects = {self._suspect(path) for path in self._reported}
        suspects |= {path for path in polled if _change_time_of(path) != listing[path].changed}
        tops = [path for path in suspects if self._is_top(path, suspects)]
        folders = tuple(os.path.join(top, "") for top in tops if listing.get(top, ABSENT).is_open_folder)
        if self._survey.root in suspects or len(folders) > _MOST_FOLDERS_TO_REWALK:
            return None

        looked_for = [top for top in tops if top in listing]
        if folders:
            looked_for += [path for path in listing if path.startswith(folders)]
        disk = Disk()
        now: Listing = {}
        for top in tops:
            room = self._survey.most - len(listing) + len(looked_for) - len(now)
            now.update(self._look_at(top, room, disk))
        found = self._compared(now, looked_for)
        return found | self._other_links(found, disk)

    def _suspect(self, path: str) -> str:
        """What has to be looked at again, after a report about `path`."""
        self._survey.note_if_workspace(path)
        folder, name = os.path.split(path)
        may_close_folder = name in left_out.MARKS_OF_REBUILDABLE
        if may_close_folder or self._listing.get(folder, ABSENT).closed:
            return folder
        return path

    def _is_top(self, path: str, suspects: set[str]) -> bool:
        """Whether it lies in a listed folder, and in none that is looked at again anyway."""
        folder = os.path.dirname(path)
        if self._survey.is_unseen(path) or not self._listing.get(folder, ABSENT).is_open_folder:
            return False
        while len(folder) > len(self._survey.root):
            if folder in suspects:
                return False
            folder = os.path.dirname(folder)
        return True

    def _look_at(self, path: str, room: int, disk: Disk) -> Listing:
        stamp = _stamp_or_absent(path, disk)
        old = self._listing.get(path, ABSENT)
        if stamp == ABSENT:
            return {}
        if not stamp.is_folder:
            return {path: stamp._replace(closed=PRIVATE) if self._survey.is_private(path) else stamp}
        if old.closed == BEYOND and (old.inode, old.mode) == (stamp.inode, stamp.mode):  # it is slow to read
            return {path: stamp._replace(closed=BEYOND)}
        return self._survey.walk(path, room, self._cwd, self._watch)

    def _other_links(self, found: Listing, disk: Disk) -> Listing:
        """A change to a file is reported under only one of its names."""
        stamps = [*found.values(), *(self._listing.get(path, ABSENT) for path in found)]
        inodes = {stamp.inode for stamp in stamps if stamp.links > 1 and not stamp.is_folder}
        if not inodes:
            return {}
        others = [path for path, stamp in self._listing.items() if stamp.inode in inodes and path not in found]
        now: Listing = {}
        for path in others:
            now.update(self._look_at(path, 0, disk))
        return self._compared(now, others)


def _stamp_or_absent(path: str, disk: Disk) -> Stamp:
    try:
        return disk.stamp(path)
    except OSError:
        return ABSENT


def _inode_of(path: str) -> int:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return 0


def _change_time_of(path: str) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0

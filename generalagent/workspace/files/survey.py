"""Lists what lies under the project's folder, up to a limit."""

import os
import stat
from collections import deque
from collections.abc import Callable, Collection
from itertools import islice
from typing import TYPE_CHECKING

from generalagent.common import credentials
from generalagent.workspace.files import left_out
from generalagent.workspace.files.stamps import (
    BEYOND,
    PRIVATE,
    REBUILDABLE,
    REPOSITORY,
    Listing,
    Stamp,
    is_within,
    stamp_of,
)

if TYPE_CHECKING:
    from generalagent.common.ignore import Ignores

MOST_ENTRIES_AT_HOME = 2_000

Entering = Callable[[str], None]  # called with each folder, before it is read


class Survey:
    """Past the limit it prefers the working directory, then the top levels, and takes what git ignores last."""

    def __init__(self, root: str, ours: Collection[str], most: int) -> None:
        """`ours` are the agent's own folders, which are passed over."""
        self.root = root
        self.is_home = is_within(os.path.realpath(os.path.expanduser("~")), root)
        self.most = min(most, MOST_ENTRIES_AT_HOME) if self.is_home else most
        self.is_complete = True
        self.workspaces: set[str] = set()  # those that have been passed over; some may be gone
        self.covered: Listing = {}  # what is listed here and looked into stays so, whatever mark appears in it
        self.vacated: Collection[str] = ()  # and so does a folder that comes back to one of these
        self.opened: set[str] = set()  # made in the sandbox in this turn, and so covered whatever they are called
        self._ours = frozenset(ours)
        self._has_been_full = self.is_home
        self._too_large: set[str] = set()  # folders that alone pass the limit
        self._rules: dict[str, Ignores | None] = {}  # by folder; None for an ignored one

    def take(self, cwd: str, entering: Entering) -> Listing:
        self._rules.clear()
        self.is_complete = True
        listing = self.walk(self.root, self.most, cwd, entering)
        if not (self.is_complete or self._has_been_full):
            self._has_been_full = True  # so the order matters
            return self.take(cwd, entering)
        return listing

    def walk(self, top: str, room: int, cwd: str, entering: Entering) -> Listing:
        """A folder and all that is in it."""
        listing: Listing = {}
        queue = deque([top])
        ignored: deque[str] = deque()
        while queue or ignored:
            folder = (queue or ignored).popleft()
            entries = self._enter(folder, room, listing, entering)
            room -= len(entries)
            for inner in self._list_files(entries, listing):
                if not self._has_been_full:
                    queue.append(inner)
                elif cwd != self.root and (is_within(cwd, inner) or is_within(inner, cwd)):
                    queue.appendleft(inner)
                elif self.is_ignored(inner):
                    ignored.append(inner)
                else:
                    queue.append(inner)
        return listing

    def note_if_workspace(self, path: str) -> None:
        if path.endswith("/.generalagent"):
            self.workspaces.add(path)

    def is_unseen(self, path: str) -> bool:
        return os.path.basename(path) in left_out.UNSEEN or path in self._ours

    def is_private(self, file: str) -> bool:
        return credentials.is_credential_store(file) and file not in self.opened

    def is_ignored(self, folder: str) -> bool:
        return self._rules_in(folder) is None

    def _rules_in(self, folder: str) -> "Ignores | None":
        if folder not in self._rules:
            from generalagent.common.ignore import Ignores

            outer = Ignores() if folder == self.root else self._rules_in(os.path.dirname(folder))
            is_ignored = outer is None or outer.match(folder, True)
            self._rules[folder] = outer.within(folder) if outer and not is_ignored else None
        return self._rules[folder]

    def _enter(self, folder: str, room: int, listing: Listing, entering: Entering) -> list[os.DirEntry[str]]:
        """List the folder itself, and give its entries if it is to be looked into."""
        if folder == self.root:
            closed = PRIVATE if credentials.is_in_credential_store(folder) else ""
        else:
            closed = "" if folder in self.opened else left_out.why_closed(folder, self.is_home)
        if closed != REPOSITORY:
            entering(folder)
        try:
            status = os.lstat(folder)
        except OSError:
            return []
        if not stat.S_ISDIR(status.st_mode):  # it has been replaced meanwhile
            return []
        entries = None if closed else self._read(folder, room)
        if entries is None:
            listing[folder] = _closed_stamp(status, closed or BEYOND)
            return []
        was_covered = folder in self.covered and not self.covered[folder].closed
        may_close = folder != self.root and not was_covered and folder not in self.vacated
        if may_close and not left_out.MARKS_OF_REBUILDABLE.isdisjoint(entry.name for entry in entries):
            listing[folder] = stamp_of(status, REBUILDABLE)
            return []
        listing[folder] = Stamp(status.st_mode)
        return entries

    def _read(self, folder: str, room: int) -> list[os.DirEntry[str]] | None:
        if folder not in self._too_large:
            try:
                with os.scandir(folder) as found:
                    entries = list(islice(found, max(room, 0) + 1))
            except OSError:
                return None
            if len(entries) <= room:
                return entries
            if len(entries) > self.most // 2:
                self._too_large.add(folder)
        self.is_complete = False
        return None

    def _list_files(self, entries: list[os.DirEntry[str]], listing: Listing) -> list[str]:
        """Gives the folders among them. This runs for every file of the project, so it calls little."""
        folders = []
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if entry.name in left_out.UNSEEN:
                self.note_if_workspace(entry.path)
                continue
            if stat.S_ISDIR(status.st_mode):
                if entry.path not in self._ours:
                    folders.append(entry.path)
            elif entry.name in credentials.CREDENTIAL_NAMES and self.is_private(entry.path):
                listing[entry.path] = stamp_of(status, PRIVATE)
            else:
                listing[entry.path] = stamp_of(status)
        return folders


def _closed_stamp(status: os.stat_result, why: str) -> Stamp:
    if why == REPOSITORY:  # git's changes are watched in another way
        return Stamp(status.st_mode, closed=why)
    return stamp_of(status, why)

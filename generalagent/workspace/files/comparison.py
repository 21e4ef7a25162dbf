"""Turns the differences between the mirror and the folder into a record of what an action did."""

import os
import shutil
import stat
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from generalagent.workspace.files import databases
from generalagent.workspace.files.copying import LARGEST_IN_MEMORY, Copy, open_plainly, take_copy
from generalagent.workspace.files.git_store import NO_CONTENT, FileChange, GitStore, Ref, StoredVersion
from generalagent.workspace.files.identity import born
from generalagent.workspace.files.mirror import Mirror
from generalagent.workspace.files.stamps import ABSENT, REBUILDABLE, REPOSITORY, Disk, Listing, Stamp, changed_at

_CLOCK_SLACK = 0.02  # seconds by which a file's time may lag


class NotCoveredError(Exception):
    """A version of a file cannot be stored."""


class Comparison:
    """All paths are absolute. `protected` has the versions of files that the mirror does not cover."""

    def __init__(self, mirror: Mirror, store: GitStore, protected: Mapping[str, Ref], began: float) -> None:
        self._mirror = mirror
        self._store = store
        self._protected = protected
        self._began = began
        self._disk = Disk()
        self._differences: Listing = {}
        self._room = mirror.budget  # for new versions
        self.versions: dict[str, FileChange] = {}
        self.outside: set[str] = set()  # changed, and cannot be taken back
        self.lost: set[str] = set()  # those of them that were removed or cut short
        self.earlier: dict[str, Ref] = {}  # versions from before, of files that undo will not change
        self.in_place: set[str] = set()  # written through a hard link
        self.links: dict[str, str] = {}  # another name of the same file

    def compare(self, differences: Listing, until: float | None = None, removed: Collection[str] = ()) -> None:
        """A change later than `until` may not be the action's, and is left out.

        A removal leaves no time of its own, so `removed` has those that are known to be the action's.
        """
        self._differences = differences
        paths = differences.keys() | self._mirror.recent | self._protected.keys()
        for path in sorted(paths, key=self._claim_to_room):
            if any(key in os.fsencode(path) for key in self._mirror.keys):
                continue
            if until is None or changed_at(path) <= until or (path in removed and not os.path.lexists(path)):
                self._compare(path)
            elif path in differences or path in self._protected:
                self._keep_earlier_version(path)
        for main in {databases.main_of(path) for path in [*self.versions, *self.outside]}:
            self._complete_database(main)

    def as_record(self, root: str) -> dict[str, Any]:
        def named(path: str) -> str:
            is_folder = self._old(path).is_folder or os.path.isdir(path)
            return name_of(path, root) + "/" * is_folder

        return {
            "files": [self.versions[path]._replace(name=name_of(path, root)) for path in sorted(self.versions)],
            "outside": sorted(map(named, self.outside)),
            "lost": sorted(map(named, self.lost)),
            "earlier": [FileChange(name_of(path, root), self.earlier[path], None) for path in sorted(self.earlier)],
            "in_place": sorted(name_of(path, root) for path in self.in_place),
            "links": {name_of(path, root): name_of(other, root) for path, other in self.links.items()},
        }

    def _claim_to_room(self, path: str) -> tuple[bool, int, str]:
        """Files that were there come first, and then the smaller."""
        return self._old(path) == ABSENT, self._differences.get(path, ABSENT).size, path

    def _old(self, path: str) -> Stamp:
        return self._mirror.listing.get(path, ABSENT)

    def _new(self, path: str) -> Stamp:
        stamp = self._differences.get(path, ABSENT)
        if stamp != ABSENT:
            return stamp
        # A path that is no longer listed may still be there, in a folder that is no longer looked into.
        stamp = self._disk.stamp(path)
        return stamp._replace(closed=self._old(path).closed) if stamp != ABSENT else ABSENT

    def _compare(self, path: str) -> None:
        old = self._old(path)
        try:
            new = self._new(path)
        except OSError:
            return
        if path in self._protected:
            self._compare_contents(path, old, new)
        elif old == ABSENT and (new == ABSENT or not self._was_watched(path)):
            return
        elif old.is_folder and new.is_folder:
            self._compare_folders(path, old, new)
        elif old == ABSENT and self._was_moved_in(path, new):
            self.outside.add(path)  # it may be the only copy
        elif old != new or path in self._mirror.recent:
            self._compare_contents(path, old, new)

    def _compare_folders(self, path: str, old: Stamp, new: Stamp) -> None:
        if old.mode != new.mode and not old.closed:
            self.versions[path] = FileChange(
                path, StoredVersion(old.mode, NO_CONTENT), StoredVersion(new.mode, NO_CONTENT)
            )
        has_changed_inside = old.closed not in ("", REPOSITORY) and new.closed and old.modified != new.modified
        is_out_of_sight = new.closed == REBUILDABLE or not os.access(path, os.R_OK | os.X_OK)
        if has_changed_inside or (is_out_of_sight and not old.closed):
            self.outside.add(path)

    def _compare_contents(self, path: str, old: Stamp, new: Stamp) -> None:
        try:
            self._store_versions(path, old, new)
        except NotCoveredError:
            # A new link to a file, or a rename of it, changes only the time of its last change.
            if (old.mode, old.size, old.modified, old.inode) == (new.mode, new.size, new.modified, new.inode):
                return
            self.outside.add(path)
            self._keep_earlier_version(path)
            could_matter = old.closed != REBUILDABLE and (old.is_file or old.is_folder)
            is_gone = stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode) or new.size < old.size / 2
            if could_matter and is_gone:
                self.lost.add(path)

    def _keep_earlier_version(self, path: str) -> None:
        """The mirror is about to drop its copy, which may be the only one."""
        if path in self._protected:
            if self._protected[path]:
                self.earlier[path] = self._protected[path]
            return
        copy = self._mirror.copy_of(path)
        if copy:
            self._store.add(copy)
            self.earlier[path] = StoredVersion(self._old(path).mode, copy.id)

    def _store_versions(self, path: str, old: Stamp, new: Stamp, even_if_same: bool = False) -> None:
        before = self._protected[path] if path in self._protected else self._version_before(path, old)
        copy = self._copy_now(path, new) if new != ABSENT and not new.is_open_folder else None
        after = None if new == ABSENT else StoredVersion(new.mode, copy.id if copy else NO_CONTENT)
        if before == after and not even_if_same:
            if old.is_file and new.inode != old.inode and new.links > 1:
                self.outside.add(path)  # it has become a hard link of its duplicate
            return
        if before and path not in self._protected and not old.is_folder:
            old_copy = self._mirror.copy_of(path)
            if old_copy is None:
                raise NotCoveredError
            self._store.add(old_copy)
        if copy:
            self._store.add(copy)
            self._room -= new.size
        self.versions[path] = FileChange(path, before, after)
        self._note_links(path, old, new)

    def _version_before(self, path: str, old: Stamp) -> Ref:
        if old == ABSENT:
            return None
        name = NO_CONTENT if old.is_open_folder else self._mirror.id_of(path)
        if name is None:
            raise NotCoveredError
        return StoredVersion(old.mode, name)

    def _copy_now(self, path: str, stamp: Stamp) -> Copy:
        mirror = self._mirror
        is_allowed = stamp.size <= min(mirror.largest, self._room) or path in mirror.exempt
        fits = stamp.has_content and is_allowed and self._fits_on_disk(stamp.size)
        copy = take_copy(path, stamp, mirror.keys, mirror.large_copies) if fits else None
        if copy is None:
            raise NotCoveredError
        return copy

    def _fits_on_disk(self, size: int) -> bool:
        """A large file may take half of what is free, in the cache and in the workspace."""
        if size <= LARGEST_IN_MEMORY:
            return True
        return all(size <= _free_bytes(folder) // 2 for folder in (self._mirror.large_copies, self._store.folder))

    def _note_links(self, path: str, old: Stamp, new: Stamp) -> None:
        is_same_file = old.inode == new.inode or (path in self._protected and old == ABSENT)
        if new.is_file and new.links > 1 and is_same_file:
            self.in_place.add(path)
            return
        for stamp in (old, new):
            if stamp.is_file and stamp.links > 1:
                names = self._names_by_inode.get(stamp.inode, [])
                other = next((name for name in names if name != path), None)
                if other:
                    self.links[path] = other

    @cached_property
    def _names_by_inode(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for path, stamp in sorted([*self._mirror.listing.items(), *self._differences.items()]):
            if stamp.is_file and stamp.links > 1:
                names.setdefault(stamp.inode, []).append(path)
        return names

    def _was_watched(self, path: str) -> bool:
        """Whether `path` is known not to have existed: the nearest thing above it that did exist was looked into."""
        while path != os.path.dirname(path):
            path = os.path.dirname(path)
            stamp = self._old(path)
            if stamp != ABSENT:
                return not stamp.closed
        return False

    def _was_moved_in(self, path: str, new: Stamp) -> bool:
        """Whether a new file is older than the action, and is not one of the covered files under a new name."""
        if not new.is_file or path in self._mirror.vacated or new.inode in self._inodes_of_copied_files:
            return False
        try:
            return born(path) < self._began - _CLOCK_SLACK
        except OSError:
            return False

    @cached_property
    def _inodes_of_copied_files(self) -> set[int]:
        return {self._old(path).inode for path in self._differences if self._mirror.has_copy(path)}

    def _complete_database(self, main: str) -> None:
        """If a part of a database has changed, record all of its parts, or none."""
        sides = databases.sides_of(main)
        shared_memory = main + databases.SHARED_MEMORY
        listed = [path for path in [*sides, shared_memory] if path in self._mirror.listing or path in self._differences]
        if not listed or not self._is_or_was_database(main):
            return
        self._forget(shared_memory)
        members = [main, *(side for side in sides if side in listed)]
        for side in members[1:]:
            if not (self._old(side).size or self._new(side).size):  # readers leave empty ones behind
                self._forget(side)
        if not any(path in self.versions or path in self.outside for path in members):
            return
        try:
            for path in members:
                if path in self.outside:
                    raise NotCoveredError
                if path not in self.versions:
                    self._store_versions(path, self._old(path), self._new(path), even_if_same=True)
        except NotCoveredError:
            was_lost = main in self.lost or (self._old(main) != ABSENT and self._new(main) == ABSENT)
            for path in members:
                self._forget(path)
                self._keep_earlier_version(path)
            self.outside.add(main)
            if was_lost:
                self.lost.add(main)

    def _is_or_was_database(self, main: str) -> bool:
        if databases.is_database(main):
            return True
        copy = self._mirror.copy_of(main)
        if copy and copy.file:
            with open_plainly(str(copy.file)) as file:
                return databases.is_header(file.read(databases.HEADER_SIZE))
        return copy is not None and databases.is_header(copy.content)

    def _forget(self, path: str) -> None:
        self.versions.pop(path, None)
        self.outside.discard(path)
        self.lost.discard(path)
        self.earlier.pop(path, None)


def _free_bytes(folder: Path) -> int:
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    return shutil.disk_usage(existing).free


def name_of(path: str, root: str) -> str:
    """Relative to the root if it lies inside it, so that in a copied project undo acts on the copy."""
    return "." if path == root else path.removeprefix(os.path.join(root, ""))

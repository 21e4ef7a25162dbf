"""Decides which files an undo, a redo or a restore changes, and which it has to keep. It writes nothing."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence

from generalagent.workspace.files import databases, reasons
from generalagent.workspace.files.copying import LARGEST_IN_MEMORY, id_of, id_of_file, open_plainly
from generalagent.workspace.files.git_store import NO_CONTENT, Edit, GitStore, Ref, StoredVersion, has_content, kind_of
from generalagent.workspace.files.stamps import ABSENT, Disk, Stamp

_UNKNOWN: Ref = StoredVersion(stat.S_IFREG, "unknown")  # equal to no stored version


class MovePlan:
    """A file is changed only from a version that is in the store, so nothing is lost. Repeating it does no harm."""

    def __init__(self, store: GitStore) -> None:
        self._store = store
        self._disk = Disk()
        self._largest = store.largest_size()
        self.final: dict[str, Ref] = {}
        self.found: dict[str, Ref] = {}
        self.stamps: dict[str, Stamp] = {}  # of what was found
        self.wanted: dict[str, Ref] = {}
        self.kept: dict[str, str] = {}  # and why
        self.databases: set[str] = set()

    def make(self, edits: Sequence[Edit], keep: Mapping[str, str], is_lossy: bool, ending: Collection[int]) -> None:
        """`is_lossy` says that the turn removed something of which there is no copy.

        The processes in `ending` are about to be stopped. Raises ValueError if the store is damaged.
        """
        self.databases = self._databases_in(edits)
        self._follow(self._with_whole_databases(edits))
        for path in keep.keys() & self.found.keys():
            if self.found[path] != self.final[path]:
                self._keep(path, keep[path])
        for main in databases.in_use([main for main in self.databases if self._changes_database(main)], ending):
            self._keep(main, reasons.IN_USE)
        self._keep_databases_whole()
        if is_lossy or self._cannot_put_back(edits, keep):
            self._keep_what_was_made()
        self._check_store()

    @property
    def todo(self) -> list[str]:
        return sorted(path for path in self.wanted if self.wanted[path] != self.found[path])

    def unit_of(self, path: str) -> str:
        """The database, if `path` is one's side file; otherwise the path itself."""
        main = databases.main_of(path)
        return main if main in self.databases else path

    def is_side_file(self, path: str) -> bool:
        return self.unit_of(path) != path

    def taken(self) -> dict[str, Ref]:
        """The versions that it takes away, with the other parts of any database among them."""
        paths = set(self.todo)
        for main in filter(self._changes_database, self.databases):
            paths.update([main, *databases.sides_of(main)])
        return {path: self.found[path] for path in sorted(paths) if has_content(self.found[path])}

    def version_on_disk(self, path: str, disk: Disk) -> tuple[Ref, Stamp]:
        try:
            stamp = disk.stamp(path)
            if stamp == ABSENT or (stamp.size == 0 and self.is_side_file(path)):
                return None, stamp
            if stamp.is_folder:
                return StoredVersion(stamp.mode, NO_CONTENT), stamp
            if stat.S_ISLNK(stamp.mode):
                return StoredVersion(stamp.mode, id_of(os.fsencode(os.readlink(path)))), stamp
            if not stamp.is_file or stamp.size > self._largest:
                return _UNKNOWN, stamp
            with open_plainly(path) as file:
                return StoredVersion(stamp.mode, id_of_file(file) or ""), stamp
        except OSError:
            return _UNKNOWN, ABSENT

    def _follow(self, edits: Iterable[Edit]) -> None:
        """Take each file through its edits, as far as it is as they expect."""
        blocked = set()
        for path, expected, target in edits:
            if path not in self.found:
                self.found[path], self.stamps[path] = self.version_on_disk(path, self._disk)
                self.wanted[path] = self.found[path]
            self.final[path] = target
            is_expected = self.wanted[path] == expected or self._is_half_done(Edit(path, expected, target))
            if is_expected and path not in blocked:
                self.wanted[path] = target
            else:
                blocked.add(path)
        for path in blocked:
            is_hidden = self.found[path] is None and is_behind_a_link(path) and os.path.lexists(path)
            if self.wanted[path] != self.final[path] or is_hidden:
                self.kept[path] = reasons.CHANGED

    def _is_half_done(self, edit: Edit) -> bool:
        """Some edits remove a path before they write it, and an earlier try may have stopped in between."""
        removes_first = kind_of(edit.expected) != kind_of(edit.target) or self.is_side_file(edit.path)
        return removes_first and edit.target is not None and self.wanted[edit.path] is None

    def _keep_what_was_made(self) -> None:
        """Keep each file that may hold what the turn removed: the new ones, and data that took an old one's place."""
        missing = {version.id for path, version in self.final.items() if version and path in self.kept}
        for path in sorted(set(map(self.unit_of, self.todo))):
            found = self.found[path]
            if self.wanted[path] is None or (found and has_content(found) and self._may_hold_data(found.id, missing)):
                self._keep(path, reasons.IRREPLACEABLE)
        self._keep_databases_whole()

    def _may_hold_data(self, version: str, missing: Collection[str]) -> bool:
        """Whether it is one of the missing versions, or anything but a small text."""
        with self._store.open(version) as file:
            start = file.read(LARGEST_IN_MEMORY + 1)
        return version in missing or len(start) > LARGEST_IN_MEMORY or b"\0" in start

    def _check_store(self) -> None:
        """Both what is written and what is taken away have to be whole there, before anything is touched."""
        versions = [*(self.wanted[path] for path in self.todo), *self.taken().values()]
        for name in {version.id for version in versions if version and has_content(version)}:
            self._store.open(name).close()

    def _keep(self, path: str, why: str) -> None:
        self.wanted[path] = self.found[path]
        self.kept[path] = why

    def _cannot_put_back(self, edits: Sequence[Edit], chosen: Collection[str]) -> bool:
        """Whether a file that the turn removed has to stay away, though the user did not choose that."""
        expected = {edit.path: edit.expected for edit in reversed(edits)}
        unchosen = [path for path in self.kept if path not in chosen]
        return any(expected.get(path) is None and has_content(self.final[path]) for path in unchosen)

    def _databases_in(self, edits: Sequence[Edit]) -> set[str]:
        edited = {edit.path for edit in edits}
        found = set(filter(databases.is_database, {databases.main_of(path) for path in edited}))
        for path, expected, target in edits:
            has_sides = any(side in edited or os.path.lexists(side) for side in databases.sides_of(path))
            if has_sides and path not in found and (self._is_database(expected) or self._is_database(target)):
                found.add(path)
        return found

    def _is_database(self, version: Ref) -> bool:
        if version is None or not stat.S_ISREG(version.mode):
            return False
        with self._store.open(version.id) as file:
            return databases.is_header(file.read(databases.HEADER_SIZE))

    def _with_whole_databases(self, edits: Sequence[Edit]) -> list[Edit]:
        """An empty side file counts as none. A part that no edit names has to be absent."""
        whole = []
        for edit in edits:
            if not self.is_side_file(edit.path):
                whole.append(edit)
            elif not edit.path.endswith(databases.SHARED_MEMORY):
                whole.append(Edit(edit.path, _unless_empty(edit.expected), _unless_empty(edit.target)))
        edited = {edit.path for edit in whole}
        for main in self.databases:
            members = {main, *databases.sides_of(main)}
            if members & edited:
                whole += [Edit(path, None, None) for path in members - edited]
        self.databases &= {edit.path for edit in whole}
        return whole

    def _changes_database(self, main: str) -> bool:
        return any(self.wanted[path] != self.found[path] for path in [main, *databases.sides_of(main)])

    def _keep_databases_whole(self) -> None:
        for main in self.databases:
            members = [main, *databases.sides_of(main)]
            whys = [self.kept.pop(path) for path in members if path in self.kept]
            if whys:
                for path in members:
                    self.wanted[path] = self.found[path]
                self.kept[main] = whys[0]


def is_behind_a_link(path: str) -> bool:
    """Whether a folder on the way has become a link to somewhere else."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) != folder


def _unless_empty(version: Ref) -> Ref:
    return None if version is None or version.id == NO_CONTENT else version

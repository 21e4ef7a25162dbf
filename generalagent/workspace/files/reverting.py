"""Carries out a plan, in an order in which a failure loses nothing."""

import os
import stat
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from generalagent.common.rewriting import replace_file
from generalagent.workspace.files import databases, reasons, writing
from generalagent.workspace.files.git_store import GitStore, Ref, StoredVersion, has_content, is_folder, kind_of
from generalagent.workspace.files.planning import MovePlan, is_behind_a_link
from generalagent.workspace.files.stamps import Disk


class WriteError(Exception):
    """A file could not be written, for a cause that may pass."""


class ChangedError(Exception):
    """A file is no longer as the plan found it."""


class Reversal:
    """It writes before it removes, so that what a turn made stays if what it removed cannot come back."""

    def __init__(self, plan: MovePlan, store: GitStore, in_place: Collection[str], links: Mapping[str, str]) -> None:
        self._plan = plan
        self._store = store
        self._in_place = set(in_place)
        self._links = links
        self._created: list[Path] = []  # not flushed yet
        self._rewritten: dict[int, Ref] = {}  # in place, by inode
        self._refused: dict[str, str] = {}  # what could not be done after all, and why

    def carry_out(self) -> list[str]:
        """Gives the files that were changed. Folders are not among them."""
        plan = self._plan
        todo = plan.todo
        self._set_folder_modes({path: plan.found[path] for path in todo}, adding=stat.S_IRWXU)
        try:
            self._change_all(sorted(set(map(plan.unit_of, todo))))
        finally:
            self._set_folder_modes({path: plan.found[path] for path in reversed(todo)})
        self._set_folder_modes({path: plan.wanted[path] for path in reversed(todo)})
        return [path for path in todo if self._is_file(path) and plan.unit_of(path) not in self._refused]

    @property
    def kept(self) -> dict[str, str]:
        """The files that are not as they were meant to be, and why."""
        return {path: why for path, why in (self._plan.kept | self._refused).items() if self._is_file(path)}

    def _is_file(self, path: str) -> bool:
        versions = (self._plan.found[path], self._plan.final[path])
        return any(map(has_content, versions)) or not any(map(is_folder, versions))

    def _change_all(self, paths: list[str]) -> None:
        """`paths` are sorted, so backwards a folder's files come before the folder."""
        plan = self._plan
        in_the_way = self._in_the_way(paths)
        for path in sorted(in_the_way, reverse=True):
            self._attempt(self._remove if plan.wanted[path] else self._change, path)
        for path in paths:
            if plan.wanted[path] and path not in self._refused:
                self._attempt(self._change, path)
        writing.flush(self._created)
        has_failed_to_put_back = any(has_content(plan.wanted[path]) and not plan.found[path] for path in self._refused)
        for path in reversed(paths):
            if plan.wanted[path] or path in in_the_way:
                continue
            if has_failed_to_put_back:
                self._refused[path] = reasons.IRREPLACEABLE
            else:
                self._attempt(self._change, path)

    def _in_the_way(self, paths: list[str]) -> set[str]:
        """What has to go before anything is written: it has the place of something else, if case is ignored."""
        plan = self._plan
        replaced = [path for path in paths if kind_of(plan.found[path]) != kind_of(plan.wanted[path])]
        places = {path.casefold() for path in replaced if plan.wanted[path] and os.path.lexists(path)}
        if not places:
            return set()

        def is_in_a_place(path: str) -> bool:
            return any(str(each).casefold() in places for each in (path, *Path(path).parents))

        return {path for path in replaced if plan.found[path] and is_in_a_place(path)}

    def _attempt(self, step: Callable[[str], None], path: str) -> None:
        try:
            if is_behind_a_link(path):
                raise NotADirectoryError
            step(path)
        except ChangedError:
            self._refused[path] = reasons.CHANGED
        except PermissionError:
            self._refused[path] = reasons.NOT_ALLOWED
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            self._refused[path] = reasons.IN_THE_WAY
        except OSError as error:
            if step == self._change and self._plan.wanted[path]:
                raise WriteError(f"Cannot write {path}: {error.strerror}.") from error
            self._refused[path] = reasons.IN_THE_WAY  # such as a folder that has other files by now

    def _change(self, path: str) -> None:
        if path in self._plan.databases:
            self._change_database(path)
        else:
            self._change_file(path)

    def _change_database(self, main: str) -> None:
        """All that can fail comes before the main file changes, and that file never meets another state's log."""
        plan = self._plan
        sides = databases.sides_of(main)
        for side in sides:
            self._check_is_as_found(side)
        outdated = [side for side in sides if not plan.wanted[side] or plan.wanted[side] != plan.found[side]]
        with ExitStack() as stack:
            drafts = {}
            for side in outdated:
                version = plan.wanted[side]
                if version:
                    drafts[side] = stack.enter_context(writing.draft_beside(side))
                    self._create(drafts[side], version)
            writing.flush(list(drafts.values()))
            with writing.removing([*outdated, main + databases.SHARED_MEMORY]):
                if plan.wanted[main] == plan.found[main]:
                    self._check_is_as_found(main)
                else:
                    self._change_file(main)
            for side, draft in drafts.items():
                draft.replace(side)

    def _change_file(self, path: str) -> None:
        wanted = self._plan.wanted[path]
        if wanted is None:
            self._remove(path)
        elif is_folder(wanted):
            os.makedirs(path, stat.S_IMODE(wanted.mode) | stat.S_IRWXU, exist_ok=True)
        elif kind_of(wanted) == kind_of(self._plan.found[path]):
            self._replace(path, wanted)
        else:
            self._put_back(path, wanted)

    def _remove(self, path: str) -> None:
        if is_folder(self._plan.found[path]):
            if not os.path.islink(path):
                writing.remove_folder(path)
            return
        self._check_is_as_found(path)
        Path(path).unlink(missing_ok=True)

    def _put_back(self, path: str, wanted: StoredVersion) -> None:
        if os.path.lexists(path):
            raise FileExistsError
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._swap_in(path, wanted)

    def _replace(self, path: str, wanted: StoredVersion) -> None:
        self._check_is_as_found(path)
        mode, version = wanted
        if stat.S_ISLNK(mode):
            self._swap_in(path, wanted)
        elif self._is_written_in_place(path):
            with self._store.open(version) as source:
                writing.write_in_place(path, source.read(), stat.S_IMODE(mode))
            self._rewritten[self._plan.stamps[path].inode] = wanted
        elif self._twin_of(path):
            self._swap_in(path, wanted)
        else:
            with self._store.open(version) as source:
                replace_file(Path(path), source, stat.S_IMODE(mode))

    def _is_written_in_place(self, path: str) -> bool:
        """That is how its other hard links are reached, and all that a read-only folder allows."""
        if self._plan.stamps[path].links > 1:
            return path in self._in_place
        return not os.access(os.path.dirname(path), os.W_OK)

    def _swap_in(self, path: str, wanted: StoredVersion) -> None:
        twin = self._twin_of(path)
        with writing.draft_beside(path) as draft:
            if twin:
                os.link(twin, draft)
            else:
                self._create(draft, wanted)
            draft.replace(path)
        if stat.S_ISREG(wanted.mode):
            self._created.append(Path(path))

    def _create(self, path: Path, version: StoredVersion) -> None:
        mode, name = version
        with self._store.open(name) as source:
            writing.create(path, source, mode)

    def _twin_of(self, path: str) -> str | None:
        """The file that it was a hard link of, if that has the wanted content and is to keep it."""
        plan = self._plan
        other = self._links.get(path)
        wanted = plan.wanted[path]
        if other is None or plan.wanted.get(other, wanted) != wanted:
            return None
        version, _ = plan.version_on_disk(other, Disk())
        return other if version == wanted else None

    def _check_is_as_found(self, path: str) -> None:
        """The user may have saved it since the plan was made. A write to another of its links is no such change."""
        plan = self._plan
        disk = Disk()
        if disk.stamp(path) == plan.stamps[path]:
            return
        version, stamp = plan.version_on_disk(path, disk)
        is_our_write = version is not None and version == self._rewritten.get(stamp.inode)
        if version not in (plan.found[path], plan.wanted[path]) and not is_our_write:
            raise ChangedError

    def _set_folder_modes(self, versions: Mapping[str, Ref], adding: int = 0) -> None:
        for path, version in versions.items():
            if version and is_folder(version):
                with suppress(OSError):
                    if Disk().stamp(path).is_folder:
                        os.chmod(path, stat.S_IMODE(version.mode) | adding)

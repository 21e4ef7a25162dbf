"""Carries out a plan: writes and removes the project's files."""

import os
import shutil
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from generalagent.common.rewriting import overwrite, replace_file
from generalagent.workspace.files import databases
from generalagent.workspace.files.git_store import GitStore, Ref, has_content, is_folder
from generalagent.workspace.files.planning import CHANGED, IRREPLACEABLE, Plan, is_behind_a_link
from generalagent.workspace.files.stamps import ABSENT, Disk

IN_THE_WAY = "something else is in the way"
NOT_ALLOWED = "they may not be written"


class WriteError(Exception):
    """A file could not be written, for a cause that may pass."""


class Reversal:
    """It writes before it removes, so that what a turn made stays if what it removed cannot come back."""

    def __init__(self, plan: Plan, store: GitStore, in_place: Collection[str], links: Mapping[str, str]) -> None:
        self._plan = plan
        self._store = store
        self._in_place = set(in_place)
        self._links = links
        self._has_failed_to_put_back = False
        self._refused: dict[str, str] = {}  # what could not be done after all, and why

    def carry_out(self) -> list[str]:
        """Gives the files that were changed. Folders are not among them."""
        plan = self._plan
        todo = plan.todo
        folders = [path for path in todo if is_folder(plan.found[path]) and not is_behind_a_link(path)]
        for path in folders:
            with suppress(OSError):
                os.chmod(path, stat.S_IMODE(plan.stamps[path].mode) | stat.S_IRWXU)
        first = self._in_the_way(todo)
        self._clear_leftovers_of_databases(todo)
        for path in sorted(first, reverse=True):  # a folder's files go before the folder
            self._remove(path)
        for path in todo:
            if plan.wanted[path] and path not in self._refused:
                self._try_writing(path)
        for path in reversed(plan.removals()):
            if path not in first:
                self._remove_unless_needed(path)
        for path in reversed(todo):
            self._set_folder_mode(path)
        kept = self.kept
        return [path for path in todo if self._is_file(path) and path not in kept]

    @property
    def kept(self) -> dict[str, str]:
        """The files that are not as they were meant to be, and why."""
        return {path: why for path, why in (self._plan.kept | self._refused).items() if self._is_file(path)}

    def rescue(self, paths: Mapping[str, Path]) -> None:
        """Copy files that are about to be removed to the given places."""
        for path, target in paths.items():
            version = self._plan.found[path]
            assert version
            target.parent.mkdir(parents=True, exist_ok=True)
            with self._store.open(version[1]) as source:
                if stat.S_ISLNK(version[0]):
                    target.symlink_to(os.fsdecode(source.read()))
                    continue
                with target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                    copy.flush()
                    os.fsync(copy.fileno())
            target.chmod(stat.S_IMODE(version[0]) & 0o777 | 0o600)

    def _is_file(self, path: str) -> bool:
        versions = (self._plan.found[path], self._plan.final[path])
        return any(map(has_content, versions)) or not any(map(is_folder, versions))

    def _in_the_way(self, todo: list[str]) -> set[str]:
        """What has to go before anything is written: it has the place of something else, if case is ignored."""
        plan = self._plan
        replaced = [path for path in todo if _kind(plan.found[path]) != _kind(plan.wanted[path])]
        places = {path.casefold() for path in replaced if plan.wanted[path] and os.path.lexists(path)}

        def has_a_place(path: str) -> bool:
            return any(str(each).casefold() in places for each in (path, *Path(path).parents)) if places else False

        return {path for path in replaced if plan.found[path] and (plan.is_side_file(path) or has_a_place(path))}

    def _clear_leftovers_of_databases(self, todo: list[str]) -> None:
        plan = self._plan
        for main in plan.databases.intersection(map(databases.main_of, todo)):
            empty = [side for side in databases.sides_of(main) if plan.found[side] is None]
            for path in [main + databases.SHARED_MEMORY, *empty]:
                if not is_behind_a_link(path):
                    with suppress(OSError):
                        os.unlink(path)

    def _remove_unless_needed(self, path: str) -> None:
        if self._has_failed_to_put_back:
            self._refused[path] = IRREPLACEABLE
        else:
            self._remove(path)

    def _remove(self, path: str) -> None:
        try:
            if not self._is_as_found(path):
                self._refused[path] = CHANGED
            elif is_folder(self._plan.found[path]):
                os.rmdir(path)
            else:
                os.unlink(path)
        except PermissionError:
            self._refused[path] = NOT_ALLOWED
        except OSError:  # such as a folder that has other files by now
            self._refused[path] = IN_THE_WAY

    def _is_as_found(self, path: str) -> bool:
        """The user may have saved it since the plan was made. A write to another of its links is no such change."""
        plan = self._plan
        disk = Disk()
        if is_folder(plan.found[path]):
            return disk.stamp(path).is_folder
        if disk.stamp(path) == plan.stamps[path]:
            return True
        return plan.version_on_disk(path, disk)[0] in (plan.found[path], plan.wanted[path])

    def _try_writing(self, path: str) -> None:
        plan = self._plan
        try:
            self._write(path)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            self._refused[path] = IN_THE_WAY
        except PermissionError:
            self._refused[path] = NOT_ALLOWED
        except OSError as error:
            raise WriteError(f"Cannot write {path}: {error.strerror}.") from error
        if path in self._refused and plan.found[path] is None and has_content(plan.wanted[path]):
            self._has_failed_to_put_back = True

    def _write(self, path: str) -> None:
        plan = self._plan
        wanted = plan.wanted[path]
        assert wanted
        mode, version = wanted
        if is_behind_a_link(path):
            raise NotADirectoryError
        if stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
            return
        is_new = _kind(plan.found[path]) != _kind(wanted)
        if is_new and os.path.lexists(path):
            raise FileExistsError
        if not is_new and not self._is_as_found(path):
            self._refused[path] = CHANGED
            return
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with self._store.open(version) as source:
            if stat.S_ISLNK(mode):
                Path(path).unlink(missing_ok=True)
                os.symlink(source.read(), path)
            elif not is_new and path in self._in_place and plan.stamps[path].links > 1:
                _write_in_place(path, source.read(), stat.S_IMODE(mode))
            elif not self._link(path, wanted):
                replace_file(Path(path), source, stat.S_IMODE(mode))

    def _link(self, path: str, wanted: Ref) -> bool:
        """Make it a hard link again, if the file that it was linked to has the same content."""
        other = self._links.get(path)
        if other is None:
            return False
        version, stamp = self._plan.version_on_disk(other, Disk())
        if version != wanted or stamp == ABSENT or self._plan.wanted.get(other, wanted) != wanted:
            return False
        draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
        os.link(other, draft)
        os.replace(draft, path)
        Path(draft).unlink(missing_ok=True)  # it stays if both were the same file already
        return True

    def _set_folder_mode(self, path: str) -> None:
        """Last of all, since a folder may be read-only."""
        plan = self._plan
        version = plan.wanted[path] if is_folder(plan.wanted[path]) else plan.found[path]
        if version and is_folder(version):
            with suppress(OSError):
                if Disk().stamp(path).is_folder:
                    os.chmod(path, stat.S_IMODE(version[0]))


def _write_in_place(path: str, content: bytes, mode: int) -> None:
    old_mode = stat.S_IMODE(os.lstat(path).st_mode)
    if not old_mode & stat.S_IWUSR:
        os.chmod(path, old_mode | stat.S_IWUSR)
    try:
        overwrite(Path(path), content)
    except OSError:
        mode = old_mode
        raise
    finally:
        if stat.S_IMODE(os.lstat(path).st_mode) != mode:
            os.chmod(path, mode)


def _kind(version: Ref) -> int:
    return stat.S_IFMT(version[0]) if version else 0

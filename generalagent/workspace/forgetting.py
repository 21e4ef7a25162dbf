"""Deletes a workspace, without needing to be able to read it."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from generalagent.common.fileio import cause
from generalagent.errors import WorkspaceError
from generalagent.settings import copies_folder
from generalagent.workspace import database, registry
from generalagent.workspace.files import slots
from generalagent.workspace.lock import Lock


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keep agents out of a workspace. Refuses one that is in use, or that is reached through a link."""
    for path in (directory, directory / database.FOLDER):
        if path.is_symlink():
            raise WorkspaceError(f"{path} is a symbolic link to {os.path.realpath(path)}, so nothing was deleted.")
    lock = directory / database.FOLDER / "lock"
    with ExitStack() as held:
        try:
            if not os.path.lexists(lock) or stat.S_ISREG(lock.lstat().st_mode):  # otherwise no agent can open it
                held.callback(_take_lock(directory).release)
            yield
        except OSError as error:
            raise WorkspaceError(f"Cannot delete {error.filename or directory}: {cause(error)}.") from error


def _take_lock(directory: Path) -> Lock:
    try:
        return Lock(directory / database.FOLDER)
    except WorkspaceError:
        raise WorkspaceError(
            f"The workspace in {directory} is in use, so nothing was deleted. Close it first."
        ) from None


def forget(directory: Path) -> None:
    """Delete a `locked` workspace, its entry in the list, and undo's copies of its project."""
    projects = [entry.folder for entry in registry.known() if entry.directory == directory]
    projects += filter(None, [registry.recorded_project(directory)])
    folder = directory / database.FOLDER
    for path in sorted(folder.iterdir(), key=lambda path: path.name == "lock"):  # while it is there, no agent gets in
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()
    folder.rmdir()
    with suppress(OSError):  # the entry of a workspace that is gone is never shown
        registry.unlist(directory)
    with suppress(OSError):  # it holds other things
        directory.rmdir()
    for project in set(projects):
        slots.forget_copies(copies_folder(), project)
    slots.trim(copies_folder(), limit=sys.maxsize)  # copies that are filed under a name that the project had before

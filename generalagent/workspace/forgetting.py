"""Deletes a workspace, without needing to be able to read it."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from generalagent.common.fileio import cause
from generalagent.errors import WorkspaceError
from generalagent.settings import copies_folder
from generalagent.workspace import database, registry
from generalagent.workspace.files import slots


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keep agents out of a workspace. Refuses one that is in use, or that is reached through a link."""
    for path in (directory, directory / database.FOLDER):
        if path.is_symlink():
            raise WorkspaceError(f"{path} is a symbolic link to {os.path.realpath(path)}, so nothing was deleted.")
    lock = directory / database.FOLDER / "lock"
    try:
        if os.path.lexists(lock) and not stat.S_ISREG(lock.lstat().st_mode):  # no agent can open such a workspace
            yield
            return
        with open(os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
    except BlockingIOError:
        raise WorkspaceError(
            f"The workspace in {directory} is in use, so nothing was deleted. Close it first."
        ) from None
    except OSError as error:
        raise WorkspaceError(f"Cannot delete {error.filename or directory}: {cause(error)}.") from error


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

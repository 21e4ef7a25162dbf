"""Copies a workspace into an independent one."""

import os
import shutil
from pathlib import Path

from generalagent.errors import WorkspaceError
from generalagent.workspace import home
from generalagent.workspace.database import FOLDER, Database
from generalagent.workspace.records import Records
from generalagent.workspace.workspace import Workspace

# The index is a cache, but may hold pages that were fetched.
_COPIED = ("blobs", "history.git", "git", "images", "index.db")


def fork(workspace: Workspace, directory: Path) -> None:
    """If it fails, nothing of the copy is left."""
    if os.path.lexists(directory / FOLDER):
        raise WorkspaceError(f"{directory} holds a workspace already. Fork into another folder.")
    copy = Database(directory)
    try:
        with copy.explaining():
            _copy_files(workspace, directory / FOLDER)
            workspace.database.connection.backup(copy.connection)
        records = Records(copy)
        with copy.transaction(synced=True):
            if workspace.directory is None:  # its records were signed with a passing key
                records.adopt_all()
            if workspace.home:
                home.store(copy, records, workspace.home, jobs=None)  # those run on in the original
    except BaseException:
        shutil.rmtree(directory / FOLDER, ignore_errors=True)
        raise
    finally:
        copy.close()


def _copy_files(workspace: Workspace, target: Path) -> None:
    for name in _COPIED:
        source = workspace.folder(name)
        if source.is_dir():
            shutil.copytree(source, target / name, symlinks=True)
        elif source.exists():
            shutil.copy(source, target)

"""The user's list of workspaces, and the project that each belongs to.

A workspace in the store keeps its entry inside itself, so the two cannot be parted. Other entries are in `known/`.
"""

import fcntl
import hashlib
import json
import os
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from generalagent.common.fileio import write_atomically
from generalagent.errors import WorkspaceError
from generalagent.settings import data_folder
from generalagent.workspace import database, places
from generalagent.workspace.files.identity import identity_of
from generalagent.workspace.log import Log
from generalagent.workspace.records import Records

_MOST_MISSING = 100  # entries kept of workspaces that are not there: their project may have moved, or be unmounted


@dataclass(frozen=True)
class Known:
    """A workspace on the user's list."""

    directory: Path
    folder: Path  # where it was begun
    chat: bool
    used: float
    identity: str | None = None  # of `folder`

    @property
    def when(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.used))

    def first_message(self) -> str:
        return first_message(self.directory)


def remember(directory: Path, folder: Path, chat: bool, used: bool = True) -> bool:
    """List a workspace, and say whether it can be found again.

    A one-shot leaves a chat a chat, and one that is not `used` yet never comes first in its folder.
    """
    is_in_store = places.is_in_store(directory)
    path = _own_entry(directory) if is_in_store else _listed_entry(directory)
    before = _read(path) or _read(_listed_entry(directory))
    identity = identity_of(folder)
    if before and before.folder == folder != Path.cwd():  # it may have moved, and another folder may have its name
        identity = before.identity or identity
    when = time.time()
    if not used:
        others = [entry for entry in begun_in(folder) if entry.directory != directory]
        chats = [entry for entry in others if entry.chat]
        when = max((entry.used for entry in chats or others), default=when) - 0.001
    row = [str(directory), str(folder), chat or bool(before and before.chat), when, identity]
    try:
        write_atomically(path, json.dumps(row).encode(), 0o600)
    except OSError:
        return is_in_store
    if not (before or is_in_store):
        _drop_old_missing()
    return True


def unlist(directory: Path) -> None:
    """Drop the entries of a workspace that has been deleted, also those from before its project moved."""
    for path, entry in _listed().items():
        moved = (_seen_from(project, entry).directory for project in (directory, *directory.parents))
        if entry.directory == directory or directory in moved:
            path.unlink(missing_ok=True)


def known(project: Path | None = None) -> list[Known]:
    """Latest first, as seen from `project` or the current folder: those from before it moved have its new path."""
    project = project or Path.cwd()
    found = {}
    for directory in filter(database.exists, project.glob(f"{places.IN_PROJECT}*")):  # a copy brings them along
        found[directory] = Known(directory, project, True, _last_written(directory))
    for listed in sorted(_listed().values(), key=lambda entry: entry.used):
        entry = _seen_from(project, listed)
        if database.exists(entry.directory):
            found[entry.directory] = entry
    for directory in filter(database.exists, places.store().glob("*")):
        entry = _read(_own_entry(directory)) or found.get(directory) or _recovered(directory)
        found[directory] = replace(_seen_from(project, entry), directory=directory)
    return sorted(found.values(), key=lambda entry: entry.used, reverse=True)


def begun_in(project: Path) -> list[Known]:
    """Latest first. A folder made again in the same place counts as the same, unless the old one is beside it."""
    entries = [entry for entry in known(project) if entry.folder == project]
    others = {entry.identity for entry in entries} - {identity_of(project), None}
    if others:
        others &= {identity_of(sibling) for sibling in project.parent.glob("*/")}
    return [entry for entry in entries if entry.identity not in others or _lies_in(project, entry.directory)]


def existing(directory: Path) -> Path:
    if not database.exists(directory):
        raise WorkspaceError(f"There is no workspace in {directory}. `generalagent workspaces` lists yours.")
    return directory


def in_store(name: str) -> Path | None:
    """The workspace in the store that has this name, if there is one."""
    directory = places.store() / name
    return directory if places.is_in_store(directory) and database.exists(directory) else None


def is_in_use(directory: Path) -> bool:
    """Whether a process is writing to a workspace. Asking takes its lock for a moment, so first try to open it."""
    try:
        with open(directory / database.FOLDER / "lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def latest_here() -> Path:
    for entry in begun_in(Path.cwd()):
        return entry.directory
    raise WorkspaceError(f"No workspace was begun in {Path.cwd()}. `generalagent workspaces` lists the others.")


def chat_here() -> Path:
    """This folder's latest chat, or the place for its first."""
    for entry in begun_in(Path.cwd()):
        if entry.chat:
            return entry.directory
    return places.for_first_chat(Path.cwd())


def first_message(directory: Path) -> str:
    try:
        with closing(_open_to_read(directory)) as store:
            first = Log(store).first_message()
    except (WorkspaceError, OSError):
        return "(cannot be read)"
    return first.content if first else ""


def recorded_project(directory: Path) -> Path | None:
    """Where a workspace itself says that it was begun, whoever signed that."""
    try:
        with closing(_open_to_read(directory)) as store, store.reading():
            record = Records(store).stored(store.get("root"))
            return Path(os.path.normpath(directory / json.loads(record.body)["root"])) if record else None
    except (WorkspaceError, OSError):
        return None


def _open_to_read(directory: Path) -> database.Database:
    database.refuse_links(directory / database.FOLDER, deep=False)
    return database.Database(directory, read_only=True)


def _recovered(directory: Path) -> Known:
    """Stands in for the lost entry of a workspace in the store."""
    folder = recorded_project(directory) or directory
    return Known(directory, folder, not places.is_one_shot(directory), _last_written(directory))


def _seen_from(project: Path, entry: Known) -> Known:
    """The entry with its paths brought up to date, if `project` is its folder under a new name."""
    if entry.identity is None or entry.folder == project:
        return entry
    if identity_of(project) != entry.identity:
        return entry
    if identity_of(entry.folder) == entry.identity:  # still there, so `project` is a snapshot or a second mount
        return entry
    if _lies_in(entry.folder, entry.directory):
        return replace(entry, directory=project / entry.directory.relative_to(entry.folder), folder=project)
    return replace(entry, folder=project)


def _lies_in(project: Path, directory: Path) -> bool:
    return directory.is_relative_to(project) and not places.is_in_store(directory)


def _last_written(directory: Path) -> float:
    try:
        return (directory / database.FOLDER / database.FILE).stat().st_mtime
    except OSError:
        return 0


def _drop_old_missing() -> None:
    missing = {path: entry.used for path, entry in _listed().items() if not database.exists(entry.directory)}
    for path in sorted(missing, key=missing.__getitem__)[:-_MOST_MISSING]:
        with suppress(OSError):
            path.unlink()


def _own_entry(directory: Path) -> Path:
    return directory / database.FOLDER / "entry.json"


def _listed_entry(directory: Path) -> Path:
    return data_folder() / "known" / hashlib.sha256(os.fsencode(directory)).hexdigest()[:24]


def _listed() -> dict[Path, Known]:
    entries = {path: _read(path) for path in (data_folder() / "known").glob("[!.]*")}
    return {path: entry for path, entry in entries.items() if entry}


def _read(path: Path) -> Known | None:
    try:
        row = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    match row:
        case [str(directory), str(folder), bool(chat), float(used), str(identity)]:
            return Known(Path(directory), Path(folder), chat, used, identity)
        case [str(directory), str(folder), bool(chat), float(used), *_]:
            return Known(Path(directory), Path(folder), chat, used)
    return None

"""The user's list of workspaces, for `workspaces`, `--continue` and `--resume`."""

import hashlib
import json
import os
import secrets
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from generalagent.errors import WorkspaceError
from generalagent.files import write_atomically
from generalagent.settings import data_folder
from generalagent.workspace import database
from generalagent.workspace.log import Log

DEFAULT = "general_agent_data"


@dataclass(frozen=True)
class Known:
    directory: Path
    folder: Path  # where it was begun
    chat: bool
    used: float

    @property
    def when(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.used))

    def first_message(self) -> str:
        try:
            with closing(database.Database(self.directory, read_only=True)) as store:
                first = Log(store).first_message()
        except WorkspaceError:
            return "(cannot be read)"
        return first.content if first else ""


def remember(directory: Path, folder: Path, chat: bool, used: bool = True) -> None:
    """List a workspace. A one-shot leaves a chat a chat, and a fork that is not `used` yet never comes first."""
    path = data_folder() / "known" / hashlib.sha256(os.fsencode(directory)).hexdigest()[:24]
    with suppress(OSError):  # the workspace works without being listed
        chat = chat or bool((before := _read(path)) and before.chat)
        when = (
            time.time()
            if used
            else max((entry.used for entry in known() if entry.directory != directory), default=1) - 0.001
        )
        write_atomically(path, json.dumps([str(directory), str(folder), chat, when]).encode(), 0o600)


def known() -> list[Known]:
    """Latest first. Those in the current folder's default places count too, as a copied project brings them along."""
    found = {}
    for directory in filter(database.exists, Path.cwd().glob(f"{DEFAULT}*")):
        used = (directory / database.FOLDER / database.FILE).stat().st_mtime
        found[directory] = Known(directory, Path.cwd(), True, used)
    for entry in filter(None, map(_read, (data_folder() / "known").glob("[!.]*"))):
        if database.exists(entry.directory):
            found[entry.directory] = entry
    return sorted(found.values(), key=lambda entry: entry.used, reverse=True)


def existing(directory: Path) -> Path:
    if not database.exists(directory):
        raise WorkspaceError(f"There is no workspace in {directory}. `generalagent workspaces` lists yours.")
    return directory


def latest_here() -> Path:
    for entry in known():
        if entry.folder == Path.cwd():
            return entry.directory
    raise WorkspaceError(f"No workspace was begun in {Path.cwd()}. `generalagent workspaces` lists the others.")


def chat_here() -> Path:
    """This folder's latest chat, or the place for its first."""
    chats = (entry.directory for entry in known() if entry.chat and entry.folder == Path.cwd())
    return next(chats, Path.cwd() / DEFAULT)


def fresh_beside(directory: Path) -> Path:
    """`directory` itself if it holds no workspace, else the first free name after it."""
    stem = directory / DEFAULT if directory == Path.cwd() else directory
    if not os.path.lexists(directory / database.FOLDER):
        return directory
    base, dash, number = stem.name.rpartition("-")
    name = base if dash and number.isdigit() and database.exists(stem.with_name(base or "-")) else stem.name
    return next(path for n in range(2, 10**9) if not os.path.lexists(path := stem.with_name(f"{name}-{n}")))


def fresh_for_one_shot() -> Path:
    return data_folder() / "workspaces" / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def _read(path: Path) -> Known | None:
    try:
        directory, folder, chat, used = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return Known(Path(directory), Path(folder), chat, used)

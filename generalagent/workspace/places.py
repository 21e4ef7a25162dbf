"""Names the folders of new workspaces."""

import hashlib
import itertools
import os
import re
import secrets
import time
from pathlib import Path

from generalagent.settings import data_folder
from generalagent.workspace import database
from generalagent.workspace.files.identity import identity_of

IN_PROJECT = "general_agent_data"  # a workspace of this name in a project is that project's chat
_ONE_SHOT = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")


def store() -> Path:
    """The folder of the workspaces that were given no place of their own."""
    return (data_folder() / "workspaces").resolve()


def is_in_store(directory: Path) -> bool:
    return directory.parent == store()


def is_one_shot(directory: Path) -> bool:
    return is_in_store(directory) and _ONE_SHOT.fullmatch(directory.name) is not None


def for_one_shot() -> Path:
    return store() / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def for_first_chat(project: Path) -> Path:
    """Always the same for one folder, so that of two chats started at once, neither can hide the other."""
    digest = hashlib.sha256(os.fsencode(f"{project}\0{identity_of(project)}")).hexdigest()
    return _named_after(project, digest[:8])


def for_another_chat(project: Path, beside: Path | None = None) -> Path:
    """In the store, or `beside` a workspace whose place the user chose."""
    if beside and not is_in_store(beside):
        return fresh_beside(beside)
    return _named_after(project, secrets.token_hex(4))


def fresh_beside(directory: Path) -> Path:
    """`directory` itself if it holds no workspace, else the first free name after it."""
    if not os.path.lexists(directory / database.FOLDER):
        return directory
    stem = directory / IN_PROJECT if directory == Path.cwd() else directory
    base, dash, number = stem.name.rpartition("-")
    is_numbered = dash and number.isdigit() and database.exists(stem.with_name(base or "-"))
    name = base if is_numbered else stem.name
    candidates = (stem.with_name(f"{name}-{count}") for count in itertools.count(2))
    return next(path for path in candidates if not os.path.lexists(path))


def pictures_of(directory: Path) -> Path:
    """Where copies of a workspace's pictures go, under names that a viewer knows. They are deleted with it."""
    return directory / database.FOLDER / "pictures"


def _named_after(project: Path, suffix: str) -> Path:
    """The name needs no quoting in a shell."""
    words = re.sub(r"\W+", "-", project.name)[:15].strip("-")
    return store() / f"{words or 'chat'}-{suffix}"

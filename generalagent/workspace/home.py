"""Where a conversation began, and with which Python: how that is recorded, and found again after a rename."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.workspace.database import Database
from generalagent.workspace.files.identity import identity_of
from generalagent.workspace.records import Records

_CHOICES = ("python", "sandbox", "jobs")  # what the record holds besides the place. No undo takes these back
GONE = "The project's folder {folder} is gone, so nothing was changed. If it was moved, try again from inside it."


def describe(home: Path, directory: Path | None) -> dict[str, Any]:
    """Relative if the workspace is inside it, so that a copied or moved project never acts on the original."""
    if directory and directory.is_relative_to(home):
        return {"root": os.path.relpath(home, directory)}
    return {"root": str(home), "identity": identity_of(home)}


def store(database: Database, records: Records, home: Path, **choices: object) -> None:
    """The `choices` replace those of the same name in the present record, and the others stay."""
    present = records.get("root", database.get("root")) or {"python": None}
    kept = {key: value for key, value in present.items() if key in _CHOICES}
    with database.transaction():
        database.put("root", records.add("root", {**describe(home, database.directory), **kept, **choices}))


def describes(record: dict[str, Any], home: Path, directory: Path | None) -> bool:
    place = {key: value for key, value in record.items() if key not in _CHOICES}
    return place == describe(home, directory)


def python_to_store(python: dict[str, Any], home: Path) -> dict[str, Any]:
    """A program inside the project is named from there, so that it follows a move or a copy."""
    program, *arguments = python["command"]
    if Path(program).is_relative_to(home):
        program = os.path.relpath(program, home)
    return {**python, "command": [program, *arguments]}


def python_of(record: dict[str, Any], home: Path) -> dict[str, Any] | None:
    """None if there is none yet, and empty for a conversation that began in format 1."""
    python: dict[str, Any] | None = record.get("python", {})
    if not python:
        return python
    program, *arguments = python["command"]
    return {**python, "command": [str(home / program), *arguments]}


def locate(record: dict[str, Any], directory: Path | None, start: Path) -> Path:
    """Where it is now; where it was, if it cannot be found. `start` is the folder in which the agent was started."""
    home = Path(os.path.realpath(os.path.normpath((directory or Path()) / record["root"])))
    identity = record.get("identity")
    if identity is None or identity_of(home) == identity:
        return home
    candidates = [start, *start.parents]
    with suppress(OSError):  # the process's own folder goes along when it is renamed
        candidates += [Path.cwd(), *Path.cwd().parents]
    if not home.exists():  # otherwise a fresh copy has taken its place, and the old one may be just a backup
        with suppress(OSError):
            candidates += home.parent.iterdir()
    return next((folder for folder in candidates if identity_of(folder) == identity), home)

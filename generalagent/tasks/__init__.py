"""Tasks: described once in words, compiled into Python, and then run with no model."""

from pathlib import Path

SETTINGS = "generalagent.toml"


def project_around(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if (each / SETTINGS).is_file()), None)

"""Tasks: described once in words, compiled into Python or JavaScript, and then run with no model."""

from pathlib import Path

SETTINGS = "generalagent.toml"
RUNTIMES = ("python", "javascript")


def project_around(folder: Path) -> Path | None:
    """Find the nearest project that holds this folder."""
    folder = folder.resolve()
    for candidate in (folder, *folder.parents):
        if (candidate / SETTINGS).is_file():
            return candidate
    return None

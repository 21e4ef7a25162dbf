"""Shortens the paths that the chat shows."""

import shlex
from contextlib import suppress
from pathlib import Path


def short(path: Path | None) -> str:
    """Quote a path for a shell. It is relative if it lies under the folder where the user is, or under their home."""
    if path:
        with suppress(ValueError, OSError):
            return shlex.quote(str(path.relative_to(Path.cwd())))
        with suppress(ValueError):
            return "~/" + shlex.quote(str(path.relative_to(Path.home())))
    return shlex.quote(str(path))


def with_tilde(path: Path) -> Path:
    """Write the user's home as `~`."""
    home = Path.home()
    return "~" / path.relative_to(home) if path.is_relative_to(home) else path

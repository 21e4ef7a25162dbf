"""Keeps a client's arguments from naming the server's files, other than those in `data/`."""

import os
import re
from pathlib import Path
from typing import Any

from generalagent.tasks.errors import ArgumentError

_HOME_OR_CLIMBING = re.compile(r"~/|(\S*/)?\.\./")
_ABSOLUTE = re.compile(r"(?:file:)?/[/.]*(?P<top>[\w.-]+)(/|$)")


def confined(value: Any, data: Path) -> Any:
    """Give an argument with each Path in it placed under `data`. Raise if it names any other file."""
    if isinstance(value, dict):
        return {confined(key, data): confined(item, data) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return type(value)(confined(item, data) for item in value)
    if isinstance(value, Path):
        return _data_file(value, data)
    if isinstance(value, str) and _looks_like_a_path(value):
        raise ArgumentError(f"{value} looks like a path on the server, which a request cannot name.")
    return value


def _data_file(name: Path, data: Path) -> Path:
    path = data / name
    is_hidden_or_climbs = any(part.startswith(".") for part in name.parts)
    if name.is_absolute() or is_hidden_or_climbs or not os.path.exists(path):
        raise ArgumentError(f"{name} is not the name of a data file. A request cannot name other paths.")
    return path


def _looks_like_a_path(text: str) -> bool:
    """Tell whether text climbs, or starts at a home or a top-level folder.

    Only the top-level folder is looked up, so whether the file exists is not given away.
    """
    if _HOME_OR_CLIMBING.match(text):
        return True
    absolute = _ABSOLUTE.match(text)
    return absolute is not None and os.path.lexists(f"/{absolute['top']}")

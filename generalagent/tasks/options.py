"""A project's options, as `generalagent.toml` sets them."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.tasks import SETTINGS
from generalagent.tasks.errors import ProjectError

_TYPES = {"timeout": (int, float), "repairs": (int,), "examples": (int,)}
_MINIMUM = {"timeout": 0.01, "repairs": 0, "examples": 0}


@dataclass(frozen=True)
class ProjectOptions:
    timeout: float = 300
    repairs: int = 3
    examples: int = 3

    @classmethod
    def read(cls, folder: Path) -> "ProjectOptions":
        try:
            text = access.read_bytes(folder / SETTINGS).decode("utf-8-sig")
            values = tomllib.loads(text)
        except (OSError, ValueError) as error:
            raise ProjectError(f"Cannot read {SETTINGS}: {cause(error)}.") from error
        known = [each.name for each in fields(cls)]
        for name, value in values.items():
            if name not in known:
                raise ProjectError(f"{SETTINGS} has no setting {name}. It has: {', '.join(known)}.")
            # Not `isinstance`, which takes true for a number, and not `<`, which lets nan through.
            is_valid = type(value) in _TYPES[name] and value >= _MINIMUM[name]
            if not is_valid:
                raise ProjectError(f"{SETTINGS}: {name} must be a positive number, not {value!r}.")
        return cls(**values)

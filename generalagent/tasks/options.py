"""A project's options, as `generalagent.toml` sets them."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.tasks import RUNTIMES, SETTINGS
from generalagent.tasks.errors import ProjectError

_TYPES = {"timeout": (int, float), "repairs": (int,), "examples": (int,)}
_MINIMUM = {"timeout": 0.01, "repairs": 0, "examples": 0}


@dataclass(frozen=True)
class ProjectOptions:
    timeout: float = 300
    repairs: int = 3
    examples: int = 3
    runtime: str = RUNTIMES[0]

    @classmethod
    def read(cls, folder: Path) -> "ProjectOptions":
        values = _read(folder)
        runtime = _runtime_in(values)
        values.pop("runtime", None)
        known = [each.name for each in fields(cls)]
        for name, value in values.items():
            if name not in known:
                raise ProjectError(f"{SETTINGS} has no setting {name}. It has: {', '.join(known)}.")
            # Not `isinstance`, which takes true for a number, and not `<`, which lets nan through.
            is_valid = type(value) in _TYPES[name] and value >= _MINIMUM[name]
            if not is_valid:
                raise ProjectError(f"{SETTINGS}: {name} must be a positive number, not {value!r}.")
        return cls(**values, runtime=runtime)


def runtime_of(folder: Path) -> str:
    """Read the runtime alone: a fault in another option matters only to the work that needs that option."""
    try:
        is_stated = b"runtime" in access.read_bytes(folder / SETTINGS)
    except OSError:
        is_stated = False
    return _runtime_in(_read(folder) if is_stated else {})


def _read(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(access.read_bytes(folder / SETTINGS).decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ProjectError(f"Cannot read {SETTINGS}: {cause(error)}.") from error


def _runtime_in(values: dict[str, Any]) -> str:
    runtime = values.get("runtime", RUNTIMES[0])
    if runtime not in RUNTIMES:
        raise ProjectError(f"{SETTINGS}: runtime must be {' or '.join(RUNTIMES)}, not {runtime!r}.")
    return str(runtime)

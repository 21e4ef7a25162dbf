"""Finds the Python that runs the user's code, without running it."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from generalagent.errors import SettingsError

Source = Literal["configured", "active", "project", "ours"]
_SECONDS_FOR_GIT = 5


@dataclass(frozen=True)
class Python:
    """A Python that can run blocks, and why it was chosen."""

    command: tuple[str, ...]  # it may begin with a wrapper, such as `uv run`
    source: Source
    instead_of: tuple[Path, ...] = ()  # the places of a Python that was changed in a sandbox, and is not trusted

    def __str__(self) -> str:
        return shlex.join(self.command)

    @property
    def exists(self) -> bool:
        return os.path.isabs(self.command[0]) and shutil.which(self.command[0]) is not None

    @property
    def is_wrapped(self) -> bool:
        return len(self.command) > 1 and not self.command[1].startswith("-")

    @property
    def environment(self) -> Path | None:
        """The folder of its virtualenv or conda environment."""
        prefix = Path(self.command[0]).parent.parent
        is_environment = os.path.isfile(prefix / "pyvenv.cfg") or os.path.isdir(prefix / "conda-meta")
        return prefix if self.exists and is_environment and not self.is_wrapped else None


def find_python(configured: str | None, project: Path | None = None) -> Python:
    """`PYTHON_CMD`, else the active virtualenv or conda environment, else the project's `.venv`, else ours."""
    if configured:
        return _configured(configured)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        active = _python_in(os.environ.get(variable), "active")
        if active:
            return active
    own = _python_in(project / ".venv", "project") if project else None
    if own and not may_be_a_strangers(own):
        return own
    return Python((sys.executable,), "ours")


def find_python_as_in_format_1(configured: str | None) -> Python:
    """Neither conda's base nor the project's `.venv` counts."""
    if configured:
        return _configured(configured)
    active = os.environ.get("VIRTUAL_ENV")
    if active is None and os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        active = os.environ.get("CONDA_PREFIX")
    return _python_in(active, "active") or Python((sys.executable,), "ours")


def may_be_a_strangers(python: Python) -> bool:
    """Whether it is a project's `.venv` that git tracks, or of which git cannot say."""
    if python.source != "project":
        return False
    from generalagent.runtime.git_queries import GitQueries

    venv = Path(python.command[0]).parent.parent
    git = GitQueries.around(venv.parent, _SECONDS_FOR_GIT)
    return git is not None and git.tracks(venv.name) is not False


def _configured(text: str) -> Python:
    path = os.path.expanduser(text)
    try:
        program, *arguments = [path] if shutil.which(path) else shlex.split(path)
    except ValueError as error:
        raise SettingsError(f"PYTHON_CMD is not a command: {text!r}. Check its quotes.") from error
    found = shutil.which(program)
    return Python((os.path.abspath(found) if found else program, *arguments), "configured")


def _python_in(environment: str | Path | None, source: Source) -> Python | None:
    if not environment:
        return None
    python = Python((os.path.abspath(Path(environment, "bin", "python")),), source)
    return python if python.exists else None

"""Finds Node: `JS_CMD`, else `node`."""

import os
import re
import shlex
import shutil
import subprocess

from generalagent.common.fileio import cause
from generalagent.common.text import one_line
from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError

_OLDEST = (20, 6)
_ADVICE = f"A JavaScript project needs Node {_OLDEST[0]}.{_OLDEST[1]} or newer. Install it, or set JS_CMD to it."
_SECONDS_FOR_VERSION = 20
_recent_enough: set[tuple[str, ...]] = set()  # so that a server does not ask at each call


def find_node(settings: Settings) -> list[str]:
    """Give the command that starts Node. Raise if it is missing or too old."""
    written = os.path.expanduser(settings.node or "node")
    try:
        program, *arguments = [written] if shutil.which(written) else shlex.split(written)
    except ValueError as error:
        raise ProjectError(f"JS_CMD is not a command: {settings.node!r}. Check its quotes.") from error
    found = shutil.which(program)
    if found is None:
        missing = f"JS_CMD names {program}, which was not found." if settings.node else "There is no node on PATH."
        raise ProjectError(f"{missing} {_ADVICE}")
    command = [os.path.abspath(found), *arguments]
    if tuple(command) not in _recent_enough:
        _require_recent(command, settings)
        _recent_enough.add(tuple(command))
    return command


def _require_recent(command: list[str], settings: Settings) -> None:
    try:
        answer = subprocess.run(
            [*command, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=settings.secrets().scrub(os.environ),
            timeout=_SECONDS_FOR_VERSION,
        )
    except subprocess.TimeoutExpired:
        raise ProjectError(f"{shlex.join(command)} did not say its version. {_ADVICE}") from None
    except OSError as error:
        raise ProjectError(f"Cannot start {command[0]}: {cause(error)}. {_ADVICE}") from error
    said = (answer.stdout + answer.stderr).decode(errors="replace")
    version = re.search(r"^v(\d+)\.(\d+)\.\d+", said, re.MULTILINE)
    if version is None:
        raise ProjectError(f"{shlex.join(command)} is not Node: its --version is {one_line(said, 200)!r}. {_ADVICE}")
    if (int(version[1]), int(version[2])) < _OLDEST:
        raise ProjectError(f"{command[0]} is Node {version[0]}, which is too old. {_ADVICE}")

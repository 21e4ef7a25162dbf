"""Keeps `file` blocks to the sandbox's bounds. They run in the host, so each path is looked up inside."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from generalagent.common import access
from generalagent.errors import ActionError
from generalagent.interpreter.file.command import FINDING, LOOKING, FileCommand
from generalagent.interpreter.file.finding import start_of
from generalagent.runtime.sandbox.denials import denial
from generalagent.runtime.sandbox.places import PRIVATE_TEMPORARY
from generalagent.runtime.sandbox.sandbox import Sandbox


def within_bounds(command: FileCommand, sandbox: Sandbox) -> FileCommand:
    """The command with the path by which the host knows its file. Raises ActionError if that is beyond the bounds."""
    path = start_of(command) if command.verb in FINDING else command.path
    is_delete = command.verb == "delete"  # it removes a link, and not what that leads to
    real = Path(os.path.realpath(path.parent), path.name) if is_delete else Path(os.path.realpath(path))
    private = _in_private_folder(real, sandbox)
    if private:
        return command if command.verb in FINDING else replace(command, path=private)
    allowed = sandbox.access(real.parent if is_delete and real.is_symlink() else real)
    if allowed == "hidden":
        raise ActionError(denial(f"access to {real}"))
    if allowed == "read-only" and command.verb not in LOOKING:
        raise ActionError(denial(f"a write to {real}"))
    return command


@contextmanager
def looking_up_inside(sandbox: Sandbox) -> Iterator[None]:
    """A job inside may swap a folder for a link at any moment, so the check of a path alone would not do."""

    def reach(path: Path, make: bool) -> AbstractContextManager[Path]:
        if path.is_relative_to(sandbox.temporary):
            path = PRIVATE_TEMPORARY[0] / path.relative_to(sandbox.temporary)
        return sandbox.box.reach(path, make)

    with access.through(reach):
        yield


def _in_private_folder(path: Path, sandbox: Sandbox) -> Path | None:
    """Where the host has the file, if its path leads into the sandbox's own /tmp."""
    nearest = next((place for place in (path, *path.parents) if place in sandbox.bounds.rules), None)
    if nearest is None or nearest not in PRIVATE_TEMPORARY:
        return None
    return sandbox.temporary / path.relative_to(nearest)

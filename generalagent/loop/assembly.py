"""Builds the parts of one agent, in the order in which they need each other."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from generalagent.approval import Gate
from generalagent.common.masking import Secrets
from generalagent.errors import AgentError
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.native import NativeTools
from generalagent.interpreter.session import Resources, Session
from generalagent.loop.checkpoint import Checkpoint
from generalagent.loop.confining import Confinement
from generalagent.loop.live_state import LiveState
from generalagent.loop.notes import Notes
from generalagent.loop.session_owner import Embedder, SessionOwner
from generalagent.settings import Settings
from generalagent.workspace.database import FOLDER
from generalagent.workspace.files.changes import Storage
from generalagent.workspace.workspace import Workspace

_claimed: set[int] = set()  # the ids of interpreters; each is kept alive by its agent's `closing`


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    """What an agent has from the moment that it opens. `machinery.py` builds the rest from these, at first use."""

    workspace: Workspace
    session: Session
    lineup: Lineup
    tools: NativeTools
    gate: Gate
    notes: Notes
    live: LiveState
    checkpoint: Checkpoint
    confinement: Confinement
    max_steps: int
    watch_files: bool


def assemble(
    closing: ExitStack,
    *,
    directory: Path | None,
    cwd: Path,
    settings: Settings,
    secrets: Secrets,
    embedder: Embedder,
    lineup: Lineup,
    tools: NativeTools,
    gate: Gate,
    max_steps: int,
    watch_files: bool,
) -> Parts:
    """Open the workspace in `directory`, and build what works on it. `closing` gets all that must be closed."""
    _claim(lineup, closing)
    resources = Resources(secrets, directory / FOLDER if directory else None)
    closing.callback(resources.family.close)
    storage = Storage(
        folder=resources.folder,
        scratch=lambda: resources.family.scratch,
        is_temporary=directory is None,
        undo_bytes=settings.undo_mb * 1_000_000,
        cache_bytes=settings.cache_mb * 1_000_000,
    )
    workspace = Workspace(directory, cwd, storage, resources.secrets)
    closing.callback(workspace.close)

    notes = Notes(workspace, resources.bus)
    session = Session(settings, resources, SessionOwner(workspace, notes, embedder), gate)
    for interpreter in lineup.all:
        interpreter.session = session
    for interpreter in reversed(lineup.all):
        closing.callback(interpreter.close)

    live = LiveState(workspace, session, notes, lineup.all)
    checkpoint = Checkpoint(workspace, session, live, notes)
    closing.callback(checkpoint.close)
    needed = [folder for each in lineup.all for folder in each.folders_needed()]
    confinement = Confinement(workspace, session, gate, live, checkpoint, watch_files, needed)
    return Parts(workspace, session, lineup, tools, gate, notes, live, checkpoint, confinement, max_steps, watch_files)


def _claim(lineup: Lineup, closing: ExitStack) -> None:
    """An interpreter's state is one agent's, so it serves no other until that closes."""
    holders = [each for each in lineup.all if type(each).save_state is not Interpreter.save_state]
    for interpreter in holders:
        if id(interpreter) in _claimed:
            kind = type(interpreter).__name__
            raise AgentError(f"This {kind} belongs to another agent. Give each agent its own, or close that one.")
    _claimed.update(map(id, holders))
    closing.callback(_claimed.difference_update, list(map(id, holders)))

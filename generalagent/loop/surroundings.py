"""Tells the model where it is, with the first message that it gets or the first in a history that lacks them."""

from collections.abc import Callable
from dataclasses import dataclass

from generalagent.events.bus import resolved
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.session import Session
from generalagent.workspace.log import Log
from generalagent.workspace.workspace import Workspace

_HEADING = "[surroundings, as first seen]"


@dataclass
class _Told:
    at: int | None = None  # an entry at which the context was seen to have them, so that no search goes further back


async def surroundings_to_give(lineup: Lineup, session: Session, workspace: Workspace) -> str:
    """Nothing if the model has them already."""
    told = session.shared(_Told, _Told)
    return await describe_surroundings(lineup, session, workspace, unless=lambda: _are_in_context(workspace.log, told))


async def describe_surroundings(
    lineup: Lineup, session: Session, workspace: Workspace, unless: Callable[[], bool] = lambda: False
) -> str:
    """Nothing if the user has written the model's whole prompt."""
    role = lineup.all[0]
    if getattr(role, "whole", False):
        return ""
    works_in_folder = any(getattr(each, "works_in_folder", False) for each in lineup.outputs)
    speakers = [each for each in lineup.all if type(each).surroundings is not Interpreter.surroundings]
    if not (works_in_folder or speakers) or unless():
        return ""
    lines = [await resolved(each.surroundings()) for each in speakers]
    if works_in_folder:
        from generalagent.interpreter.place import describe_folder, describe_limits

        # A rerun would miss the reply cache because of the files that the first run made.
        folder = [] if session.settings.cache else describe_folder(session.cwd, session.root, workspace.directory)
        lines = [*folder, *lines, describe_limits(session)]
    different = dict.fromkeys(line for text in lines if text for line in text.split("\n"))
    return "\n".join([_HEADING, *different, "[end of surroundings]"]) if different else ""


def _are_in_context(log: Log, told: _Told) -> bool:
    head = log.head
    entry = head
    oldest_kept = None  # by the latest summary
    while entry and entry.id >= (oldest_kept or 0):
        if entry.message.delegated:
            entry = log.entry(entry.parent)
            continue
        is_replaced = entry.is_summary and oldest_kept is not None
        was_seen = entry.id == told.at and oldest_kept is None
        if was_seen or (bool(entry.message.surroundings) and not is_replaced):
            told.at = head.id if head else None
            return True
        oldest_kept = oldest_kept or entry.keeps
        entry = log.entry(entry.parent)
    return False

"""What is said and mended when a workspace is not as it was left. `checkpoint.py` decides when."""

from dataclasses import replace

from generalagent.common.text import listed
from generalagent.events.types import Notice
from generalagent.interpreter.session import Session
from generalagent.messages import Message
from generalagent.workspace.log import Entry, Log
from generalagent.workspace.workspace import Workspace

STATE_NOT_SAVED = (
    "The agent stopped before the state after its last result was saved. "
    "Variables and shell state are as they were before that action."
)
DELETED = (
    "The workspace in {directory} was deleted while in use. The conversation and what is live are saved there again, "
    "but earlier turns can no longer be undone if they changed files or large values."
)
DELETED_DURING_SAVE = "That happened during a save, so values that the last action changed may be missing on resume."
_KILLED_WHILE_RUNNING = (
    "The agent was killed while this ran. It may have done part of its work, or all of it, and it was not run again. "
    "Variables and shell state are as they were before it."
)
_KILLED_AFTER_RUNNING = (
    "The agent was killed just after this ran, before its variables were saved. It was not run again. What it did to "
    "files and elsewhere stays done, but variables and shell state are as they were before it. Its output was:\n"
)


def report_lost_jobs(workspace: Workspace, session: Session) -> None:
    """Those that ran when the agent last stopped, in whatever way it did."""
    commands = (workspace.choice("jobs") or {}).get("running")
    if commands:
        session.tell(f"These background jobs ended with the last session, and were not restarted: {listed(commands)}.")
        workspace.keep_choice("jobs", None)


def describe_place(workspace: Workspace, session: Session) -> None:
    if not workspace.trusted and workspace.database.get("root") is None:
        session.tell(
            f"The workspace in {workspace.directory} has lost the record of who saved it. Its conversation is here, "
            "but whatever is left of its variables and file history is not loaded until it is trusted (--trust)."
        )
    elif not workspace.trusted and not workspace.holds_confined_state:
        session.tell(
            f"The workspace in {workspace.directory} was saved by someone else. Its conversation is here, but its "
            "variables, shell state, directory and file history are not loaded until it is trusted (--trust)."
        )
    elif workspace.root != workspace.home:
        session.tell(f"This conversation began in {workspace.home}, which is gone. Code runs in {workspace.root}.")
    elif workspace.root != workspace.start:
        session.bus.emit(Notice(f"Code runs in {workspace.root}, where this conversation began."))


def mark_interrupted(workspace: Workspace, session: Session, entry: Entry, output: str | None) -> None:
    """Complete the entry of an action that a kill cut short. It has an `output` if it had run to its end."""
    message = replace(entry.message, status="interrupted")
    if message.kind == "message":
        workspace.amend(entry, message)
        session.tell("The agent was killed while it ran the blocks in the user's message. They were not run again.")
        return
    content = _KILLED_WHILE_RUNNING if output is None else _KILLED_AFTER_RUNNING + output
    workspace.amend(entry, replace(message, content=content))
    session.bus.emit(Notice(f"The last {message.name} action was interrupted. It is not run again.", warning=True))


def unanswered(workspace: Workspace, why: str = "The turn ended before this could run.") -> list[Message]:
    """Results for the latest reply's actions that have none. Providers refuse a call without its result."""
    log = workspace.log
    missing = _missing_results(log, why, delegated=False)
    head = log.head
    if not (missing and head and head.message.delegated):
        return missing
    from generalagent.loop.delegation import as_interrupted

    return [*_missing_results(log, why, delegated=True), as_interrupted(missing[0], log), *missing[1:]]


def _missing_results(log: Log, why: str, delegated: bool) -> list[Message]:
    entry, entries = log.latest_results(log.head, delegated)
    if entry is None:
        return []
    reply = entry.message
    results = [each.message for each in entries]
    blocks_answered = sum(result.role == "user" for result in results)
    calls_answered = {result.call_id for result in results}
    skipped = Message("user", why, "result", status="skipped", delegated=delegated)
    blocks = [replace(skipped, name=name) for name in reply.block_names[blocks_answered:]]
    calls = [
        replace(skipped, role="tool", name=call.name, call_id=call.id)
        for call in reply.calls
        if call.id not in calls_answered
    ]
    return blocks + calls

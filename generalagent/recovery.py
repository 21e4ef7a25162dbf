"""Opening a workspace: says what is not as it was left, and mends what a crash cut short."""

from dataclasses import replace
from pathlib import Path

from generalagent.events import Notice
from generalagent.messages import Message
from generalagent.session import Session
from generalagent.workspace.workspace import Workspace

_DIED = (
    "The agent was killed while this ran. It may have done part of its work, and it was not run again. "
    "Variables and shell state are as they were before it."
)


def describe_place(workspace: Workspace, session: Session) -> None:
    if not workspace.trusted:
        session.tell(
            f"The workspace in {workspace.directory} was saved by someone else. Its conversation is here, but its "
            "variables, shell state, directory and file history are not loaded until it is trusted (--trust)."
        )
    elif workspace.root != workspace.home:
        session.tell(f"This conversation began in {workspace.home}, which is gone. Code runs in {workspace.root}.")
    elif workspace.root != Path.cwd():
        session.bus.emit(Notice(f"Code runs in {workspace.root}, where this conversation began."))


def recover(workspace: Workspace, session: Session) -> None:
    workspace.collect_changes(late=True)
    head, unsettled = workspace.log.head, workspace.unsettled
    if head and unsettled:
        if running := head.message.status == "running":
            content = _DIED if head.message.kind == "result" else head.message.content
            workspace.amend(head, replace(head.message, content=content, status="interrupted"))
            session.bus.emit(Notice(f"The last {head.message.name} action was interrupted. It is not run again.", True))
        if not running or unsettled != head.id:
            session.tell(
                "The agent stopped before the state after its last result was saved. "
                "Variables and shell state are as they were before that action."
            )
        workspace.save_state(workspace.state)
    for message in unanswered(workspace):
        workspace.append(message)


def revive(workspace: Workspace, session: Session) -> None:
    if workspace.revive():
        session.storage_losses += 1
        session.tell(
            f"The workspace in {workspace.directory} was deleted while in use. The conversation and what is live are "
            "saved there again, but earlier turns' files can no longer be undone."
        )


def unanswered(workspace: Workspace, why: str = "The turn ended before this could run.") -> list[Message]:
    """Results for the latest reply's actions that have none. Providers refuse a call without its result."""
    answered = set()
    for entry in workspace.log.newest_first():
        message = entry.message
        if message.role == "tool":
            answered.add(message.call_id)
        elif message.role == "assistant" and message.name:
            return [Message("user", why, "result", name=message.name, status="skipped")]
        else:
            return [
                Message("tool", why, "result", name=call.name, status="skipped", call_id=call.id)
                for call in message.calls
                if call.id not in answered
            ]
    return []

"""Actions that wait for an approval which comes later, perhaps in another process.

They are in the log as skipped results, so the history is valid if nobody ever answers, and they wait for as long as
nothing follows them. An answer takes those results back, and the reply's actions go on from there.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from generalagent.approval.gate import Action
from generalagent.interpreter.base import name_of
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.native import NativeTools
from generalagent.loop import delegation
from generalagent.loop.invocation import Invocation, reply_if_run
from generalagent.loop.proposals import Proposals
from generalagent.loop.turn import Turn
from generalagent.messages import Message
from generalagent.workspace.log import Entry, Log
from generalagent.workspace.workspace import Workspace

_NOT_RUN = "It needed approval, and nobody could be asked. It did not run."


@dataclass(frozen=True)
class Described:
    """An action that waits, and the proposals that take its answer."""

    id: str  # the same in every process
    action: Action
    proposals: Proposals


@dataclass(frozen=True)
class Pending:
    reply: Entry
    done: list[Entry]  # the results of the reply's earlier actions
    waiting: list[Entry]
    inner: "Pending | None"  # if the first that waits is a sub-agent, what that waits for

    @property
    def earlier(self) -> list[Message]:
        return [entry.message for entry in self.done]

    def invocations(self, lineup: Lineup, tools: NativeTools) -> list[Invocation]:
        return [_invocation_of(entry.message, self.reply.message.content, lineup, tools) for entry in self.waiting]

    def id_of(self, action: Action, folder: Path, is_trusted: bool) -> str:
        """It holds for this place in the log and exactly what is shown, so a late or repeated yes runs nothing else.

        The same words do something else in another folder, or without the state that an untrusted workspace keeps back.
        """
        shown = [(each.name, each.text, each.preview) for each in (action, *action.following)]
        first = self.waiting[0]
        facts = (first.id, first.time, shown, str(folder), is_trusted)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def count_towards(self, turn: Turn, log: Log) -> None:
        """The limits are the whole turn's, however often it stops to wait."""
        last = self.waiting[-1]
        turn.steps = sum(entry.message.role == "assistant" for entry in log.turn_of(last))
        turn.budget.spent_earlier = last.message.turn_cost


def leave_waiting(invocations: Sequence[Invocation], turn: Turn, workspace: Workspace) -> None:
    with workspace.transaction():
        for invocation in invocations:
            result = replace(
                invocation.empty_result(),
                content=_why_waiting(workspace),
                status="skipped",
                waits_as=_waits_as(invocation, workspace),
                turn_cost=turn.budget.total,
            )
            workspace.append(result)


def _why_waiting(workspace: Workspace) -> str:
    """A sub-agent may have done much before its question."""
    head = workspace.log.head
    follows_sub_agent = head and head.message.delegated and not workspace.is_delegating
    return delegation.account_of_waiting(workspace.log) if follows_sub_agent else _NOT_RUN


def _waits_as(invocation: Invocation, workspace: Workspace) -> str:
    if invocation.lacks_secret or workspace.secrets.mask(invocation.text) != invocation.text:
        return "masked"
    return "example" if invocation.may_be_example else "action"


def find_pending(log: Log) -> Pending | None:
    return _pending_at(log, log.head, delegated=False)


def _pending_at(log: Log, last: Entry | None, delegated: bool) -> Pending | None:
    reply, results = log.latest_results(last, delegated)
    waiting = [result for result in results if result.message.waits_as]
    if not (reply and waiting):
        return None
    before = log.entry(waiting[0].parent)
    has_sub_agent = before and before.message.delegated and not delegated
    inner = _pending_at(log, before, delegated=True) if has_sub_agent else None
    return Pending(reply, results[: -len(waiting)], waiting, inner)


def _invocation_of(result: Message, reply: str, lineup: Lineup, tools: NativeTools) -> Invocation:
    lacks_secret = result.waits_as == "masked"
    if result.call_id:
        return Invocation(tools.caller(result.name), result.action, result.call_id, lacks_secret=lacks_secret)
    named = [each for each in lineup.outputs if name_of(each) == result.name]
    interpreter = named[0] if len(named) == 1 else lineup.runner_of(result.action)
    if result.waits_as != "example":
        return Invocation(interpreter, result.action, lacks_secret=lacks_secret)
    end = reply.find(result.action) + len(result.action) if result.action in reply else len(reply)
    return Invocation(interpreter, result.action, may_be_example=True, reply_if_run=reply_if_run(reply, end))

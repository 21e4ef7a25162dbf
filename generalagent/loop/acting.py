"""The second part of a step: records the reply, and takes its actions in order."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from generalagent import prompts
from generalagent.errors import NobodyToAskError
from generalagent.events import ActionFinished, ActionStarted, Notice, UsedTool
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.native import NativeTools
from generalagent.interpreter.session import Session
from generalagent.llm.base import Model
from generalagent.loop.actions import Actions
from generalagent.loop.context_window import ContextWindow
from generalagent.loop.invocation import Invocation, Outcome, reply_if_run
from generalagent.loop.pending import leave_waiting
from generalagent.loop.proposals import Proposals
from generalagent.loop.repeats import TIMES_TO_STOP, TIMES_TO_TELL
from generalagent.loop.reply import Reply
from generalagent.loop.turn import Ending, Turn
from generalagent.messages import Message
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

Delegate = Callable[[Invocation], Awaitable[Outcome]]  # has a sub-agent do the work
_WHY_SKIPPED = {"declined": "was declined", "failed": "failed", "timeout": "timed out"}


@dataclass
class Actor:
    workspace: Workspace
    session: Session
    lineup: Lineup
    tools: NativeTools
    window: ContextWindow
    actions: Actions

    async def act(self, turn: Turn, model: Model, reply: Reply, delegate: Delegate) -> Ending | None:
        """None means that the turn goes on."""
        invocations = self._invocations(reply)
        block_names = [each.name for each in invocations if not each.call_id]
        entry = self.workspace.append(reply.as_message(model.name, block_names))
        return await self.take_in_order(turn, entry, self.actions.proposals(invocations), [], delegate)

    async def take_in_order(
        self, turn: Turn, reply: Entry, proposals: Proposals, earlier: list[Message], delegate: Delegate
    ) -> Ending | None:
        """`earlier` has the results of the reply's actions that are over."""
        turn.to_blame = "tool"
        text = reply.message.content
        ending = None
        setbacks = (_setback(result.name, result.status) for result in earlier if not result.call_id)
        setback = next(filter(None, setbacks), "")  # why later blocks that could change something are skipped
        for place, invocation in enumerate(proposals.invocations):
            refusal = self._refusal(invocation, ending, setback)
            if refusal:
                self.actions.record_as_not_run(turn, invocation, refusal)
                continue
            cut = partial(self._cut_after, reply, len(earlier) + place, invocation) if invocation.reply_if_run else None
            try:
                if invocation.brief is None:
                    outcome = await self.actions.perform(turn, invocation, proposals, before_running=cut)
                else:
                    outcome = await self._hand_over(turn, invocation, delegate)
            except NobodyToAskError:
                leave_waiting(proposals.invocations[place:], turn, self.workspace)
                raise
            if not invocation.call_id:
                setback = setback or _setback(invocation.name, outcome.status)
            if outcome.ends_turn and outcome.status == "declined":
                ending = Ending(text, "declined")
            elif outcome.ends_turn:
                ending = Ending(outcome.output or text, "stopped")
            elif self._is_stuck(turn, invocation, outcome):
                ending = Ending(text, "repeating")
            if cut and outcome.has_run:
                break
        return ending

    async def _hand_over(self, turn: Turn, invocation: Invocation, delegate: Delegate) -> Outcome:
        """The sub-agent's steps are stored one by one, so this action needs no checkpoint of its own."""
        if not invocation.brief:
            empty = Outcome("The block is empty. Put the brief inside it.", "failed")
            return self.actions.record_as_not_run(turn, invocation, empty)
        name = invocation.name
        bus = self.session.bus
        bus.emit(ActionStarted(name, invocation.input, invocation.id, "sub_agent"))
        began = time.monotonic()
        outcome = Outcome("The sub-agent did not finish.", "interrupted")  # the loop stores that, and why
        own_reply = list(turn.reply_so_far)
        try:
            outcome = await delegate(invocation)
            result = replace(invocation.empty_result(), content=outcome.output, status=outcome.status)
            outcome = replace(outcome, output=self.workspace.append(result).message.content)
            turn.used_tools.append(UsedTool(name, invocation.input, outcome.output, outcome.status))
        finally:
            turn.reply_so_far[:] = own_reply  # if the turn ends here, its text is not the sub-agent's
            seconds = time.monotonic() - began
            bus.emit(ActionFinished(name, invocation.input, outcome.output, outcome.status, seconds, invocation.id))
        return outcome

    def _invocations(self, reply: Reply) -> list[Invocation]:
        interpreters = self.lineup.for_replies().interpreters
        blocks = [
            Invocation(
                interpreters[found.match.rule],
                found.match.text,
                may_be_example=found.match.marking == "plain",
                is_buried=reply.has_block_after(place),
                reply_if_run=reply_if_run(reply.text, found.end) if found.match.marking == "plain" else "",
            )
            for place, found in enumerate(reply.actions)
        ]
        calls = [Invocation(self.tools.caller(call.name), call.arguments, call.id) for call in reply.calls]
        return blocks + calls

    def _refusal(self, invocation: Invocation, ending: Ending | None, setback: str) -> Outcome | None:
        """Why an action is not even proposed, if it is not."""
        if ending and ending.reason == "declined":
            return Outcome("The user declined an earlier action, so this did not run.", "skipped")
        if ending and not invocation.call_id:
            return Outcome("An earlier action ended the turn, so this did not run.", "skipped")
        if self.workspace.is_delegating and not invocation.interpreter.serves_sub_agents:
            return Outcome(f"A sub-agent cannot use {invocation.name}. Go on without it, or answer.", "failed")
        if invocation.only_looks:
            return None
        if setback and not invocation.call_id:
            return Outcome(f"{setback}, so this did not run.", "skipped")
        for other in self.lineup.all:
            reason = None if other is invocation.interpreter else other.holds_back_changes()
            if reason:
                return Outcome(reason, "skipped")
        return None

    def _cut_after(self, reply: Entry, place: int, invocation: Invocation) -> None:
        """A plain block is about to run, so what the model wrote after it leaves the history."""
        whole = reply.message
        if whole.calls or whole.later_names[place:]:
            self.session.bus.emit(Notice("The later actions are dropped, as they may rest on this one's result."))
        cut = replace(whole, content=invocation.reply_if_run, later_names=whole.later_names[:place], calls=())
        self.workspace.amend(reply, cut)
        self.window.forget_entries()

    def _is_stuck(self, turn: Turn, invocation: Invocation, outcome: Outcome) -> bool:
        if outcome.status == "done" and not invocation.only_looks:
            turn.repeats.note_change(invocation.name, invocation.text, outcome.output)
        if outcome.status not in ("failed", "timeout"):
            return False
        times = turn.repeats.note_failure(invocation.name, invocation.text, outcome.output)
        if times == TIMES_TO_TELL:
            self.session.tell(prompts.plain("repeats", name=invocation.name, times=str(times)), warning=False)
        return times >= TIMES_TO_STOP


def _setback(name: str, status: str | None) -> str:
    return f"An earlier {name} block {_WHY_SKIPPED[status]}" if status in _WHY_SKIPPED else ""

"""The second part of a step: records the reply, and takes its actions in order."""

from dataclasses import dataclass, replace
from functools import partial

from generalagent import prompts
from generalagent.events import Notice
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.native import NativeTools
from generalagent.interpreter.session import Session
from generalagent.llm.base import Model
from generalagent.loop.actions import Actions
from generalagent.loop.context_window import ContextWindow
from generalagent.loop.invocation import Invocation, Outcome
from generalagent.loop.repeats import TIMES_TO_STOP, TIMES_TO_TELL
from generalagent.loop.reply import Reply
from generalagent.loop.turn import Ending, Turn
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

_WHY_SKIPPED = {"declined": "was declined", "failed": "failed", "timeout": "timed out"}


@dataclass
class Actor:
    workspace: Workspace
    session: Session
    lineup: Lineup
    tools: NativeTools
    window: ContextWindow
    actions: Actions

    async def act(self, turn: Turn, model: Model, reply: Reply) -> Ending | None:
        """None means that the turn goes on."""
        invocations = self._invocations(reply)
        block_names = [each.name for each in invocations if not each.call_id]
        entry = self.workspace.append(reply.as_message(model.name, block_names))
        turn.to_blame = "tool"
        proposals = self.actions.proposals(invocations)
        ending = None
        setback = ""  # why later blocks that could change something are skipped
        for place, invocation in enumerate(invocations):
            refusal = self._refusal(invocation, ending, setback)
            if refusal:
                self.actions.record_as_not_run(turn, invocation, refusal)
                continue
            cuts_reply = invocation.may_be_example and reply.goes_on_after(place)
            cut = partial(self._cut_after, entry, reply, place) if cuts_reply else None
            outcome = await self.actions.perform(turn, invocation, proposals, before_running=cut)
            if outcome.status != "done" and not invocation.call_id:
                setback = setback or f"An earlier {invocation.name} block {_WHY_SKIPPED[outcome.status]}"
            if outcome.ends_turn and outcome.status == "declined":
                ending = Ending(reply.text, "declined")
            elif outcome.ends_turn:
                ending = Ending(outcome.output or reply.text, "stopped")
            elif self._is_stuck(turn, invocation, outcome):
                ending = Ending(reply.text, "repeating")
            if cuts_reply and outcome.has_run:
                break
        return ending

    def _invocations(self, reply: Reply) -> list[Invocation]:
        interpreters = self.lineup.for_replies().interpreters
        blocks = [
            Invocation(
                interpreters[found.match.rule],
                found.match.text,
                may_be_example=found.match.marking == "plain",
                is_buried=reply.has_block_after(place),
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
        if invocation.only_looks:
            return None
        if setback and not invocation.call_id:
            return Outcome(f"{setback}, so this did not run.", "skipped")
        for other in self.lineup.all:
            reason = None if other is invocation.interpreter else other.holds_back_changes()
            if reason:
                return Outcome(reason, "skipped")
        return None

    def _cut_after(self, entry: Entry, reply: Reply, place: int) -> None:
        """A plain block is about to run, so what the model wrote after it leaves the history."""
        if reply.calls or reply.actions[place + 1 :]:
            self.session.bus.emit(Notice("The later actions are dropped, as they may rest on this one's result."))
        whole = entry.message
        text = reply.text[: reply.actions[place].end]
        self.workspace.amend(entry, replace(whole, content=text, later_names=whole.later_names[:place], calls=()))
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

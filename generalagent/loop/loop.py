"""The one agent loop. A turn is the user's message and then steps; a step asks the model, acts, and records."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from generalagent import prompts
from generalagent.errors import ModelError, NobodyToAskError, WorkspaceError
from generalagent.events import Notice, Result, Stage, Steered, TurnFailed, TurnFinished, TurnStarted
from generalagent.events.bus import resolved
from generalagent.interpreter.base import name_of
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.session import Session, TurnFacts
from generalagent.llm.base import Model
from generalagent.loop import delegation
from generalagent.loop.acting import Actor
from generalagent.loop.actions import Actions
from generalagent.loop.asking import Asker
from generalagent.loop.checkpoint import Checkpoint
from generalagent.loop.context_window import ContextWindow
from generalagent.loop.invocation import Invocation, Outcome
from generalagent.loop.pending import Described, Pending, find_pending
from generalagent.loop.proposals import Proposals
from generalagent.loop.recovery import unanswered
from generalagent.loop.reply import Reply
from generalagent.loop.turn import Budget, Ending, Turn
from generalagent.loop.user_message import store_user_message
from generalagent.messages import Image, Message
from generalagent.workspace.workspace import Workspace

_MOST_BROKEN_REPLIES = 3
_FAULTS = {
    "call_as_text": "The model wrote a tool call as text",
    "unknown_language": "No interpreter takes the block's language",
    "fence_within_a_line": "The block did not begin on a line of its own",
}


@dataclass
class Loop:
    workspace: Workspace
    session: Session
    lineup: Lineup
    window: ContextWindow
    asker: Asker
    actor: Actor
    actions: Actions
    checkpoint: Checkpoint
    max_steps: int
    queued: list[Message]  # from the user, for the next step
    _was_interrupted: bool = False  # the last turn

    def new_turn(
        self,
        text: str,
        attached: str = "",
        pictures: tuple[Image, ...] = (),
        max_cost: float | None = None,
        output: Any = None,
    ) -> Turn:
        """`output` is the type that the caller wants the answer in, if any."""
        turn = Turn(text, attached, pictures, Budget(max_cost))
        if output is not None:
            from generalagent.loop.typed_answer import TypedAnswer

            turn.wanted = TypedAnswer(output)
            turn.attached = f"{attached}\n\n{turn.wanted.instruction}".lstrip()
        return turn

    def invocation_of(self, block: str, may_be_example: bool = False) -> Invocation:
        return Invocation(self.lineup.runner_of(block), block, may_be_example=may_be_example)

    async def run(self, turn: Turn, work: Callable[[], Awaitable[Ending]]) -> Result:
        """Run a turn, whose `work` is `answer` or `run_typed_block`, between its first event and its last."""
        bus = self.session.bus
        self.session.secrets.watch_below(self.session.root)
        self.session.secrets.refresh(self.session.cwd)
        request = self.session.secrets.mask(turn.text)
        before = self.session.turn
        resumptions = before.resumptions + 1 if turn.is_resumed else 0
        self.session.turn = TurnFacts(before.number + 1, request, self._was_interrupted, resumptions)
        bus.emit(TurnStarted(turn.text))
        for event in bus.take_early():
            bus.emit(event)
        try:
            if self.session.sandbox:
                self.session.sandbox.tell_news()
            ending = await self._run_and_save(turn, work)
        except Exception as error:
            bus.emit(TurnFailed(str(error), _stage_to_blame(error, turn)))
            await bus.drain()
            raise
        self._was_interrupted = ending.reason == "interrupted"
        result = Result(
            ending.answer.strip(), turn.used_tools, ending.reason, turn.usage, turn.budget.spent, ending.value
        )
        bus.emit(TurnFinished(result))
        with suppress(asyncio.CancelledError):  # there is nothing left to interrupt
            await bus.drain()
        return result

    async def answer(self, turn: Turn, model: Model) -> Ending:
        """Store the user's message, and take steps until one ends the turn."""
        model = self._metered(model, turn.budget)
        self.window.load(model)
        ending = await store_user_message(turn, self.lineup, self.actions, self.workspace)
        return ending or await self._take_steps(turn, model)

    async def describe_pending(self) -> Described | None:
        """The first action that waits for approval, as it would be now."""
        pending = find_pending(self.workspace.log)
        if pending is None:
            return None
        pending = pending.inner or pending
        self.session.check_cwd()
        proposals = self.actions.proposals(pending.invocations(self.lineup, self.actor.tools))
        action = await proposals.describe_first()
        return Described(pending.id_of(action, self.session.cwd, self.workspace.trusted), action, proposals)

    async def resume(self, turn: Turn, model: Model, proposals: Proposals) -> Ending:
        """Take the actions that have waited for approval, and go on from there."""
        model = self._metered(model, turn.budget)
        pending = find_pending(self.workspace.log)
        assert pending
        pending.count_towards(turn, self.workspace.log)
        self.workspace.take_back([*(pending.inner.waiting if pending.inner else ()), *pending.waiting])
        self.window.reset()
        return await self._go_on(turn, model, pending, proposals)

    async def _go_on(self, turn: Turn, model: Model, pending: Pending, answered: Proposals) -> Ending:
        """`answered` are the waiting actions themselves, or those of the sub-agent that the first of them is."""
        self.window.load(model)
        proposals = answered
        if pending.inner:
            proposals = self.actions.proposals(pending.invocations(self.lineup, self.actor.tools))

        async def delegate(invocation: Invocation) -> Outcome:
            if not (pending.inner and invocation is proposals.invocations[0]):
                return await self._delegate(turn, model, invocation)
            with self._delegating():
                ending = await self._for_sub_agent()._go_on(turn, model, pending.inner, answered)
            return delegation.outcome_of(ending, self.workspace.log)

        ending = await self.actor.take_in_order(turn, pending.reply, proposals, pending.earlier, delegate)
        return ending or await self._take_steps(turn, model)

    async def _delegate(self, turn: Turn, model: Model, invocation: Invocation) -> Outcome:
        """A sub-agent is this loop, in this turn, with another context window."""
        with self._delegating():
            await delegation.store_brief(invocation.brief or "", self.lineup, self.session, self.workspace)
            loop = self._for_sub_agent()
            loop.window.load(model)
            ending = await loop._take_steps(turn, model)
        return delegation.outcome_of(ending, self.workspace.log)

    @contextmanager
    def _delegating(self) -> Iterator[None]:
        self.workspace.is_delegating = True
        try:
            yield
        finally:
            self.workspace.is_delegating = False

    def _for_sub_agent(self) -> "Loop":
        window = self.window.for_sub_agent(brief=delegation.entries_of_sub_agent(self.workspace.log)[0])
        asker = replace(self.asker, window=window)
        return replace(self, window=window, asker=asker, actor=replace(self.actor, window=window))

    async def _take_steps(self, turn: Turn, model: Model) -> Ending:
        while turn.steps < self.max_steps:
            turn.steps += 1
            if turn.budget.is_used_up:
                return turn.cut_short("max_cost")
            ending = await self.step(turn, model)
            if ending:
                return ending
        return turn.cut_short("max_steps")

    async def step(self, turn: Turn, model: Model) -> Ending | None:
        """Ask the model, record its reply, and do what it says. None means that the turn goes on."""
        while self.queued:
            stored = self.workspace.append(self.queued[0]).message
            self.session.bus.emit(Steered(stored.content, self.queued.pop(0).images))
        await self.session.jobs.check()
        reply = await self.asker.ask(turn, model)
        ending = await self.actor.act(turn, model, reply, partial(self._delegate, turn, model))
        if ending:
            return ending
        if reply.is_broken:
            self._ask_again(turn, reply)
            return None
        turn.broken_replies = 0
        if reply.actions or reply.calls:
            return None
        if reply.was_cut_off:
            self.session.bus.emit(Notice("The reply stopped at the model's output limit.", warning=True))
            return Ending(reply.text, "length")
        if self.workspace.is_delegating:
            return Ending(reply.text, "done")
        return None if await self._follow_up() else self._answer_with(turn, self.lineup.final_answer(reply.text))

    async def run_typed_block(self, turn: Turn, invocation: Invocation, approved: bool) -> Ending:
        """The user runs a block, and the model only sees it later."""
        self.workspace.append(Message("user", turn.text), begins_turn=True, ends_redo=False)
        outcome = await self.actions.perform(turn, invocation, self.actions.proposals([invocation]), approved)
        return Ending(outcome.output, "stopped")

    async def compact(self, model: Model) -> bool:
        """Summarise between turns. It counts towards the workspace's cost, and towards no limit."""
        return await self.window.compact(self._metered(model, Budget()))

    def _metered(self, model: Model, budget: Budget) -> Model:
        from generalagent.loop.metering import metered

        return metered(model, budget, self.workspace.add_cost)

    async def _run_and_save(self, turn: Turn, work: Callable[[], Awaitable[Ending]]) -> Ending:
        """Leave the history valid and the state saved, even if the work fails."""
        try:
            self.checkpoint.begin_turn()
            return await work()
        except NobodyToAskError:
            return turn.cut_short("needs_approval")
        except asyncio.CancelledError:
            self._answer_open_actions("The user interrupted the turn. It did not run.")
            return turn.cut_short("interrupted")
        finally:
            self._answer_open_actions("The turn failed before this could run.")
            await self.checkpoint.end_turn(has_acted=bool(turn.used_tools))

    def _answer_with(self, turn: Turn, answer: str) -> Ending | None:
        """None if it is not of the type that the caller wants, and the model is asked again."""
        if turn.wanted is None:
            return Ending(answer, "done")
        from generalagent.loop.typed_answer import MismatchError

        try:
            return Ending(answer, "done", turn.wanted.value_of(answer))
        except MismatchError as mismatch:
            self.workspace.append(Message("user", str(mismatch), "note"))
            return None

    def _ask_again(self, turn: Turn, reply: Reply) -> None:
        turn.broken_replies = 0 if reply.actions else turn.broken_replies + 1
        if turn.broken_replies == _MOST_BROKEN_REPLIES:
            raise ModelError(f"The model keeps {_fault_of(reply)}. Nothing was run.")
        fault = _FAULTS.get(reply.problem or "", "The block was not finished")
        self.session.bus.emit(Notice(f"{fault}, so it did not run. Asking again.", warning=True))
        advice = prompts.render(
            "unfinished_block", cut=reply.was_cut_off, problem=reply.problem, others_ran=bool(reply.actions)
        )
        self.workspace.append(Message("user", advice, "note"))

    async def _follow_up(self) -> bool:
        """Let an interpreter keep the turn going, as a plan does with its next step."""
        for interpreter in self.lineup.all:
            text = await resolved(interpreter.follow_up(self.window.messages))
            if text:
                self.workspace.append(Message("user", text, "follow_up", name=name_of(interpreter)))
                await self.checkpoint.save()
                return True
        return False

    def _answer_open_actions(self, why: str) -> None:
        """Give a result to each action of the latest reply that has none. Usually all have one."""
        for message in unanswered(self.workspace, why):
            self.workspace.append(message)


def _fault_of(reply: Reply) -> str:
    if reply.problem == "call_as_text":
        return "writing tool calls as text, which its server does not recognise"
    if reply.problem == "unknown_language":
        return "writing blocks in a language that no interpreter takes"
    if reply.problem == "fence_within_a_line":
        return "opening its blocks in the middle of a line"
    how = "at its output limit (GENERALAGENT_MAX_TOKENS)" if reply.was_cut_off else "without closing it clearly"
    return f"ending its reply inside a block, {how}"


def _stage_to_blame(error: Exception, turn: Turn) -> Stage:
    if isinstance(error, ModelError):
        return "llm"
    return "workspace" if isinstance(error, WorkspaceError) else turn.to_blame

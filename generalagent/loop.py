"""The one agent loop: ask the model, act, and repeat until there is nothing left to do."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from generalagent import prompts, scanner
from generalagent.actions import Actions
from generalagent.bus import resolved
from generalagent.checkpoint import Checkpoint
from generalagent.context import Context
from generalagent.errors import (
    AgentError,
    ContextOverflowError,
    ModelError,
    NobodyToAskError,
    NoToolsError,
    WorkspaceError,
)
from generalagent.events import (
    FilesChanged,
    ModelFinished,
    ModelStarted,
    Notice,
    Reasoning,
    Result,
    Stage,
    StopReason,
    Text,
    TurnFailed,
    TurnFinished,
    TurnStarted,
)
from generalagent.interpreter.base import Interpreter, matching, name_of
from generalagent.interpreter.native import NativeTools
from generalagent.live import LiveState
from generalagent.llm.base import Model, Request, message_tokens
from generalagent.messages import Message, Usage
from generalagent.notes import Notes
from generalagent.recovery import unanswered
from generalagent.reply import Reply, get_reply
from generalagent.session import Session
from generalagent.text import well_formed
from generalagent.workspace.files.changes import outside_reach
from generalagent.workspace.workspace import Workspace

Ending = tuple[str, StopReason]
_MOST_BROKEN_REPLIES = 3


@dataclass
class Loop:
    workspace: Workspace
    session: Session
    context: Context
    live: LiveState
    checkpoint: Checkpoint
    notes: Notes
    actions: Actions
    inputs: Sequence[Interpreter]
    outputs: Sequence[Interpreter]
    system_prompt: Callable[[Sequence[Message]], str]
    tools: NativeTools
    max_steps: int
    _usage: Usage = field(default_factory=Usage)
    _said: list[str] = field(default_factory=list)  # of the latest reply
    _stage: Stage = "input"

    async def answer(self, model: Model, text: str, attached: str) -> Ending:
        """The steps of one turn."""
        self.context.load(model)
        self.session.embed = model.embed
        if (answer := await self._read_input(text, attached)) is not None:
            self._add(Message("assistant", answer))
            return answer, "stopped"
        broken = 0
        for _ in range(self.max_steps):
            interpreters, rules = matching(self.outputs)
            reply = await self._ask(model, rules)
            cut = reply.finish.reason == "length"
            calls = () if cut else reply.finish.calls
            acting = interpreters[reply.match.rule] if reply.match else None
            name, native = name_of(acting) if acting else "", None if cut else reply.finish.native
            self._add(Message("assistant", reply.text, name=name, calls=calls, native=native))
            self._stage = "tool"
            if acting and reply.match:
                outcome = await self.actions.perform(acting, reply.match.text)
                if outcome.stop:
                    return outcome.output or reply.text, "stopped"
            elif calls:
                for call in calls:
                    await self.actions.perform(self.tools.caller(call.name), call.arguments, call.id)
            elif reply.problem or reply.finish.calls:
                if (broken := broken + 1) == _MOST_BROKEN_REPLIES:
                    why = "at its output limit (GENERALAGENT_MAX_TOKENS)" if cut else "without closing it clearly"
                    raise ModelError(f"The model keeps ending its reply inside a block, {why}. Nothing was run.")
                self.session.bus.emit(Notice("The block was not finished, so it did not run. Asking again.", True))
                self._add(Message("user", prompts.render("unfinished_block", cut=cut, problem=reply.problem), "note"))
                continue
            elif cut:
                self.session.bus.emit(Notice("The reply stopped at the model's output limit.", True))
                return reply.text, "length"
            elif not await self._follow_up():
                return reply.text, "done"
            broken = 0
        return "".join(self._said), "max_steps"

    async def run_typed(self, text: str, interpreter: Interpreter, block: str, approved: bool) -> Ending:
        """A turn in which the user runs a block, and the model only sees it later."""
        self.context.add(self.workspace.append(Message("user", text), begins_turn=True, ends_redo=False))
        return (await self.actions.perform(interpreter, block, approved=approved)).output, "stopped"

    async def turn(self, text: str, steps: Callable[[], Awaitable[Ending]]) -> Result:
        """Around the steps: however they end, the history is left valid and the state is saved."""
        bus = self.session.bus
        self._usage, self._said, self._stage = Usage(), [], "input"
        self.actions.used = []
        self.session.turn, self.session.request = self.session.turn + 1, self.session.secrets.mask(text)
        bus.emit(TurnStarted(text))
        for event in bus.take_early():
            bus.emit(event)
        try:
            try:
                self.checkpoint.begin_turn()
                answer, reason = await steps()
            except NobodyToAskError:
                self._close_step("It needed approval, and nobody could be asked. It did not run.")
                answer, reason = "".join(self._said), "needs_approval"
            except asyncio.CancelledError:
                answer, reason = "".join(self._said), "interrupted"
                self._close_step("The user interrupted the turn. It did not run.")
            finally:
                self._close_step("The turn failed before this could run.")
                await self._wrap_up()
        except Exception as error:
            stage = "workspace" if isinstance(error, WorkspaceError) else self._stage
            bus.emit(TurnFailed(str(error), "llm" if isinstance(error, ModelError) else stage))
            await bus.drain()
            raise
        self.session.was_interrupted = reason == "interrupted"
        result = Result(answer.strip(), self.actions.used, reason, self._usage)
        bus.emit(TurnFinished(result))
        with suppress(asyncio.CancelledError):  # there is nothing left to interrupt
            await bus.drain()
        return result

    async def _read_input(self, text: str, attached: str) -> str | None:
        """Store the user's message as input interpreters leave it. Gives their answer, if they have one."""
        interpreters, rules = matching(self.inputs, typed=True)
        pieces, message = scanner.split(text, rules), Message("user", text, attached=attached)
        matches = [piece for piece in pieces if isinstance(piece, scanner.Match)]
        if matches:
            changes_files = any(interpreters[match.rule].changes_files for match in matches)
            async with self.actions.recorded(message, changes_files, begins_turn=True) as recording:
                outcomes = []
                for match in matches:  # the user wrote these, which is their approval
                    outcome = await self.actions.run(recording, interpreters[match.rule], match.text, None, False)
                    outcomes.append(outcome)
                    if outcome.status != "done":
                        recording.message = message
                        raise asyncio.CancelledError if outcome.status == "interrupted" else AgentError(outcome.output)
                outputs = (outcome.output for outcome in outcomes)
                text = "".join(piece if isinstance(piece, str) else next(outputs) for piece in pieces)
                answered = any(outcome.stop for outcome in outcomes)
                recording.message = message = message if answered else replace(message, content=text)
            if answered:
                return "\n".join(outcome.output for outcome in outcomes)
        else:
            self._add(message, begins_turn=True)
        found = [await resolved(interpreter.context(text)) for interpreter in self.live.interpreters]
        if any(found) and (entry := self.workspace.log.head):
            extra = "\n\n".join(dict.fromkeys(filter(None, [attached, *found])))
            self.context.add(self.workspace.amend(entry, replace(message, attached=extra)))
        return None

    async def _ask(self, model: Model, rules: Sequence[scanner.Rule]) -> Reply:
        bus, context, self._stage = self.session.bus, self.context, "llm"
        if entry := self.notes.deliver():
            context.add(entry)

        def show(event: Text | Reasoning) -> None:
            if isinstance(event, Text):
                self._said.append(event.text)
            bus.emit(event)

        self._said.clear()
        try:
            for attempt in range(4):
                system = self.session.secrets.mask(well_formed(self.system_prompt(context.messages)))
                request = await context.fit(model, Request(system, (), self.tools.schemas(model)))
                bus.emit(ModelStarted(model.name, context.tokens, context.limit))
                try:
                    reply = await get_reply(model, request, bus, rules, show, self._said.clear)
                    break
                except NoToolsError:
                    if attempt == 3 or not self.tools.do_without(model):
                        raise
                except ContextOverflowError as error:
                    if attempt == 3:
                        raise ModelError(f"{error} Set --context-tokens to the model's real limit.") from error
                    context.overflowed(error)
        except asyncio.CancelledError:
            if self._said:
                self._add(Message("assistant", "".join(self._said)))
            self._add(Message("user", "The user interrupted the reply. Nothing in it was run.", "note"))
            raise
        said = Message("assistant", reply.text, calls=reply.finish.calls)
        usage = reply.finish.usage or Usage(context.tokens, message_tokens(said), estimated=True)
        context.learn(usage)
        self._usage, context.usage = self._usage + usage + context.usage, Usage()
        bus.emit(ModelFinished(reply.text, reply.finish.calls, usage))
        return reply

    async def _follow_up(self) -> bool:
        for interpreter in self.live.interpreters:
            if text := await resolved(interpreter.follow_up(self.context.messages)):
                self._add(Message("user", text, "follow_up", name=name_of(interpreter)))
                await self.checkpoint.save()
                return True
        return False

    def _add(self, message: Message, begins_turn: bool = False) -> None:
        self.context.add(self.workspace.append(message, begins_turn))

    def _close_step(self, why: str) -> None:
        for message in unanswered(self.workspace, why):
            self._add(message)

    async def _wrap_up(self) -> None:
        await self.checkpoint.end_turn()
        if changed := self.checkpoint.changed:
            paths, outside = list(self.workspace.changes.net(changed)), outside_reach(changed)
            if paths or outside:
                self.session.bus.emit(FilesChanged(paths, outside))
        if self.actions.used:
            self.checkpoint.prune()

"""The first part of a step: builds the request, and gets the model's reply to it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from generalagent.approval.gate import Gate
from generalagent.blocks.reading import Conventions, Shown
from generalagent.blocks.rules import Match
from generalagent.common.text import well_formed
from generalagent.errors import ContextOverflowError, ModelError, NoToolsError
from generalagent.events import ModelFinished, ModelStarted, Notice, Text
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.native import NativeTools
from generalagent.interpreter.session import Session
from generalagent.llm.base import Model, Request
from generalagent.llm.tokens import message_tokens
from generalagent.llm.truncation import TruncationError
from generalagent.loop.context_window import ContextWindow
from generalagent.loop.invocation import Invocation
from generalagent.loop.marks import Marks
from generalagent.loop.notes import Notes
from generalagent.loop.reply import Reply, get_reply
from generalagent.loop.turn import Turn
from generalagent.messages import Message, Usage
from generalagent.workspace.workspace import Workspace

_MOST_CHANGED_REQUESTS = 3  # after an overflow, or a refusal of tools
_MOST_EMPTY_REPLIES = 3
_AFTER_AN_EMPTY_REPLY = "Your reply was empty. Go on with the work, or give the user your answer."


@dataclass
class Asker:
    workspace: Workspace
    session: Session
    lineup: Lineup
    tools: NativeTools
    window: ContextWindow
    notes: Notes
    marks: Marks
    gate: Gate

    async def ask(self, turn: Turn, model: Model) -> Reply:
        """Get a reply that says or does something. An empty one is not stored."""
        for attempt in range(1, _MOST_EMPTY_REPLIES + 1):
            if attempt > 1:
                self.session.bus.emit(Notice("The model's reply was empty. Asking again."))
            if attempt == _MOST_EMPTY_REPLIES:  # it is no accident, so the same request would get the same
                self.workspace.append(Message("user", _AFTER_AN_EMPTY_REPLY, "note"))
            reply = await self._ask_once(turn, model)
            if not reply.is_empty:
                return reply
        raise ModelError(
            f"{model.name} gave {_MOST_EMPTY_REPLIES} empty replies. Reword the request, or change --model."
        )

    async def _ask_once(self, turn: Turn, model: Model) -> Reply:
        """If the user interrupts the reply, what came so far is stored."""
        turn.to_blame = "llm"
        self.notes.deliver()
        turn.reply_so_far.clear()
        try:
            reply = await self._ask_until_accepted(turn, model, self._conventions(model))
        except asyncio.CancelledError:
            if turn.reply_so_far:
                self.workspace.append(Message("assistant", "".join(turn.reply_so_far)))
            self.workspace.append(Message("user", "The user interrupted the reply. Nothing in it was run.", "note"))
            raise
        usage = reply.finish.usage or self._estimated_usage(reply)
        self.window.learn(usage)
        turn.usage += usage + self.window.take_summaries_usage()
        self.session.bus.emit(ModelFinished(reply.text, reply.finish.calls, usage))
        return reply

    def _conventions(self, model: Model) -> Conventions:
        matchers = self.lineup.for_replies()

        def is_asked_about(match: Match) -> bool:
            return not self.gate.auto_run and Invocation(matchers.interpreters[match.rule], match.text).asks

        uses_mark = partial(self.marks.are_used_by, model)
        return Conventions(matchers.rules, uses_mark, is_asked_about, has_tools=self.tools.are_there)

    async def _ask_until_accepted(self, turn: Turn, model: Model, conventions: Conventions) -> Reply:
        """A request that is refused as too long, or for its tools, is changed and sent again."""
        changes_left = _MOST_CHANGED_REQUESTS
        while True:
            request = await self._request(model)
            try:
                return await self._send(turn, model, request, conventions)
            except NoToolsError:
                if not changes_left or not self.tools.do_without(model):
                    raise
            except ContextOverflowError as error:
                if isinstance(error, TruncationError):
                    turn.usage += error.usage
                if not changes_left:
                    raise error.with_advice("Set --context-tokens to the model's real limit.") from error
                self.window.overflowed(error)
            changes_left -= 1

    async def _request(self, model: Model) -> Request:
        prompt = self.lineup.system_prompt(self.window.messages, is_confined=self.session.sandbox is not None)
        system = self.session.secrets.mask(well_formed(prompt))
        tools = self.session.secrets.mask_json(self.tools.schemas(model))
        request = await self.window.fit(model, Request(system, (), tools))
        return replace(request, messages=_calls_answered_first(request.messages))

    async def _send(self, turn: Turn, model: Model, request: Request, conventions: Conventions) -> Reply:
        bus = self.session.bus

        def show(event: Shown) -> None:
            if isinstance(event, Text):
                turn.reply_so_far.append(event.text)
            bus.emit(event)

        bus.emit(ModelStarted(model.name, self.window.tokens, self.window.limit))
        return await get_reply(model, request, bus, conventions, show, turn.reply_so_far.clear, self.session.secrets)

    def _estimated_usage(self, reply: Reply) -> Usage:
        said = Message("assistant", reply.text, calls=reply.finish.calls, native=reply.finish.native)
        return Usage(self.window.tokens, message_tokens(said), estimated=True)


def _calls_answered_first(messages: Sequence[Message]) -> Sequence[Message]:
    """A reply's blocks run before its native calls, but providers want the calls' results right after the reply."""
    if not any(message.calls and message.name for message in messages):
        return messages
    ordered: list[Message] = []
    next_answer = 0
    for message in messages:
        if message.role == "tool":
            ordered.insert(next_answer, message)
            next_answer += 1
            continue
        ordered.append(message)
        if message.role == "assistant":
            next_answer = len(ordered)
    return ordered

"""The way from a session to the editor. It keeps what is sent in order, and may be used from any thread."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from acp import Client, RequestError, schema
from pydantic import ValidationError

from generalagent.acp import content
from generalagent.acp.inert import InertStream

T = TypeVar("T")
Update = Any  # one of the SDK's many kinds of session update
_BETWEEN_REDRAWS = 0.1  # seconds


def hand_to(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run it on another thread's loop, where it must not count as a part of the caller's action."""
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, loop)


class Channel:
    def __init__(self, client: Client, loop: asyncio.AbstractEventLoop, session_id: str) -> None:
        """`loop` is the connection's."""
        self.session_id = session_id
        self._client = client
        self._loop = loop
        self._in_order = asyncio.Lock()
        self._redraws: dict[str, Callable[[], Update]] = {}  # those that are due, by tool call
        self._questions: set[Future[str | None]] = set()
        self._line_ends = 2  # how many the agent's message ends with
        self._message = InertStream()
        self._thought = InertStream()

    def send(self, update: Update) -> None:
        if isinstance(update, schema.ToolCallStart | schema.UserMessageChunk):  # an editor starts afresh after these
            self._finish_texts()
        hand_to(self._loop, self._deliver(update))

    def write(self, text: str) -> None:
        """Add to the agent's message."""
        if not text:
            return
        bare = text.rstrip("\n")
        self._line_ends = len(text) - len(bare) + (0 if bare else self._line_ends)
        self._send_text(schema.AgentThoughtChunk, self._thought.finish())
        self._send_text(schema.AgentMessageChunk, self._message.feed(text))

    def think(self, text: str) -> None:
        """Add to the model's reasoning."""
        if not text:
            return
        self._send_text(schema.AgentMessageChunk, self._message.finish())
        self._send_text(schema.AgentThoughtChunk, self._thought.feed(text))

    def end_paragraph(self) -> None:
        self.write("\n" * (2 - self._line_ends))

    def begin_message(self) -> None:
        self._line_ends = 2

    def paragraph(self, markdown: str) -> None:
        self.end_paragraph()
        self.write(f"{markdown}\n\n")

    def say(self, text: str) -> None:
        """A paragraph of our own, which is not read as Markdown."""
        self.paragraph(content.escaped(text))

    def redraw(self, call_id: str, update: Callable[[], Update]) -> None:
        """Send an update that replaces the one before. Of several in quick succession, only the last is made."""
        hand_to(self._loop, self._redraw_soon(call_id, update))  # the way of `send`, so that neither overtakes

    async def flush(self) -> None:
        """Wait until all that was sent is written."""
        self._finish_texts()
        await asyncio.wrap_future(hand_to(self._loop, self._deliver()))

    async def ask(self, call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]) -> str | None:
        """The id of the option that the user chose. None for anything else, be it a cancel, an error or a new id."""
        question = hand_to(self._loop, self._put(call, options))
        self._questions.add(question)
        try:
            return await asyncio.wrap_future(question)
        finally:
            self._questions.discard(question)

    def drop_questions(self) -> None:
        """Cancel whoever waits in `ask`."""
        for question in list(self._questions):
            question.cancel()

    def _finish_texts(self) -> None:
        self._send_text(schema.AgentThoughtChunk, self._thought.finish())
        self._send_text(schema.AgentMessageChunk, self._message.finish())

    def _send_text(self, kind: type[schema.AgentMessageChunk | schema.AgentThoughtChunk], text: str) -> None:
        if text:
            self.send(kind(content=content.text(text)))

    async def _redraw_soon(self, call_id: str, update: Callable[[], Update]) -> None:
        if not self._redraws:
            self._loop.call_later(_BETWEEN_REDRAWS, self._send_redraws)
        self._redraws[call_id] = update

    def _send_redraws(self) -> None:
        hand_to(self._loop, self._deliver())

    async def _deliver(self, *updates: Update) -> None:
        due = [update() for update in self._redraws.values()]
        self._redraws.clear()
        async with self._in_order:
            with suppress(ConnectionError):  # the editor has gone, and the server is about to end
                for update in (*due, *updates):
                    await self._client.session_update(session_id=self.session_id, update=update)

    async def _put(self, call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]) -> str | None:
        await self._deliver()
        try:
            answer = await self._client.request_permission(
                session_id=self.session_id, tool_call=call, options=list(options)
            )
        except (RequestError, ConnectionError, ValidationError):
            return None
        chosen = answer.outcome.option_id if isinstance(answer.outcome, schema.AllowedOutcome) else None
        return chosen if chosen in {option.option_id for option in options} else None

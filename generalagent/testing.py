"""A model with scripted words, for tests of interpreters and tools."""

import json
from collections.abc import AsyncGenerator, Callable, Iterable
from itertools import count
from typing import Any

from generalagent.errors import ModelError
from generalagent.llm.base import Chunk, Finish, Model, Request
from generalagent.messages import ToolCall

Scripted = str | list[ToolCall] | Exception | Callable[[Request], Any]


def tool_call(name: str, /, **arguments: object) -> ToolCall:
    """A native call, to put in a list that stands for one reply."""
    return ToolCall("", name, json.dumps(arguments))


class ScriptedModel(Model):
    """Gives its replies in order, and keeps each request in `requests`.

    A reply is text, a list of `tool_call`s, an exception to raise, or a function from the request to one of those.
    """

    name = "scripted"

    def __init__(
        self, replies: Iterable[Scripted] = (), *more: Scripted, chunk_size: int = 7, context_tokens: int | None = None
    ) -> None:
        if isinstance(replies, str):
            replies = [replies]
        self.replies: list[Scripted] = [*replies, *more]
        self.requests: list[Request] = []
        self.context_tokens = context_tokens
        self._chunk_size = chunk_size

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        self.requests.append(request)
        if not self.replies:
            raise ModelError(f"The script has no reply for request {len(self.requests)}.")
        reply = self.replies.pop(0)
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            for start in range(0, len(reply), self._chunk_size):
                yield reply[start : start + self._chunk_size]
            yield Finish()
        else:
            yield Finish(calls=self._with_ids(reply))

    def _with_ids(self, calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
        """Give an id to each call that has none."""
        ids = (f"call_{len(self.requests)}_{index}" for index in count())
        return tuple(ToolCall(call.id or next(ids), call.name, call.arguments) for call in calls)

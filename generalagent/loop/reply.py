"""Gets one reply from the model: scans it as it streams, and asks again after a passing fault."""

import asyncio
import random
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import asdict, dataclass
from typing import Any

from generalagent.blocks.scanner import Match, Problem, Rule, Scanner
from generalagent.errors import ModelError, TransientError
from generalagent.events import Reasoning, Retrying, Text
from generalagent.events.bus import Bus
from generalagent.llm.base import Chunk, Finish, Model, NativeSoFar, Request
from generalagent.messages import Message, ToolCall, Usage

_FIRST_WAIT = 0.25  # seconds
_WAIT_GROWTH = 3
_MOST_JITTER = 1.3
_LONGEST_WAIT = 60  # seconds
_LONGEST_REPLY = 20_000_000  # characters; far beyond any model's output limit
_TIME_TO_END = 0.05  # seconds that a stream gets to end by itself after an action, which keeps usage and connection


@dataclass(frozen=True)
class Reply:
    text: str  # up to the end of its action
    match: Match | None  # its action, if that is a block
    problem: Problem | None  # why a block that it began cannot run
    finish: Finish
    raw_text: str  # as the model sent it

    @property
    def was_cut_off(self) -> bool:
        return self.finish.reason == "length"

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """The native calls to run. Those of a reply that was cut off may be incomplete."""
        return () if self.was_cut_off else self.finish.calls

    @property
    def is_broken(self) -> bool:
        """Whether it began an action, and has none that can run."""
        has_begun_one = bool(self.problem or self.finish.calls)
        return has_begun_one and not (self.match or self.calls)

    def as_message(self, interpreter_name: str) -> Message:
        native = None if self.was_cut_off else self.finish.native
        return Message("assistant", self.text, name=interpreter_name, calls=self.calls, native=native)


async def get_reply(
    model: Model,
    request: Request,
    bus: Bus,
    rules: Sequence[Rule] = (),
    show: Callable[[Text | Reasoning], None] = lambda event: None,
    before_retry: Callable[[], None] = lambda: None,
) -> Reply:
    """The reply comes from the model's cache, if it has one and that knows the request."""
    cache = model.cache
    key = _cache_key(model, request, rules) if cache else None
    stored = cache.get(key)[0] if cache else None
    attempt = 0
    while True:
        try:
            chunks = _replayed(stored) if stored else model.stream(request)
            reply = await _read(chunks, Scanner(rules, show), show, bus)
        except TransientError as error:
            attempt += 1
            before_retry()
            await _wait_before_retry(error, attempt, bus)
            continue
        if cache and not stored and _is_worth_storing(reply):
            cache.put((key, {"text": reply.raw_text, **asdict(reply.finish)}))
        return reply


async def _wait_before_retry(error: TransientError, attempt: int, bus: Bus) -> None:
    """Raises ModelError if there is to be no retry."""
    if attempt > error.retries:
        raise error.with_advice(f"(tried {attempt} times)") from error
    seconds = error.retry_after
    if seconds is None:
        seconds = _FIRST_WAIT * _WAIT_GROWTH ** (attempt - 1) * random.uniform(1, _MOST_JITTER)
    if seconds > _LONGEST_WAIT:
        raise error.with_advice(f"(it asks for a wait of {seconds:.0f} s; try again then)") from error
    bus.emit(Retrying(str(error), round(seconds, 2), attempt))
    await bus.drain()
    await asyncio.sleep(seconds)


def _cache_key(model: Model, request: Request, rules: Sequence[Rule]) -> list[object]:
    messages = [
        [message.role, message.text, message.calls, message.call_id, *(image.sha256 for image in message.images)]
        for message in request.messages
    ]
    return [model.identity, request.system, messages, request.tools, [rule.template for rule in rules]]


def _is_worth_storing(reply: Reply) -> bool:
    is_empty = not (reply.text or reply.calls)
    return not (reply.was_cut_off or reply.problem or is_empty)


async def _replayed(stored: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
    yield stored["text"]
    yield Finish("stop", Usage(), tuple(ToolCall(**call) for call in stored["calls"]), stored["native"])


async def _read(
    chunks: AsyncGenerator[Chunk, None], scanner: Scanner, show: Callable[[Reasoning], None], bus: Bus
) -> Reply:
    finish = None
    native = None
    texts = []
    length = 0
    async with aclosing(chunks):
        async for chunk in chunks:
            if isinstance(chunk, str):
                scanner.feed(chunk)
                texts.append(chunk)
                length += len(chunk)
                if length > _LONGEST_REPLY:
                    raise ModelError(f"The reply passed {_LONGEST_REPLY:,} characters. Set GENERALAGENT_MAX_TOKENS.")
            elif isinstance(chunk, Finish):
                finish = chunk
            elif isinstance(chunk, NativeSoFar):
                native = chunk.native
            else:
                show(chunk)
            await bus.drain()
            if scanner.done:
                finish = await _finish_after_action(chunks)
                break
    if finish is None:
        raise TransientError("The connection ended before the reply did.")
    scanner.finish(complete=finish.reason == "stop")
    if scanner.done:  # the first action ends the reply, so calls that follow it don't count
        finish = Finish(finish.reason, finish.usage, native=finish.native or native)
    return Reply(scanner.text, scanner.match, scanner.problem, finish, "".join(texts))


async def _finish_after_action(chunks: AsyncIterator[Chunk]) -> Finish:
    """The stream's own end, if that comes at once and with nothing before it."""
    finish = Finish()
    with suppress(TimeoutError, ModelError):
        async with asyncio.timeout(_TIME_TO_END):
            async for chunk in chunks:
                if isinstance(chunk, Finish):
                    finish = chunk
                elif not isinstance(chunk, str) or chunk.strip():
                    break
    return finish

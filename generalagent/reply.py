"""Gets one reply from the model: scans it as it streams, and asks again after a passing fault."""

import asyncio
import random
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import asdict, dataclass
from typing import Any

from generalagent.bus import Bus
from generalagent.errors import ModelError, TransientError
from generalagent.events import Reasoning, Retrying, Text
from generalagent.llm.base import Chunk, Finish, Model, Request
from generalagent.messages import ToolCall, Usage
from generalagent.scanner import Match, Problem, Rule, Scanner

_LONGEST_WAIT = 60
_LONGEST_REPLY = 20_000_000  # characters; far beyond any model's output limit
_LAST_WORD = 0.05  # seconds that a stream gets to end by itself after an action, which keeps usage and connection


@dataclass(frozen=True)
class Reply:
    text: str
    match: Match | None
    problem: Problem | None
    finish: Finish


async def get_reply(
    model: Model,
    request: Request,
    bus: Bus,
    rules: Sequence[Rule] = (),
    show: Callable[[Text | Reasoning], None] = lambda event: None,
    retrying: Callable[[], None] = lambda: None,
) -> Reply:
    key = stored = None
    if cache := model.cache:
        messages = [[message.role, message.text, message.calls, message.call_id] for message in request.messages]
        key = [model.identity, request.system, messages, request.tools, [rule.template for rule in rules]]
        (stored,) = cache.get(key)
    attempt = 0
    while True:
        try:
            chunks = _replayed(stored) if stored else model.stream(request)
            reply, raw = await _read(chunks, Scanner(rules, show), show, bus)
            if (
                cache
                and not stored
                and reply.finish.reason == "stop"
                and not reply.problem
                and (reply.text or reply.finish.calls)
            ):
                cache.put((key, {"text": raw, **asdict(reply.finish)}))
            return reply
        except TransientError as error:
            attempt += 1
            retrying()
            if attempt > error.retries:
                raise ModelError(f"{error} (tried {attempt} times)") from error
            seconds = (
                0.25 * 3 ** (attempt - 1) * random.uniform(1, 1.3) if error.retry_after is None else error.retry_after
            )
            if seconds > _LONGEST_WAIT:
                raise ModelError(f"{error} (it asks for a wait of {seconds:.0f} s; try again then)") from error
            bus.emit(Retrying(str(error), round(seconds, 2), attempt))
            await bus.drain()
            await asyncio.sleep(seconds)


async def _replayed(stored: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
    yield stored["text"]
    yield Finish("stop", Usage(), tuple(ToolCall(**call) for call in stored["calls"]), stored["native"])


async def _read(
    chunks: AsyncGenerator[Chunk, None], scanner: Scanner, show: Callable[[Reasoning], None], bus: Bus
) -> tuple[Reply, str]:
    """The reply, and the text that it was scanned from."""
    finish, length, raw = None, 0, []
    async with aclosing(chunks):
        async for chunk in chunks:
            if isinstance(chunk, str):
                scanner.feed(chunk)
                raw.append(chunk)
                if (length := length + len(chunk)) > _LONGEST_REPLY:
                    raise ModelError(f"The reply passed {_LONGEST_REPLY:,} characters. Set GENERALAGENT_MAX_TOKENS.")
            elif isinstance(chunk, Finish):
                finish = chunk
            else:
                show(chunk)
            await bus.drain()
            if scanner.done:
                finish = await _last_word(chunks)
                break
    if finish is None:
        raise TransientError("The connection ended before the reply did.")
    scanner.finish(complete=finish.reason == "stop")
    if scanner.done:  # the first action ends the reply, so calls that follow it don't count
        finish = Finish(finish.reason, finish.usage)
    return Reply(scanner.text, scanner.match, scanner.problem, finish), "".join(raw)


async def _last_word(chunks: AsyncIterator[Chunk]) -> Finish:
    finish = Finish()
    with suppress(TimeoutError, ModelError):
        async with asyncio.timeout(_LAST_WORD):
            async for chunk in chunks:
                if isinstance(chunk, Finish):
                    finish = chunk
                elif not isinstance(chunk, str) or chunk.strip():
                    break
    return finish

"""Gets one reply from the model: scans it as it streams, and asks again after a passing fault."""

import asyncio
import random
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from generalagent.blocks.reading import Conventions, Found, Problem, Reading, Shown
from generalagent.blocks.rules import Rule
from generalagent.blocks.scanner import Scanner
from generalagent.common.masking import Secrets
from generalagent.errors import ModelError, TransientError
from generalagent.events import Retrying
from generalagent.events.bus import Bus
from generalagent.llm.base import Chunk, Finish, Model, NativeSoFar, Request
from generalagent.llm.truncation import truncation
from generalagent.messages import Message, ToolCall, Usage

_FIRST_WAIT = 0.25  # seconds
_WAIT_GROWTH = 3
_MOST_JITTER = 1.3
_LONGEST_WAIT = 60  # seconds
_LONGEST_REPLY = 20_000_000  # characters; far beyond any model's output limit
_TIME_TO_END = 2  # seconds of silence, after which a stream whose reply has ended is left
_ALL_IS_ANSWER = Conventions()


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning, and without what followed its end
    actions: Sequence[Found]  # those that are blocks
    problem: Problem | None  # why its last block cannot run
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
    def is_empty(self) -> bool:
        """Whether the model chose to say nothing and do nothing."""
        return not (self.text.strip() or self.calls or self.was_cut_off or self.problem)

    @property
    def is_broken(self) -> bool:
        """Whether it began an action that cannot run."""
        return self.problem is not None or self.calls != self.finish.calls

    def has_block_after(self, place: int) -> bool:
        end = self.actions[place].end
        return any(self.text.find(fence, end) >= 0 for fence in ("```", "~~~"))

    def as_message(self, model: str, block_names: Sequence[str]) -> Message:
        is_marked = any(found.match.marking == "marked" for found in self.actions)
        return Message(
            "assistant",
            self.text,
            name=block_names[0] if block_names else "",
            later_names=tuple(block_names[1:]),
            marked_by=model if is_marked else "",
            calls=self.calls,
            native=None if self.was_cut_off else self.finish.native,
        )


async def get_reply(
    model: Model,
    request: Request,
    bus: Bus,
    conventions: Conventions = _ALL_IS_ANSWER,
    show: Callable[[Shown], None] = lambda event: None,
    before_retry: Callable[[], None] = lambda: None,
    secrets: Secrets | None = None,
) -> Reply:
    """The reply comes from the model's cache, if it has one and that knows the request. No secret goes into it."""
    cache = model.cache
    key = _cache_key(model, request, conventions.rules) if cache else None
    stored = cache.get(key)[0] if cache else None
    attempt = 0
    while True:
        try:
            chunks = _replayed(stored) if stored else model.stream(request)
            reply = await _read(chunks, conventions, show, bus)
        except TransientError as error:
            attempt += 1
            before_retry()
            await _wait_before_retry(error, attempt, bus)
            continue
        overflow = truncation(model, request, reply.finish.usage)
        if overflow:
            before_retry()
            bus.emit(Retrying(str(overflow), 0, attempt + 1))
            raise overflow
        if cache and not stored and _is_worth_storing(reply):
            value = {"text": reply.raw_text, **asdict(reply.finish)}
            if not (secrets or Secrets(model.keys)).any_in(value):  # masked, its blocks would not run as written
                cache.put((key, value))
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
    return not (reply.was_cut_off or reply.problem or reply.is_empty)


async def _replayed(stored: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
    yield stored["text"]
    yield Finish("stop", Usage(), tuple(ToolCall(**call) for call in stored["calls"]), stored["native"])


async def _read(
    chunks: AsyncGenerator[Chunk, None], conventions: Conventions, show: Callable[[Shown], None], bus: Bus
) -> Reply:
    """The stream is read to its end where it can be, since the provider's count of tokens comes last."""
    reading = Reading(conventions, show)
    scanner = Scanner(conventions.rules, reading)
    finish = None
    native = None
    texts = []
    length = 0
    async with aclosing(chunks):
        while not reading.is_done:
            chunk = await (_next_after_the_end(chunks) if reading.has_ended else anext(chunks, None))
            if chunk is None:
                break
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
    if finish is None and not (reading.has_ended or reading.is_done):
        raise TransientError("The connection ended before the reply did.")
    finish = finish or Finish(native=native)
    scanner.finish(complete=finish.reason == "stop")
    reading.finish()
    if reading.has_dropped_text:  # the calls came after it, and no limit cut the part that counts
        finish = replace(finish, reason="stop", calls=())
    return Reply(reading.text, reading.actions, reading.problem, finish, "".join(texts))


async def _next_after_the_end(chunks: AsyncIterator[Chunk]) -> Chunk | None:
    """The reply is whole, so a stream that now stalls or fails is no loss."""
    with suppress(TimeoutError, ModelError):
        async with asyncio.timeout(_TIME_TO_END):
            return await anext(chunks, None)
    return None

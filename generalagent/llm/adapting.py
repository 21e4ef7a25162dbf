"""Sends a request with what the model takes, and with less if it refuses."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace

from generalagent.errors import ModelError
from generalagent.events import Notice
from generalagent.llm.allowance import Allowance, Refused, is_about_reasoning, is_from_a_template, picture_names
from generalagent.llm.base import Chunk, Request, in_thread
from generalagent.llm.scaling import PictureLimits
from generalagent.messages import Message

Send = Callable[[Request], AsyncGenerator[Chunk, None]]
_FAILURES_BEFORE_DOUBT = 3  # in a row, after which a fault that names no cause may be due to the pictures
_MOST_TRIES = 12
_TAKES_NONE = "does not take pictures, so it gets a note in the place of each"


class Adapter:
    """Remembers what one model has taken and refused."""

    def __init__(self, model: str, limits: PictureLimits) -> None:
        self._model = model
        self._allowance = Allowance(limits)
        self._pictures_taken: frozenset[str] = frozenset()
        self._failures = 0

    async def stream(self, request: Request, send: Send, has_pictures_in_results: bool) -> AsyncGenerator[Chunk, None]:
        errors: list[ModelError] = []
        tries = [self._allowance]
        tried: set[Allowance] = set()
        while tries and len(tried) < _MOST_TRIES:
            allowance = tries.pop(0)
            if allowance in tried:
                continue
            tried.add(allowance)
            messages = await _allowed(request.messages, allowance, has_pictures_in_results)
            async with aclosing(send(replace(request, messages=messages))) as reply:
                try:
                    first = await anext(reply)
                except StopAsyncIteration:
                    return
                except ModelError as error:
                    if not errors:
                        self._failures += 1
                        tries = self._tries_after(error, messages, allowance)
                    elif _is_passing_or_final(error, errors[0]):
                        raise
                    elif all(error.provider_said != earlier.provider_said for earlier in errors):  # one fault is past
                        tries = self._tries_after(error, messages, allowance) + tries
                    errors.append(error)
                    continue
                if errors:
                    for notice in self._adopt(allowance, errors[0]):
                        yield notice
                self._failures = 0
                self._pictures_taken |= picture_names(messages)
                yield first
                async for chunk in reply:
                    yield chunk
                return
        # A complaint that the reasoning is missing is of our own making.
        raise next((error for error in reversed(errors) if not is_about_reasoning(error)), errors[0])

    def stop_sending_pictures(self) -> Notice:
        self._allowance = replace(self._allowance, limits=PictureLimits(count=0))
        return Notice(f"{self._model} {_TAKES_NONE}.")

    def _tries_after(self, error: ModelError, messages: Sequence[Message], allowance: Allowance) -> list[Allowance]:
        keeps_failing = self._failures >= _FAILURES_BEFORE_DOUBT
        return Refused(error, messages, allowance, self._pictures_taken, keeps_failing).allowances_to_try()

    def _adopt(self, allowance: Allowance, error: ModelError) -> list[Notice]:
        """Keep an allowance that worked, and give what the user should know of it."""
        before = self._allowance
        self._allowance = allowance
        count = allowance.limits.count
        if count != before.limits.count and count == 0:
            what = _TAKES_NONE
        elif count != before.limits.count:
            what = f"limits the pictures in a request to {count}, so it gets a note in the place of older ones"
        elif allowance.refused_pictures != before.refused_pictures:
            what = "refused a picture, so it gets a note in its place"
        elif allowance.refused_calls != before.refused_calls:
            what = "refused earlier tool calls, so it gets them as text"
        else:
            return []
        return [Notice(f"{self._model} {what}. The provider said: {error.provider_said}")]


async def _allowed(messages: Sequence[Message], allowance: Allowance, has_pictures_in_results: bool) -> list[Message]:
    if any(message.images for message in messages):  # scaling them would hold up the event loop
        return await in_thread(allowance.applied, messages, has_pictures_in_results)
    return allowance.applied(messages, has_pictures_in_results)


def _is_passing_or_final(error: ModelError, first: ModelError) -> bool:
    """Say whether a later try failed in a way that tells nothing about what it left out, such as a rate limit."""
    return error.status not in (first.status, 400, 404, 415, 422) and not is_from_a_template(error)

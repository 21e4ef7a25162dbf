"""The Model contract: all that the loop knows about a provider."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from generalagent.errors import SettingsError
from generalagent.events.types import Notice, Reasoning
from generalagent.llm.cache import Cache
from generalagent.messages import Message, ToolCall, Usage

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """What a model is asked to answer."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()  # each has a name, a description and parameters


@dataclass(frozen=True)
class Finish:
    """The end of a reply. A stream that ends without one was dropped."""

    reason: Literal["stop", "length"] = "stop"
    usage: Usage | None = None
    calls: tuple[ToolCall, ...] = ()
    native: dict[str, Any] | None = None


@dataclass(frozen=True)
class NativeSoFar:
    """What `Finish.native` would be if the reply ended here. It counts if the stream is not read to its end."""

    native: dict[str, Any]


Chunk = str | Reasoning | Notice | NativeSoFar | Finish


def native_from(message: Message, api: str, model: str) -> dict[str, Any]:
    """Give what a reply keeps for the model that wrote it. For any other model, that is nothing."""
    native = message.native or {}
    return native if native.get(api) == model else {}


class Model(ABC):
    """A source of replies. A subclass sets `name` and writes `stream`."""

    name: str
    provider = "custom"
    context_tokens: int | None = None  # set by the user; it beats what the provider knows
    default_context = 128_000
    max_tokens: int | None = None
    temperature: float | None = None
    parameters: dict[str, Any] = {}
    base_url = ""
    cache: Cache | None = None
    keys: Sequence[str] = ()  # to be kept out of results and child processes
    _most_tokens_read = 0

    @abstractmethod
    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """Give text and reasoning as they come, then a Finish. Failures are ModelErrors."""

    async def context_limit(self, needed: int = 0) -> int:
        """Say how many tokens the model takes.

        `needed` is about how many are to be sent, in case the limit is costly to find out.
        """
        return self.context_tokens or self.default_context

    def note_tokens_read(self, count: int) -> int:
        """Take the provider's count for a request, and give the highest that it has given."""
        self._most_tokens_read = max(self._most_tokens_read, count)
        return self._most_tokens_read

    @property
    def identity(self) -> list[object]:
        """All that decides a reply, besides the request."""
        return [self.provider, self.base_url, self.name, self.temperature, self.max_tokens, self.parameters]

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        """Give a vector for each text. Only those that the cache lacks are asked for."""
        if self.cache is None:
            return await self._embed(texts, model)
        keys = [[self.provider, self.base_url, model, text] for text in texts]
        vectors = self.cache.get(*keys)
        missing = [index for index, vector in enumerate(vectors) if vector is None]
        if not missing:
            return vectors
        fetched = await self._embed([texts[index] for index in missing], model)
        for index, vector in zip(missing, fetched, strict=True):
            vectors[index] = vector
        new_entries = [(keys[index], vectors[index]) for index in missing]
        self.cache.put(*new_entries)
        return vectors

    async def _embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        raise SettingsError(f"The {self.provider} provider has no embeddings. Unset EMBEDDING_MODEL, or use another.")

    def warm_up(self) -> None:  # noqa: B027 - optional
        """Load the SDK ahead of the first request. Safe to call from another thread."""


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Do as `asyncio.to_thread` does, except that after Ctrl-C the process need not wait for it."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)

"""The Model contract: all that the loop knows about a provider."""

import string
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from generalagent.errors import SettingsError
from generalagent.events import Reasoning
from generalagent.messages import Message, ToolCall, Usage

_LETTERS = (string.ascii_letters + " ").encode()
_NON_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class Request:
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


Chunk = str | Reasoning | Finish


class Model(ABC):
    name: str
    provider = "custom"
    context_tokens: int | None = None  # set by the user; it beats what the provider knows
    default_context = 128_000
    max_tokens: int | None = None
    keys: Sequence[str] = ()  # to be kept out of results and child processes

    @abstractmethod
    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """Text and reasoning as they come, then a Finish. Failures are ModelErrors."""

    async def context_limit(self) -> int:
        return self.context_tokens or self.default_context

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        raise SettingsError(f"{type(self).__name__} has no embeddings. Unset EMBEDDING_MODEL, or use another provider.")

    def warm_up(self) -> None:  # noqa: B027 - optional
        """Load the SDK ahead of the first request. Safe to call from another thread."""


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side: four letters, one digit or sign, or two other bytes to a token."""
    data = text.encode(errors="replace")
    not_letters = data.translate(None, _LETTERS)
    signs = len(not_letters.translate(None, _NON_ASCII))
    return (len(data) - len(not_letters)) // 4 + signs + (len(not_letters) - signs) // 2 + 1


def message_tokens(message: Message) -> int:
    return 5 + estimate_tokens(message.text) + sum(10 + estimate_tokens(call.arguments) for call in message.calls)

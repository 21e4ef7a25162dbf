"""Charges for each request as it ends: a reply, a summary, a try that failed half way, or one that was interrupted."""

import json
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, cast

from generalagent.errors import SettingsError
from generalagent.events import Reasoning
from generalagent.llm.base import Chunk, Finish, Model, Request
from generalagent.llm.prices import Listing, listing_of
from generalagent.llm.tokens import estimate_tokens, message_tokens
from generalagent.loop.turn import Budget
from generalagent.messages import Message, ToolCall, Usage


def metered(model: Model, budget: Budget, record: Callable[[float], None]) -> Model:
    """The model, with the dollars for each request added to `budget` and given to `record`."""
    listing = listing_of(model)
    if listing:
        budget.add(0)  # so that a turn answered from the cache is free, and not unknown
        return cast(Model, _Metered(model, listing, budget, record))
    if budget.limit is not None:
        raise SettingsError(
            f"The price of {model.name} from {model.provider} is not known, so the cost limit could not be kept, and "
            "nothing was sent. Choose another model, or drop --max-cost (GENERALAGENT_MAX_COST) and use --max-steps."
        )
    return model


class _Metered:
    """It stands for the model in all but `stream`, which a reply from the cache never reaches."""

    def __init__(self, model: Model, listing: Listing, budget: Budget, record: Callable[[float], None]) -> None:
        self._model = model
        self._listing = listing
        self._budget = budget
        self._record = record

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __eq__(self, other: object) -> bool:
        """What was learnt of the model in one turn holds in the next."""
        return self._model == (other._model if isinstance(other, _Metered) else other)

    def __hash__(self) -> int:
        return hash(self._model)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        finish = None
        written: list[str] = []
        try:
            async with aclosing(self._model.stream(request)) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, str):
                        written.append(chunk)
                    elif isinstance(chunk, Reasoning):
                        written.append(chunk.text)
                    elif isinstance(chunk, Finish):
                        finish = chunk
                    yield chunk
        finally:
            if finish:
                self._charge(finish.usage or _estimated(request, written, finish.calls))
            elif written:  # a request that was refused costs nothing
                self._charge(_estimated(request, written, ()))

    def _charge(self, usage: Usage) -> None:
        dollars = self._listing.cost(usage)
        self._budget.add(dollars)
        self._record(dollars)


def _estimated(request: Request, written: list[str], calls: tuple[ToolCall, ...]) -> Usage:
    tools = json.dumps(request.tools) if request.tools else ""
    sent = estimate_tokens(request.system + tools) + sum(map(message_tokens, request.messages))
    return Usage(sent, message_tokens(Message("assistant", "".join(written), calls=calls)), estimated=True)

"""How full the model's context is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ContextUse:
    """About how many tokens the next request would have. `limit` is 0 until it is known."""

    tokens: int
    limit: int
    messages: int
    dearer_above: int | None = None  # the tokens that requests are kept below, since the price rises there

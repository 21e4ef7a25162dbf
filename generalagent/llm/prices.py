"""What a model costs and how much it takes in, by the price library's own list. Nothing is fetched."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from generalagent.llm.base import Model
from generalagent.messages import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_OWN_HARDWARE = ("ollama", "local")
# Nobody else can run these, so an endpoint that the library does not know is a gateway to their maker.
_CLOSED_MODEL = re.compile(r"gpt-(?!oss)|chatgpt|codex|o\d|claude|gemini|grok|deepseek-(chat|reasoner)")


@dataclass(frozen=True)
class Listing:
    """A model's entry in the price list."""

    _provider: "Provider"
    _model: "ModelInfo"

    @property
    def window(self) -> int | None:
        return self._model.context_window

    @property
    def dearer_above(self) -> int | None:
        """The input tokens past which a whole request is charged at a higher rate."""
        from genai_prices.types import TieredPrices

        price = self._model.get_prices(datetime.now(UTC)).input_mtok
        if not isinstance(price, TieredPrices):
            return None
        return min((tier.start for tier in price.tiers if tier.price > price.base), default=None)

    def cost(self, usage: Usage) -> float:
        """Dollars for one request. A sum of several would fall into the wrong tier."""
        import genai_prices

        read = max(usage.cached_tokens, 0)
        written = max(usage.cache_write_tokens, 0)
        counts = genai_prices.Usage(
            input_tokens=max(usage.input_tokens, read + written),  # some gateways leave the cached ones out
            cache_read_tokens=read,
            cache_write_tokens=written,
            output_tokens=max(usage.output_tokens, 0),
        )
        return float(self._model.calc_price(counts, self._provider).total_price)


def listing_of(model: Model) -> Listing | None:
    """None for a model that is unknown, or may well run on the user's own hardware."""
    if model.provider in _OWN_HARDWARE:
        return None
    return _look_up(model.name.lower(), model.base_url)


@cache
def _look_up(name: str, endpoint: str) -> Listing | None:
    at_its_endpoint = _find(name, endpoint) if endpoint.startswith("https://") else None
    if at_its_endpoint or not _CLOSED_MODEL.match(name):
        return at_its_endpoint
    return _find(name, None)


def _find(name: str, endpoint: str | None) -> Listing | None:
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_api_url=endpoint)
    except LookupError:
        return None
    return Listing(found.provider, found.model)

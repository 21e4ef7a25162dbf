"""What the price library knows of a model by its name. It works offline, and takes a while to load."""

from functools import cache

from generalagent.llm.base import Model


@cache
def is_known(name: str) -> bool:
    import genai_prices

    try:
        genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name)
    except LookupError:
        return False
    return True


def listed_window(model: Model) -> int:
    """The model's context length as the library has it, or else its provider's usual one."""
    from generalagent.llm.prices import listing_of

    listing = listing_of(model)
    return (listing and listing.window) or model.default_context


async def context_limit(model: Model, needed: int) -> int:
    """What the user or the server says comes before the library."""
    limit = await model.context_limit(needed)
    is_a_guess = limit == model.default_context and not model.context_tokens
    return listed_window(model) if is_a_guess else limit


def price_tier(model: Model, limit: int) -> int | None:
    """Where, below `limit`, requests become dearer. A user who sets the context length has chosen to pay that."""
    from generalagent.llm.prices import listing_of

    listing = None if model.context_tokens else listing_of(model)
    tier = listing.dearer_above if listing else None
    return tier if tier and tier < limit else None

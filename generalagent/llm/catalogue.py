"""What the price library knows of a model by its name. It works offline, and takes a while to load."""

from functools import cache


@cache
def is_known(name: str) -> bool:
    import genai_prices

    try:
        genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name)
    except LookupError:
        return False
    return True

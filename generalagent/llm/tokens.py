"""Estimates how many tokens a text or a message takes, with no tokenizer."""

import re
import string
from collections.abc import Iterator
from typing import Any

from generalagent.messages import Message

_TOKENS_AROUND_A_MESSAGE = 5
_TOKENS_AROUND_A_CALL = 10
_TOKENS_IN_A_PICTURE = 1600  # about what providers count for a large one
_SEALED_CHARACTERS_IN_A_TOKEN = 6  # of reasoning that is encrypted, and then in base64
_LONGEST_LABEL = 80  # characters of an id, a digest or a model's name
_LETTERS = (string.ascii_letters + " ").encode()
_NON_ASCII = bytes(range(128, 256))
_SEALED = re.compile(r"[A-Za-z0-9+/=_.-]+")


def estimate_tokens(text: str) -> int:
    """Give a count that is usually too high: four letters, one digit or sign, or two other bytes to a token."""
    data = text.encode(errors="replace")
    not_letters = data.translate(None, _LETTERS)
    letters = len(data) - len(not_letters)
    signs = len(not_letters.translate(None, _NON_ASCII))
    other_bytes = len(not_letters) - signs
    return letters // 4 + signs + other_bytes // 2 + 1


def output_with_reasoning(counts: dict[str, Any], input_name: str, output_name: str) -> int:
    """Read a provider's count of output. OpenAI's includes reasoning; xAI and Gemini have it only in the total."""
    output: int = counts.get(output_name) or 0
    if counts.get("total_tokens") and counts.get(input_name):
        return max(output, int(counts["total_tokens"] - counts[input_name]))
    details = counts.get(f"{output_name}_details") or {}
    reasoning: int = details.get("reasoning_tokens") or 0
    return output + reasoning if reasoning > output else output


def message_tokens(message: Message) -> int:
    """Estimate the tokens that a message takes in a request."""
    text = _TOKENS_AROUND_A_MESSAGE + estimate_tokens(message.text)
    calls = sum(_TOKENS_AROUND_A_CALL + estimate_tokens(call.arguments) for call in message.calls)
    pictures = _TOKENS_IN_A_PICTURE * len(message.images)
    reasoning = _reasoning_tokens(message.native) if message.native else 0
    return text + calls + pictures + reasoning


def _reasoning_tokens(native: dict[str, Any]) -> int:
    """The same reasoning may be there twice, or both readable and sealed. It takes room once."""
    texts = {text for text in _texts_in(native) if len(text) > _LONGEST_LABEL}
    sealed = {text for text in texts if _SEALED.fullmatch(text)}
    readable_tokens = sum(map(estimate_tokens, texts - sealed))
    return max(readable_tokens, sum(map(len, sealed)) // _SEALED_CHARACTERS_IN_A_TOKEN)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from _texts_in(each)

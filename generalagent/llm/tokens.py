"""Estimates how many tokens a text or a message takes, with no tokenizer."""

import string
from typing import Any

from generalagent.messages import Message

_TOKENS_AROUND_A_MESSAGE = 5
_TOKENS_AROUND_A_CALL = 10
_TOKENS_IN_A_PICTURE = 1600  # about what providers count for a large one
_LETTERS = (string.ascii_letters + " ").encode()
_NON_ASCII = bytes(range(128, 256))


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
    return text + calls + pictures

"""Estimates how many tokens a text or a message takes, with no tokenizer."""

import string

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


def message_tokens(message: Message) -> int:
    """Estimate the tokens that a message takes in a request."""
    text = _TOKENS_AROUND_A_MESSAGE + estimate_tokens(message.text)
    calls = sum(_TOKENS_AROUND_A_CALL + estimate_tokens(call.arguments) for call in message.calls)
    pictures = _TOKENS_IN_A_PICTURE * len(message.images)
    return text + calls + pictures

"""Notices, from its count of tokens, that an endpoint read only a part of a request and said nothing."""

import re

from generalagent.errors import ContextOverflowError
from generalagent.llm.base import Model, Request
from generalagent.messages import Usage

# No tokenizer puts much more into one token than: three digits, three CJK characters, or ten letters of a word.
_AT_LEAST_A_TOKEN = r"\d{1,3}|[\u3040-\u9fff\uac00-\ud7af]{1,3}|[^\W\d_]{1,10}"
_CHARACTERS_IN_A_TOKEN = 4
_LEAST_SHARE_READ = 0.7
_LEAST_SHARE_OF_EARLIER = 0.45  # some servers make room by dropping half
# These are in tokens.
_SMALLEST_CONTEXT = 500  # a lower count is a placeholder
_SMALLEST_LOSS = 2000


class TruncationError(ContextOverflowError):
    """The endpoint answered a part of the request. `usage` is what that reply, which is of no use, has cost."""

    def __init__(self, message: str, limit: int, usage: Usage) -> None:
        super().__init__(message, limit)
        self.usage = usage


def truncation(model: Model, request: Request, usage: Usage | None) -> TruncationError | None:
    """Give the overflow that the endpoint should have reported, if there was one."""
    if usage is None:
        return None
    limit = model.note_tokens_read(usage.input_tokens)
    # A count far below an earlier one has met no limit. It leaves out what the server had in its cache.
    is_a_full_count = usage.input_tokens >= max(limit * _LEAST_SHARE_OF_EARLIER, usage.cached_tokens)
    if limit < _SMALLEST_CONTEXT or not is_a_full_count:
        return None
    texts = [request.system, *(message.text for message in request.messages)]
    if not _falls_short(limit, sum(map(len, texts)) // _CHARACTERS_IN_A_TOKEN):  # a quick way out for most requests
        return None
    least = sum(len(re.findall(_AT_LEAST_A_TOKEN, text)) for text in texts)
    if not _falls_short(limit, least):
        return None
    message = f"The request is too long: {model.name} read only {usage.input_tokens:,} of {least:,} or more tokens."
    return TruncationError(message, limit, usage)


def _falls_short(read: int, sent: int) -> bool:
    return read < sent * _LEAST_SHARE_READ and sent - read >= _SMALLEST_LOSS

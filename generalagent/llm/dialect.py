"""How one endpoint departs from its API, as learnt from what it refuses. `allowance.py` does so for the history."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from generalagent.errors import ModelError
from generalagent.events.types import Notice

# A request means the same without these. Tools and limits are never among them.
_SAMPLING = (
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "logit_bias",
    "seed",
    "reasoning_effort",
)
# These we add ourselves, so the user need not hear of them. Each has the words that a refusal of it may use.
_EXTRAS = {
    "stream_options": r"stream_?options|include_usage",
    "include": r"encrypted content is not supported|['\"`(]include\b",
    "cache_control": r"cache_control",
}
_WORDS_FOR = {name: name.replace("_", "[_. ]?") for name in _SAMPLING} | _EXTRAS


@dataclass(frozen=True)
class Dialect:
    """A change is kept only if the request succeeds with it."""

    left_out: frozenset[str] = frozenset()  # parameters
    # For OpenAI's APIs:
    responses_with_tools: bool = False
    responses_without_tools: bool = False
    limit_name: str = "max_tokens"  # in Chat Completions
    wants_reasoning: bool = False  # in every reply, though another model wrote it
    wants_signatures: bool = False  # likewise, on calls
    wants_null_content: bool = False  # and not "", in a reply that has only calls
    # For Anthropic's:
    most_output: int | None = None
    # For one request only:
    omits_thinking: bool = False
    is_nearly_full: bool = False

    def for_later_requests(self) -> "Dialect":
        return replace(self, omits_thinking=False, is_nearly_full=False)

    def without_refused_parameter(self, error: ModelError, sent: Collection[str]) -> "Dialect | None":
        if not is_invalid_request(error):
            return None
        for name, words in _WORDS_FOR.items():
            if name in sent and re.search(rf"(?<![a-z])(?:{words})(?![a-z])", error.provider_said, re.I):
                return replace(self, left_out=self.left_out | {name})
        return None

    def news_since(self, before: "Dialect", model: str) -> list[Notice]:
        """Give what the user should know of the change."""
        names = [name for name in _SAMPLING if name in self.left_out - before.left_out]
        return [Notice(f"{model} refused the parameter {name}, so it is left out.") for name in names]


def is_invalid_request(error: ModelError) -> bool:
    """Say whether the request was refused for its form, and not for a cause that has its own kind of error."""
    return type(error) is ModelError and error.status in (400, 422)

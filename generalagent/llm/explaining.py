"""Turns a hosted provider's failure into an error of ours, which names the next step.

The patterns hold every provider's wording, since a proxy passes on one provider's words through another's API.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from generalagent.common.masking import Secrets
from generalagent.common.text import one_line
from generalagent.errors import ContextOverflowError, ModelError, NoToolsError, TransientError

INSIDE_A_REPLY = 200  # the status of an error that comes after the reply has begun

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|maximum context|too many tokens|request_too_large", re.I
)
_LIMIT = re.compile(r"(?:n_ctx\W+|context (?:length|window) (?:is|of) |tokens > )(?P<tokens>\d+)")
_NO_QUOTA = re.compile(r"insufficient_quota|credit balance|exceeded your current quota", re.I)
_NO_TOOLS = re.compile(r"support tools|tools? (use |calling )?(is |are )?not supported|tool.choice.* requires")
_PASSING = re.compile(r"overloaded|server_error|api_error|rate_limit|timeout", re.I)


class SettingNames(NamedTuple):
    """The settings that an error tells the user to check."""

    key: str
    endpoint: str
    model: str


class Explainer:
    """Words the errors of one model. `url` is shown, and `keys` never are."""

    def __init__(self, model: str, url: str, keys: Sequence[str], settings: SettingNames) -> None:
        self._model = model
        self._url = url
        self._keys = keys
        self._settings = settings

    def reported(self, status: int, body: object, headers: Mapping[str, str] | None = None) -> ModelError:
        """Explain an error that the provider sent."""
        words = one_line(self._masked(_innermost_message(body)), 400)
        error = self._classify(status, str(body), headers or {}, f"The provider said: {words}")
        error.status = status
        error.provider_said = words
        return error

    def _classify(self, status: int, body: str, headers: Mapping[str, str], said: str) -> ModelError:
        """Choose the first explanation that fits. The order matters, since a body may fit several."""
        settings = self._settings
        if status in (401, 403):
            return ModelError(f"The key was refused ({status}). Check {settings.key}. {said}")
        if _is_out_of_quota(status, body):
            return ModelError(f"The account has no quota left. Add credit, or change {settings.key}. {said}")
        if _is_too_long(status, body):
            return ContextOverflowError(f"The request is too long. {said}", _stated_limit(body))
        if self.lacks_tools(body):
            return NoToolsError(self._model)
        if _may_pass(status, body):
            what = "is limiting the rate of requests" if status == 429 else "had a fault"
            return TransientError(f"The provider {what} ({status}). {said}", retry_after=_seconds_to_wait(headers))
        if _is_unknown_model(status, body):
            advice = f"Check {settings.model} or --model, and {settings.endpoint}."
            return ModelError(f"The model {self._model} was not found. {advice} {said}")
        if "content_filter" in body:
            return self.refusal("the provider's content filter stopped the request")
        hint = " Unset TEMPERATURE." if "temperature" in body else ""
        return ModelError(f"The request was refused ({status}).{hint} {said}")

    def lacks_tools(self, body: str) -> bool:
        """Say whether the provider's error means that the model has no native function calling."""
        return _NO_TOOLS.search(body) is not None

    def refusal(self, why: str) -> ModelError:
        why = why.rstrip(".")
        return ModelError(f"{self._model} refused: {why}. Reword the request, or change {self._settings.model}.")

    def stalled(self) -> TransientError:
        return TransientError(f"{self._url} stopped answering. Check {self._settings.endpoint}.", retries=2)

    def unreachable(self, error: BaseException) -> TransientError:
        cause = self._masked(error) or "the connection was lost"
        cause = one_line(cause, 200).rstrip(".")
        never_connected = "Connect" in type(error).__name__
        return TransientError(
            f"Cannot reach {self._url}: {cause}. Check {self._settings.endpoint}, and that the server is running.",
            retries=2 if never_connected else 4,
        )

    def malformed(self, error: Exception) -> ModelError:
        advice = f"Check {self._settings.endpoint}."
        return ModelError(f"{self._url} sent a reply in an unexpected format ({error!r}). {advice}")

    def _masked(self, value: object) -> str:
        return Secrets(self._keys).mask(str(value))


def _innermost_message(body: object) -> object:
    """Unwrap a body such as {"error": {"message": "…"}}."""
    while isinstance(body, dict):
        inner = body.get("error") or body.get("message")
        if not inner:
            break
        body = inner
    return body


def _is_out_of_quota(status: int, body: str) -> bool:
    if status == 402:
        return True
    is_rate_limit = "rate_limit_exceeded" in body  # which may speak of quota too
    return not is_rate_limit and _NO_QUOTA.search(body) is not None


def _is_too_long(status: int, body: str) -> bool:
    if status == 413:
        return True
    is_rate_limit = status == 429  # which may speak of too many tokens too
    return not is_rate_limit and _OVERFLOW.search(body) is not None


def _may_pass(status: int, body: str) -> bool:
    if status == INSIDE_A_REPLY:
        return _PASSING.search(body) is not None
    return status in (408, 409, 429) or status >= 500


def _is_unknown_model(status: int, body: str) -> bool:
    if status == 404:
        return True
    return re.search(r"model_not_found|invalid model|model.* (not exist|not found)", body, re.I) is not None


def _stated_limit(body: str) -> int | None:
    found = _LIMIT.search(body)
    return int(found["tokens"]) if found else None


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    wait = headers.get("retry-after", "")
    is_number = re.fullmatch(r"\d+(\.\d+)?", wait)
    return float(wait) if is_number else None

"""Turns a hosted provider's failure into an error of ours, which names the next step.

The status and the code decide first. Words decide only among the causes that share a status. The patterns hold every
provider's wording, since a proxy passes on one provider's words through another's API.
"""

import re
import ssl
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from generalagent.common import network
from generalagent.common.masking import Secrets
from generalagent.common.text import one_line
from generalagent.errors import ContextOverflowError, ModelError, NoToolsError, TransientError
from generalagent.llm.report import INSIDE_A_REPLY, Report

_QUOTA_CODES = ("insufficient_quota", "billing_hard_limit_reached", "exceeded_current_quota_error")
_OVERFLOW_CODES = ("context_length_exceeded", "exceed_context_size_error", "request_too_large")
_FILTER_CODES = ("content_filter", "content_policy_violation")
_UNKNOWN_MODEL_CODES = ("model_not_found", "deploymentnotfound", "invalid_model")

# These stay uncompiled, since most runs meet no error.
_OVERFLOW = (
    r"(?i)context[_ ](length|size|window|limit)|prompt is too long|maximum context|too many tokens|request_too_large"
    r"|input token count.{0,40} exceeds|maximum prompt length|exceeded model token limit|input is too long"
    r"|reduce the length of the messages"
)
_LIMIT = (
    r"(?:n_ctx\W+|(?:context|prompt) (?:length|window) (?:is|of)(?: only)? |tokens > |tokens allowed \(|token limit: "
    r"|\bLimit (?=\d+, Requested))(?P<tokens>\d[\d,]*)"
)
_LARGER_THAN_THE_RATE = r"(?i)request too large"
_NO_CREDIT = r"(?i)insufficient[_ ](quota|balance|credit)|credit balance|key limit exceeded"
_QUOTA = r"(?i)exceeded your current quota"
_BY_THE_MINUTE = r"(?i)per.?min"
_QUOTA_OF_THE_DAY = r"PerDay|per-day|limit: 0\b"
_BAD_KEY = r"(?i)API.key.(not valid|invalid|expired)|(incorrect|invalid|valid) API.key"
_MODERATION = r"(?i)moderation|flagged|guardrail|content.(filter|policy)"
_NO_TOOLS = (
    r"support (tools|tool use|function call)|tools? (use |calling`? )?(is |are )?not supported|tool.choice.* requires"
    r"|tools param requires"
)
_UNKNOWN_MODEL = r"(?i)model_not_found|(invalid|not a valid) model|model.* (not exist|not found)"
_PASSING = r"(?i)overloaded|server.error|api_error|rate.limit|time.?d? ?out|unavailable|disconnected|upstream|internal"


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
        report = Report.read(status, body, headers or {})
        words = one_line(self._masked(report.message), 400)
        said = f"The provider said: {words}"
        error = self._by_code(report, said) or self._by_status(report, said) or self._by_words(report, said)
        error.status = report.status
        error.codes = report.codes
        error.provider_said = words
        return error

    def _by_code(self, report: Report, said: str) -> ModelError | None:
        if report.has_code(*_QUOTA_CODES):
            return self._no_quota(said)
        if report.has_code(*_OVERFLOW_CODES):
            return _overflow(report, said)
        if report.has_code(*_FILTER_CODES):
            return self._filtered(said)
        if report.has_code(*_UNKNOWN_MODEL_CODES):
            return self._unknown_model(said)
        if report.has_code("tool_use_failed"):  # Groq could not parse what the model wrote this time
            return TransientError(f"{self._model} wrote a call that the provider could not read. {said}", retries=2)
        return None

    def _by_status(self, report: Report, said: str) -> ModelError | None:
        match report.status:
            case 401:
                return self._bad_key(report, said)
            case 402:
                return self._no_quota(said)
            case 403:
                return self._forbidden(report, said)
            case 407:
                return ModelError(f"The proxy wants a login (407). Put it in the proxy's URL. {said}")
            case 413:
                return _overflow(report, said)
            case 429:
                return self._limited(report, said)
        # 500 is left to the words, since local servers answer so to a request that they cannot take.
        is_passing = report.status in (408, 409, 498) or report.status > 500
        return _fault(report, said) if is_passing else None

    def _by_words(self, report: Report, said: str) -> ModelError:
        """Choose the first explanation that fits. The order matters, since a body may fit several."""
        if report.says(_NO_CREDIT):
            return self._no_quota(said)
        if report.says(_OVERFLOW):
            return _overflow(report, said)
        if self.lacks_tools(report.body):
            return NoToolsError(self._model)
        if report.status == 500 or (report.status == INSIDE_A_REPLY and report.says(_PASSING)):
            return _fault(report, said)
        if report.says(_BAD_KEY):
            return self._bad_key(report, said)
        if report.status == 404 or report.says(_UNKNOWN_MODEL):
            return self._unknown_model(said)
        if "content_filter" in report.body:
            return self._filtered(said)
        hint = " Set GENERALAGENT_STREAM=no." if re.search(r"\bstream(ing)?\b.*(model|support)", report.message) else ""
        return ModelError(f"The request was refused ({report.status}).{hint} {said}")

    def _forbidden(self, report: Report, said: str) -> ModelError:
        if report.says(_MODERATION):
            return self._filtered(said)
        if report.says(_NO_CREDIT):
            return self._no_quota(said)
        advice = f"Check that {self._settings.key} may use {self._model}, and from where you are."
        return ModelError(f"Access was refused (403). {advice} {said}")

    def _limited(self, report: Report, said: str) -> ModelError:
        if report.says(_LARGER_THAN_THE_RATE):  # no wait would let it through
            return _overflow(report, said)
        if report.says(_QUOTA_OF_THE_DAY):  # Gemini names a short wait for that too
            advice = f"Wait, raise the quota, or change {self._settings.model}."
            return ModelError(f"The account has no quota left today for {self._model}. {advice} {said}")
        is_a_rate = report.has_code("rate_limit_exceeded", "resource_exhausted") or report.says(_BY_THE_MINUTE)
        will_pass = is_a_rate or report.seconds_to_wait is not None or "rate_limit_exceeded" in report.body
        if not will_pass and (report.says(_NO_CREDIT) or report.says(_QUOTA)):
            return self._no_quota(said)
        message = f"The provider is limiting the rate of requests (429). {said}"
        return TransientError(message, retry_after=report.seconds_to_wait)

    def _bad_key(self, report: Report, said: str) -> ModelError:
        return ModelError(f"The key was refused ({report.status}). Check {self._settings.key}. {said}")

    def _no_quota(self, said: str) -> ModelError:
        return ModelError(f"The account has no quota left. Add credit, or change {self._settings.key}. {said}")

    def _unknown_model(self, said: str) -> ModelError:
        advice = f"Check {self._settings.model} or --model, and {self._settings.endpoint}."
        return ModelError(f"The model {self._model} was not found. {advice} {said}")

    def _filtered(self, said: str) -> ModelError:
        refusal = self.refusal("the provider's content filter stopped the request")
        return ModelError(f"{refusal} /undo takes a message out of the conversation. {said}")

    def lacks_tools(self, body: str) -> bool:
        """Say whether the provider's error means that the model has no native function calling."""
        return re.search(_NO_TOOLS, body) is not None

    def refusal(self, why: str) -> ModelError:
        why = why.rstrip(".")
        return ModelError(f"{self._model} refused: {why}. Reword the request, or change {self._settings.model}.")

    def stalled(self) -> TransientError:
        advice = f"Check {self._settings.endpoint}, or raise GENERALAGENT_STALL_SECONDS."
        return TransientError(f"{self._url} stopped answering. {advice}", retries=2)

    def unreachable(self, error: BaseException) -> ModelError:
        cause = self._masked(error) or "the connection was lost"
        cause = one_line(cause, 200).rstrip(".")
        if _is_about_a_certificate(error):
            advice = "If your network has an authority of its own, name its certificate's file in REQUESTS_CA_BUNDLE."
            return ModelError(f"The certificate of {self._url} is not trusted: {cause}. {advice}")
        proxy = network.proxy_for(self._url)
        way = f" through the proxy {network.without_login(proxy)}" if proxy else ""
        advice = "the proxy, and NO_PROXY" if proxy else "and that the server is running"
        never_connected = "Connect" in type(error).__name__
        return TransientError(
            f"Cannot reach {self._url}{way}: {cause}. Check {self._settings.endpoint}, {advice}.",
            retries=2 if never_connected else 4,
        )

    def malformed(self, error: Exception) -> ModelError:
        advice = f"Check {self._settings.endpoint}."
        return ModelError(f"{self._url} sent a reply in an unexpected format ({error!r}). {advice}")

    def _masked(self, value: object) -> str:
        return Secrets(self._keys).mask(str(value))


def _overflow(report: Report, said: str) -> ContextOverflowError:
    found = re.search(_LIMIT, report.body)
    limit = int(found["tokens"].replace(",", "")) if found else None
    return ContextOverflowError(f"The request is too long. {said}", limit)


def _fault(report: Report, said: str) -> TransientError:
    return TransientError(f"The provider had a fault ({report.status}). {said}", retry_after=report.seconds_to_wait)


def _is_about_a_certificate(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None

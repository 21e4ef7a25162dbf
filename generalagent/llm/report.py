"""Reads the facts out of an error that a provider sent, whatever shape it gave them."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

INSIDE_A_REPLY = 200  # the status of an error that comes in a reply, and has none of its own

_STATUS_OF_CODE = {
    "invalid_request_error": 400,
    "invalid_argument": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "resource_exhausted": 429,
    "too_many_requests": 429,
}
_FIELDS_OF_A_COMPLAINT = {"detail", "message", "msg", "code", "status", "success"}
_WAIT_IN_WORDS = r"(?i)(?:retry in|try again in|retry after|retryDelay\W+)\s*((?:[\d.]+ ?[a-z]+ ?)+)"
_SPAN = r"(?i)(\d+(?:\.\d+)?) ?(ms|milli|h|m|s)"
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"\d+(\.\d+)?"
_LONGEST_BODY = 20_000  # characters that are searched; a server may echo the whole request


@dataclass(frozen=True)
class Report:
    """An error as the provider sent it."""

    status: int
    codes: frozenset[str]  # in lower case
    message: str
    body: str  # all of it, as text
    seconds_to_wait: float | None

    @classmethod
    def read(cls, status: int, body: object, headers: Mapping[str, str]) -> "Report":
        layers = list(_layers(body))
        fields = [layer for layer in layers if isinstance(layer, dict)]
        codes = [str(each[name]).lower() for each in fields for name in ("code", "status", "type") if each.get(name)]
        text = str(body)[:_LONGEST_BODY]
        wait = _wait_in_headers(headers)
        return cls(
            status=_status_in(codes) if status == INSIDE_A_REPLY else status,
            codes=frozenset(codes),
            message=_message(layers[-1], fields),
            body=text,
            seconds_to_wait=_wait_in_words(text) if wait is None else wait,
        )

    def has_code(self, *codes: str) -> bool:
        return not self.codes.isdisjoint(codes)

    def says(self, words: str) -> bool:
        return re.search(words, self.body) is not None


def is_error(event: Any) -> bool:
    """Say whether what came with status 200 is an error."""
    if isinstance(event, list):  # as Gemini wraps its errors
        return any(map(is_error, event))
    is_only_a_complaint = bool(event) and event.keys() <= _FIELDS_OF_A_COMPLAINT
    return bool(event.get("error")) or event.get("object") == "error" or is_only_a_complaint


def _layers(body: object) -> Iterator[object]:
    """Unwrap a body such as [{"error": {"message": "…"}}], from the outside in."""
    while True:
        yield body
        inner = None
        if isinstance(body, dict):
            inner = body.get("error") or body.get("message")
        elif isinstance(body, list) and len(body) == 1:
            inner = body[0]
        if not inner:
            return
        body = inner


def _message(innermost: object, fields: list[dict[str, Any]]) -> str:
    """Add what the message may leave out: the parameter at fault, and the error of the provider behind OpenRouter."""
    message = str(innermost)
    for each in fields:
        metadata = each.get("metadata")
        behind = metadata.get("raw") if isinstance(metadata, dict) else None
        for detail in (each.get("param"), behind):
            if detail and str(detail) not in message:
                message += f" ({detail})"
    return message


def _status_in(codes: list[str]) -> int:
    for code in codes:
        if re.fullmatch(r"[45]\d\d", code):
            return int(code)
    return next((_STATUS_OF_CODE[code] for code in codes if code in _STATUS_OF_CODE), INSIDE_A_REPLY)


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    milliseconds = headers.get("retry-after-ms", "")
    if re.fullmatch(_NUMBER, milliseconds):
        return float(milliseconds) / 1000
    wait = headers.get("retry-after", "")
    if re.fullmatch(_NUMBER, wait):
        return float(wait)
    with suppress(ValueError):
        return max(parsedate_to_datetime(wait).timestamp() - time.time(), 0)
    return None


def _wait_in_words(text: str) -> float | None:
    """Read a wait such as "Please try again in 1m4.5s"."""
    found = re.search(_WAIT_IN_WORDS, text)
    spans = re.findall(_SPAN, found[1]) if found else []
    return sum(float(count) * _SECONDS_IN[unit.lower()] for count, unit in spans) if spans else None

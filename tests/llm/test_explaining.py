import pytest

from generalagent.errors import ContextOverflowError, ModelError, NoToolsError, TransientError
from generalagent.llm.explaining import Explainer, SettingNames
from tests.support import KEY

reported = Explainer("m", "http://server", [KEY], SettingNames("KEY", "ENDPOINT", "MODEL")).reported

REPORTS = [
    (403, "No.", ModelError),
    (402, "Pay.", ModelError),
    (413, "Large.", ContextOverflowError),
    (400, "prompt is too long", ContextOverflowError),
    (429, "too many tokens per minute", TransientError),
    (429, "rate_limit_exceeded: you exceeded your current quota", TransientError),
    (400, "m does not support tools", NoToolsError),
    (503, "Down.", TransientError),
    (200, "overloaded", TransientError),
    (400, "timeout is not a parameter", ModelError),
    (400, "content_filter", ModelError),
]


@pytest.mark.parametrize(("status", "body", "kind"), REPORTS)
def test_the_kind_of_error_follows_from_the_status_and_the_words(status, body, kind):
    assert type(reported(status, body)) is kind


@pytest.mark.parametrize(("status", "body", "kind"), REPORTS)
def test_every_kind_carries_the_status(status, body, kind):
    assert reported(status, body).status == status


def test_the_providers_words_are_kept_apart_from_ours():
    assert reported(400, {"error": {"message": "No\nway."}}).provider_said == "No way."


def test_the_providers_words_hold_no_key():
    assert KEY not in reported(401, f"Bad key {KEY}").provider_said


def test_an_overflow_has_the_limit_that_was_stated():
    assert reported(400, "prompt is too long: 9000 tokens > 8000 maximum").limit == 8000


@pytest.mark.parametrize(("header", "seconds"), [("1.5", 1.5), ("Fri, 01 Jan 2027 00:00:00 GMT", None)])
def test_a_wait_is_taken_only_as_a_number(header, seconds):
    assert reported(429, "Slow down.", {"retry-after": header}).retry_after == seconds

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


@pytest.mark.parametrize(
    ("words", "headers", "seconds"),
    [
        ("Slow down.", {"retry-after": "1.5"}, 1.5),
        ("Slow down.", {"retry-after": "2", "retry-after-ms": "1200"}, 1.2),
        ("Slow down.", {"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}, 0),
        ("Slow down.", {"retry-after": "soon"}, None),
        ("Please retry in 7.5s.", {}, 7.5),
        ("Please try again in 1m4s. Need more?", {}, 64),
        ("Please try again in 250ms.", {}, 0.25),
        ("Please retry after 6 seconds.", {}, 6),
        ({"message": "Slow down.", "details": [{"retryDelay": "17s"}]}, {}, 17),
        ("Please try again in a while.", {}, None),
    ],
)
def test_the_wait_is_read_from_the_headers_or_the_words(words, headers, seconds):
    assert reported(429, words, headers).retry_after == seconds


QUOTA = "You exceeded your current quota, please check your plan and billing details."


def gemini(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "9s"}]
    return [{"error": {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED", "details": details}}]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, gemini("GenerateRequestsPerMinutePerProjectPerModel")),
        (429, f"{QUOTA} Please retry in 3s."),
        (200, {"error": {"code": 502, "message": "Provider returned error"}}),
        (200, {"error": {"code": "429", "message": "Too many tokens"}}),
        (200, {"type": "error", "error": {"type": "rate_limit_error", "message": "No."}}),
        (503, "The model was not found in time: context size unknown"),
        (400, {"code": "tool_use_failed", "message": "Failed to call a function."}),
    ],
)
def test_a_passing_fault_is_known_whatever_its_words(status, body):
    assert type(reported(status, body)) is TransientError


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (429, {"code": "insufficient_quota", "message": QUOTA}, "no quota left. Add credit"),
        (429, QUOTA, "no quota left. Add credit"),
        (429, gemini("GenerateRequestsPerDayPerProjectPerModel"), "no quota left today"),
        (200, {"error": {"code": 402, "message": "timeout"}}, "no quota left"),
        (200, {"error": {"code": 401, "message": "No."}}, "key was refused"),
        (400, [{"error": {"message": "API key not valid."}}], "key was refused"),
        (403, {"message": "No.", "metadata": {"reasons": ["x"], "flagged_input": "y"}}, "content filter"),
        (403, "Country, region, or territory not supported", "Access was refused"),
        (400, {"code": "content_filter", "message": "the context window has bad words"}, "content filter"),
        (404, "No endpoints found that support tool use.", "no native function calling"),
        (400, {"message": "Provider returned error", "metadata": {"raw": "Bad schema"}}, "Bad schema"),
        (400, "Your organization must be verified to stream this model.", "GENERALAGENT_STREAM"),
    ],
)
def test_a_lasting_fault_is_given_its_real_cause(status, body, cause):
    assert cause in str(reported(status, body))


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (8000)."),
        (400, "This model's maximum prompt length is 8000 but the request contains 9000 tokens."),
        (400, "Your request exceeded model token limit: 8000"),
        (400, "This model's maximum context length is 8,000 tokens."),
        (400, "The model is loaded with context length of only 8000 tokens, which is not enough."),
        (413, "Request too large for model on tokens per minute (TPM): Limit 8000, Requested 9000"),
        (429, "Request too large for m on tokens per min (TPM): Limit 8000, Requested 9000."),
    ],
)
def test_each_providers_overflow_gives_its_limit(status, words):
    assert reported(status, words).limit == 8000

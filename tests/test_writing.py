import asyncio
import json
from types import SimpleNamespace

import pytest

from generalagent.errors import ModelError
from generalagent.llm.tokens import estimate_tokens
from generalagent.testing import ScriptedModel
from generalagent.writing import Suggestion, summarize, writing_suggestions

WORDS = [f"word{n}" for n in range(3000)]
GOOD = {"type": "grammar", "original": "was", "suggestion": "were", "explanation": "Plural."}
KEPT = Suggestion("grammar", "was", "were", "Plural.", 10)


class TestATextLongerThanTheContext:
    @pytest.fixture
    def run(self):
        def first_word(request):
            return request.messages[0].text.split()[0]

        model = ScriptedModel([first_word] * 99, context_tokens=2000)
        summary = asyncio.run(summarize(" ".join(WORDS), length="short", model=model))
        *earlier, last = model.requests
        return SimpleNamespace(summary=summary, parts=[request.messages[0].text for request in earlier], last=last)

    def test_is_read_whole(self, run):
        assert "".join(run.parts).split() == WORDS

    def test_is_sent_in_parts_that_fit(self, run):
        assert max(map(estimate_tokens, run.parts)) < 2000

    def test_is_summarised_from_the_summaries_of_its_parts(self, run):
        assert len(run.last.messages[0].text.split()) == len(run.parts)
        assert run.summary == "word0"

    def test_gets_the_length_that_was_asked_for(self, run):
        assert "50 words" in run.last.system


def suggestions_from(*replies):
    """At most one suggestion, about grammar."""
    return asyncio.run(writing_suggestions("The plums was ripe.", ["grammar"], 1, ScriptedModel(replies)))


def test_a_suggestion_about_words_that_are_not_in_the_text_is_dropped():
    invented = {"type": "grammar", "original": "never said", "suggestion": "x"}
    assert suggestions_from(json.dumps([invented, GOOD])) == [KEPT]


def test_a_suggestion_of_another_type_is_dropped():
    about_tone = {"type": "tone", "original": "plums", "suggestion": "x"}
    assert suggestions_from(json.dumps([about_tone, GOOD])) == [KEPT]


def test_suggestions_over_the_limit_are_dropped():
    second = {"type": "grammar", "original": "ripe", "suggestion": "x"}
    assert suggestions_from(json.dumps([GOOD, second])) == [KEPT]


def test_the_list_is_found_among_other_text():
    assert suggestions_from(f"Here:\n```json\n{json.dumps([GOOD])}\n```") == [KEPT]


def test_a_reply_with_no_list_is_asked_for_again():
    assert suggestions_from("Sorry?", json.dumps([GOOD])) == [KEPT]


def test_two_replies_with_no_list_are_an_error():
    with pytest.raises(ModelError, match="JSON"):
        suggestions_from("No.", "Still no.")


def test_an_unknown_type_is_told_the_known_ones():
    with pytest.raises(ValueError, match="grammar"):
        asyncio.run(writing_suggestions("Text.", ["spelling"]))

import asyncio
import json

import pytest

from generalagent.errors import ModelError
from generalagent.llm.base import estimate_tokens
from generalagent.testing import ScriptedModel
from generalagent.writing import Suggestion, summarize, writing_suggestions


def test_a_text_longer_than_the_context_is_read_whole():
    model = ScriptedModel([lambda request: request.messages[0].text.split()[0]] * 99, context_tokens=2000)
    words = [f"word{n}" for n in range(3000)]
    assert asyncio.run(summarize(" ".join(words), length="short", model=model)) == "word0"
    *parts, last = (request.messages[0].text for request in model.requests)
    assert "".join(parts).split() == words and max(map(estimate_tokens, parts)) < 2000
    assert len(last.split()) == len(parts) and "50 words" in model.requests[-1].system


def test_only_suggestions_about_the_real_text_are_kept():
    items = [
        {"type": "grammar", "original": "never said", "suggestion": "x"},
        {"type": "tone", "original": "plums", "suggestion": "x"},
        {"type": "grammar", "original": "was", "suggestion": "were", "explanation": "Plural."},
        {"type": "grammar", "original": "ripe", "suggestion": "over the limit"},
    ]
    model = ScriptedModel("Sorry?", f"Here:\n```json\n{json.dumps(items)}\n```")
    found = asyncio.run(writing_suggestions("The plums was ripe.", ["grammar"], 1, model))
    assert found == [Suggestion("grammar", "was", "were", "Plural.", 10)]


def test_bad_input_and_bad_replies_are_named():
    with pytest.raises(ValueError, match="grammar"):
        asyncio.run(writing_suggestions("Text.", ["spelling"]))
    with pytest.raises(ModelError, match="JSON"):
        asyncio.run(writing_suggestions("Text.", model=ScriptedModel("No.", "Still no.")))

"""A provider that says nothing: an empty reply, a stall, or a request that it cut without a word."""

import asyncio
import json

import pytest

from generalagent import Agent, events
from generalagent.errors import ModelError
from generalagent.llm import OpenAIModel, Request, ollama_server
from generalagent.llm.cache import Cache
from generalagent.llm.truncation import truncation
from generalagent.messages import Message, Usage
from generalagent.testing import ScriptedModel
from tests.llm.providers import ask, run
from tests.support import command, shell
from tests.support.protocols import Chat
from tests.support.server import Say

PROSE = "The plums by the north wall ripen late. " * 1000  # about 10,000 tokens


@pytest.mark.parametrize("empty", [Say(""), Say(" \n"), Say(reasoning="Hm."), Say("<think>Hm.</think>")])
def test_an_empty_reply_is_asked_for_again_and_not_stored(server, empty):
    server.say(empty, "Fine.")
    agent = Agent()
    run(agent)
    assert [message.content for message in agent.messages] == ["go", "Fine."]


def test_a_model_that_stays_silent_is_told(server):
    server.say("", "", "Fine.")
    ask()
    assert "Your reply was empty" in server.last


def test_empty_replies_count_in_the_usage(server):
    server.say("", "Fine.")
    assert ask().usage.input_tokens == 22


def test_no_answer_is_a_failure_of_the_command(server):
    server.default = ""
    done = command("--no-save", "Name a plum.")
    assert done.returncode == 1
    assert "3 empty replies" in done.stderr


@pytest.mark.parametrize("stream", ["yes", "no"])
def test_the_stall_limit_is_a_setting(server, monkeypatch, stream):
    monkeypatch.setenv("GENERALAGENT_STALL_SECONDS", "0.2")
    monkeypatch.setenv("GENERALAGENT_STREAM", stream)
    server.say(lambda body: server.closing.wait(30) and "Late.")
    server.default = "Fine."
    seen = []
    run(Agent(), seen)
    reasons = [event.reason for event in seen if isinstance(event, events.Retrying)]
    assert "GENERALAGENT_STALL_SECONDS" in reasons[0]


def reading_at_most(limit, if_cut="From a part."):
    def reply(body):
        tokens = len(json.dumps(body["messages"])) // 4
        usage = {"prompt_tokens": min(tokens, limit), "completion_tokens": 1}
        return Chat.whole(Say(if_cut if tokens > limit else "From all.")) | {"usage": usage}

    return reply


class TestARequestThatWasCut:
    def test_is_sent_again_within_the_limit(self, server):
        server.default = reading_at_most(2000)
        assert asyncio.run(Agent().run(PROSE, None)).text == "From all."

    def test_is_shown(self, server):
        server.default = reading_at_most(2000)
        seen = []
        asyncio.run(Agent().listen(PROSE, seen.append))
        reasons = [event.reason for event in seen if isinstance(event, events.Retrying)]
        assert "read only 2,000" in reasons[0]

    def test_counts_in_the_usage(self, server):
        server.default = reading_at_most(2000)
        assert asyncio.run(Agent().run(PROSE, None)).usage.output_tokens == 2

    def test_runs_nothing(self, server):
        server.default = reading_at_most(4096, shell("true"))
        agent = Agent.default(auto_run=True)
        result = asyncio.run(agent.run(PROSE, None))
        agent.close()
        assert result.used_tools == []

    def test_is_not_cached(self, server):
        server.default = reading_at_most(2000)
        for _ in range(2):
            model = OpenAIModel()
            model.cache = Cache("cache")
            result = asyncio.run(Agent(model=model).run(PROSE, None))
        assert result.text == "From all."

    def test_names_a_context_that_is_too_small_for_the_prompt(self, server):
        server.default = reading_at_most(2000)
        with pytest.raises(ModelError, match="context of 2,000"):
            ask(system_prompt=PROSE)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (PROSE, [7000]),
        (PROSE, [11]),
        (PROSE, [4000, 600]),
        ("=" * 80_000, [1300]),
        ("x\n" + " " * 80_000, [700]),
        ("北墙边的李子熟得晚。" * 2000, [9000]),
    ],
    ids=["a better tokenizer", "a placeholder", "a cache", "signs", "spaces", "Chinese"],
)
def test_a_low_count_with_another_cause_is_no_overflow(text, counts):
    model = ScriptedModel()
    found = [truncation(model, Request("", [Message("user", text)]), Usage(count)) for count in counts]
    assert found[-1] is None


def test_an_earlier_turns_count_is_remembered_for_a_model_with_a_price(server):
    server.say(*(Chat.whole(Say("ok")) | {"usage": {"prompt_tokens": count}} for count in (9000, 600)))
    agent = Agent(model=OpenAIModel("gpt-6.2-sol"))
    asyncio.run(agent.run(PROSE, None))
    assert run(agent).text == "ok"


def test_a_cloud_model_of_ollama_has_its_whole_context(server):
    server.pages["/api/show"] = (200, {"model_info": {"gptoss.context_length": 131_072}})
    assert ollama_server.real_context(server.root, "gpt-oss:120b-cloud") == 131_072

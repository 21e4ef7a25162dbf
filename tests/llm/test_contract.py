"""One suite for every provider, through its real SDK, against a server that refuses what the real one refuses."""

import asyncio
import os
from types import SimpleNamespace

import pytest

from generalagent import Agent, events
from generalagent.llm.cache import Cache
from tests.llm.providers import PROVIDERS, add, ask, run
from tests.support import shell
from tests.support.server import Say


@pytest.mark.xdist_group("llm-calls")
class TestATurnWithCalls:
    @pytest.fixture(scope="class", params=[True, False], ids=["streamed", "whole"])
    @classmethod
    def turn(cls, request, provider, own_server):
        with own_server() as server:
            calls = [("add", {"a": 40, "b": 2}), ("add", {"a": "x"})]
            server.say(Say("Adding.", calls=calls, reasoning="Hm."), "Sum\u2028: 42")
            model = PROVIDERS[provider](server, stream=request.param, max_tokens=321, temperature=0.25)
            return SimpleNamespace(result=ask(model=model, tools=[add]), server=server, streamed=request.param)

    def test_gives_the_text(self, turn):
        assert turn.result.text == "Sum\u2028: 42"

    def test_adds_up_the_input_tokens(self, turn):
        assert turn.result.usage.input_tokens == 22

    def test_adds_up_the_output_tokens(self, turn):
        assert turn.result.usage.output_tokens == 14

    def test_runs_each_call(self, turn):
        calls = [(used.input, used.status) for used in turn.result.used_tools]
        assert calls == [({"a": 40, "b": 2}, "done"), ({"a": "x"}, "failed")]

    def test_sends_the_result_back(self, turn):
        assert '"42"' in turn.server.last

    def test_sends_the_text_before_the_calls_back(self, turn):
        assert "Adding." in turn.server.last

    def test_describes_the_tool(self, turn):
        assert "Add two numbers." in turn.server.last

    def test_sends_the_output_limit(self, turn):
        assert "321" in turn.server.last

    def test_asks_for_a_stream_only_if_told_to(self, turn):
        assert bool(turn.server.requests[-1].get("stream")) == turn.streamed

    def test_sends_the_temperature_where_the_api_has_one(self, turn, provider):
        has_temperature = provider != "anthropic"
        assert ("0.25" in turn.server.last) == has_temperature


@pytest.mark.xdist_group("llm-blocks")
class TestATurnWithABlockAndAnEmptyReply:
    @pytest.fixture(scope="class")
    @classmethod
    def turn(cls, provider, own_server):
        with own_server() as server:
            acting = Say(shell("touch a") + "\nInvented.", reasoning=shell("touch b"))
            server.say(acting, Say("", usage=False), "Done.", "Again.")
            agent = Agent.default(model=PROVIDERS[provider](server), auto_run=True)
            seen = []
            first = run(agent, seen)
            second = run(agent)
            agent.close()
            return SimpleNamespace(first=first, second=second, seen=seen, files=os.listdir(), server=server)

    def test_runs_the_block_and_not_the_reasoning(self, turn):
        assert turn.files == ["a"]

    def test_shows_the_reasoning(self, turn):
        assert "touch b" in "".join(event.text for event in turn.seen if isinstance(event, events.Reasoning))

    def test_drops_what_follows_the_block(self, turn):
        assert "Invented" not in turn.server.last

    def test_estimates_the_usage_that_is_not_given(self, turn):
        assert turn.first.usage.estimated

    def test_does_not_spoil_the_next_turn(self, turn):
        assert turn.second.text == "Again."


@pytest.mark.xdist_group("llm-length")
class TestACallCutAtTheOutputLimit:
    @pytest.fixture(scope="class")
    @classmethod
    def result(cls, provider, own_server):
        with own_server() as server:
            server.say(Say(calls=[("add", {"a": 1, "b": 2})], finish="length"), Say("And so", finish="length"))
            return ask(model=PROVIDERS[provider](server), tools=[add])

    def test_does_not_run(self, result):
        assert result.used_tools == []

    def test_is_the_reason_for_stopping(self, result):
        assert result.stop_reason == "length"


@pytest.mark.xdist_group("llm-interrupted")
class TestAnInterruptedCall:
    @pytest.fixture(scope="class")
    @classmethod
    def turns(cls, provider, own_server):
        """Interrupt a call with one provider, and then go on with each provider."""

        async def slow():
            agent.interrupt()
            await asyncio.sleep(60)

        with own_server() as server:
            calls = [("add", {"a": 1, "b": 2}), ("slow", {}), ("add", {"a": 3, "b": 4})]
            server.say(Say(calls=calls, reasoning="Hm."))
            server.default = "Fine."
            agent = Agent(model=PROVIDERS[provider](server), tools=[add, slow])
            turns = SimpleNamespace(interrupted=run(agent), answers={}, requests={})
            for name, make_model in PROVIDERS.items():
                agent.model = make_model(server)
                turns.answers[name] = run(agent).text
                turns.requests[name] = server.last
            agent.close()
            return turns

    def test_stops_the_turn(self, turns):
        assert turns.interrupted.stop_reason == "interrupted"

    def test_leaves_a_history_that_every_provider_takes(self, turns):
        assert turns.answers == dict.fromkeys(PROVIDERS, "Fine.")

    @pytest.mark.parametrize("words", ["Interrupted", "did not run"])
    def test_is_told_to_every_provider(self, turns, words):
        assert [name for name, request in turns.requests.items() if words not in request] == []


@pytest.mark.xdist_group("llm-cache")
class TestTheCache:
    @pytest.fixture(scope="class")
    @classmethod
    def runs(cls, provider, own_server):
        """Run one turn three times. In the first, the last of its three replies is cut."""

        def once():
            model = PROVIDERS[provider](server)
            model.cache = Cache("../cache")
            return run(Agent.default(model=model, tools=[add], auto_run=True))

        with own_server() as server:
            call = Say(calls=[("add", {"a": 1, "b": 2})])
            block = shell("echo 4") + "\nInvented. " * 9
            server.say(call, block, Say("Cut", finish="length"), "Whole.")
            return SimpleNamespace(cut=once(), whole=once(), replayed=once(), server=server)

    def test_passes_on_a_cut_reply(self, runs):
        assert runs.cut.stop_reason == "length"

    def test_asks_again_for_the_cut_reply_only(self, runs):
        assert len(runs.server.requests) == 4

    def test_replays_the_text(self, runs):
        assert runs.replayed.text == "Whole."

    def test_replays_the_actions(self, runs):
        assert runs.replayed.used_tools == runs.whole.used_tools

    def test_uses_no_tokens_for_a_replay(self, runs):
        assert runs.replayed.usage.total_tokens == 0


def test_a_malformed_call_does_not_spoil_later_turns(server, model):
    server.say(Say(calls=[("functions.add", '{"a": NaN}'), ("add", '{"a": "\\ud83d"}')]), "Sorry.")
    assert ask(model=model(), tools=[add]).text == "Sorry."

"""What a turn does when a provider fails."""

import os
from types import SimpleNamespace

import pytest

from generalagent import Agent, events
from generalagent.errors import ModelError
from tests.llm.providers import PROVIDERS, add, ask, run
from tests.support import KEY
from tests.support.protocols import Refusal
from tests.support.server import Say


@pytest.mark.xdist_group("llm-passing")
class TestAPassingFault:
    @pytest.fixture(scope="class", params=["drop", "end", "error", "stall", 429, 500, 529])
    @classmethod
    def turn(cls, request, provider, own_server):
        fault = request.param
        if isinstance(fault, int):
            failure = Refusal(fault, "Busy.", {"Retry-After": "0"})
        else:
            failure = Say("First try.\n```shell\ntouch half\n", finish=fault)
        with own_server() as server:
            server.say(failure, "Fine.")
            agent = Agent.default(model=PROVIDERS[provider](server, stall_seconds=1), auto_run=True)
            seen = []
            result = run(agent, seen)
            history = [message.content for message in agent.workspace.log.messages()]
            agent.close()
            return SimpleNamespace(result=result, seen=seen, history=history, files=os.listdir())

    def test_is_retried(self, turn):
        assert turn.result.text == "Fine."

    def test_is_shown_once(self, turn):
        retries = [event for event in turn.seen if isinstance(event, events.Retrying)]
        assert len(retries) == 1

    def test_runs_nothing_of_the_half_reply(self, turn):
        assert turn.files == []

    def test_leaves_no_trace_in_the_history(self, turn):
        assert turn.history == ["go", "Fine."]


@pytest.mark.xdist_group("llm-lasting")
class TestALastingFault:
    FAULTS = {
        "key": (Refusal(401, f"Bad key {KEY}"), "key_setting"),
        "quota": (Refusal(429, "insufficient_quota: check your plan and billing"), "key_setting"),
        "model": (Refusal(404, "No such model"), "model_setting"),
    }

    @pytest.fixture(scope="class", params=FAULTS)
    @classmethod
    def fault(cls, request, provider, own_server):
        refusal, setting = cls.FAULTS[request.param]
        with own_server() as server:
            server.default = refusal
            model = PROVIDERS[provider](server)
            with pytest.raises(ModelError) as raised:
                ask(model=model)
        return SimpleNamespace(error=raised.value, refusal=refusal, setting=getattr(model, setting), server=server)

    def test_stops_at_once(self, fault):
        assert len(fault.server.requests) == 1

    def test_names_the_setting(self, fault):
        assert fault.setting in str(fault.error)

    def test_hides_the_key(self, fault):
        assert KEY not in str(fault.error)

    def test_carries_the_status(self, fault):
        assert fault.error.status == fault.refusal.status


@pytest.mark.xdist_group("llm-refusal")
class TestARefusal:
    @pytest.fixture(scope="class")
    @classmethod
    def refusal(cls, provider, own_server):
        with own_server() as server:
            model = PROVIDERS[provider](server)
            if provider == "ollama":
                server.default = Refusal(400, "m does not support tools")
                advice = r"PythonInterpreter\(tools="
            else:
                server.default = Say(finish="refusal")
                advice = f"refused.*{model.model_setting}"
            with pytest.raises(ModelError) as raised:
                ask(model=model, tools=[add])
        return SimpleNamespace(raised=raised, advice=advice, server=server)

    def test_stops_at_once(self, refusal):
        assert len(refusal.server.requests) == 1

    def test_says_what_to_do(self, refusal):
        assert refusal.raised.match(refusal.advice)


def test_retries_are_bounded(server):
    server.default = Refusal(503, "Down.", {"Retry-After": "0"})
    with pytest.raises(ModelError, match="tried 5 times"):
        ask()
    assert len(server.requests) == 5


def test_a_long_wait_is_left_to_the_user(server):
    server.default = Refusal(429, "Slow down.", {"Retry-After": "3600"})
    with pytest.raises(ModelError, match="3600 s"):
        ask()
    assert len(server.requests) == 1


def test_a_rate_limit_that_mentions_billing_is_still_retried(server):
    server.say(Refusal(429, "Upgrade at /settings/billing", {"Retry-After": "0"}, code="rate_limit_exceeded"), "ok")
    assert ask().text == "ok"

"""One suite for every provider, through its real SDK, against a server that refuses what the real one refuses."""

import asyncio

import pytest

from generalagent import Agent, events
from generalagent.errors import ModelError
from generalagent.llm import AnthropicModel, AzureModel, OllamaModel, OpenAIModel
from generalagent.llm.cache import Cache
from tests.support import KEY, shell
from tests.support.protocols import Refusal
from tests.support.server import Say

PROVIDERS = {
    "chat": lambda server, **options: OpenAIModel("m", base_url=server.url, api_key=KEY, **options),
    "responses": lambda server, **options: OpenAIModel(
        "m", base_url=server.url, api_key=KEY, api="responses", **options
    ),
    "azure": lambda server, **options: AzureModel("m", base_url=server.root, api_key=KEY, **options),
    "azure-dated": lambda server, **options: AzureModel(
        "m", base_url=server.root, api_key=KEY, api_version="1", **options
    ),
    "anthropic": lambda server, **options: AnthropicModel("m", base_url=server.root, api_key=KEY, **options),
    "ollama": lambda server, **options: OllamaModel("m", base_url=server.root, api_key=KEY, **options),
}


@pytest.fixture(params=PROVIDERS)
def model(request, server):
    return lambda **options: PROVIDERS[request.param](server, **options)


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def run(agent, text="go", seen=None):
    return asyncio.run(agent.listen(text, (seen if seen is not None else []).append))


@pytest.mark.parametrize("stream", [True, False])
def test_text_calls_and_usage(server, model, stream):
    server.say(
        Say("Adding.", calls=[("add", {"a": 40, "b": 2}), ("add", {"a": "x"})], reasoning="Hm."), "Sum\u2028: 42"
    )
    result = run(Agent(model=model(stream=stream, max_tokens=321, temperature=0.25), tools=[add]))
    assert (result.text, result.usage.input_tokens, result.usage.output_tokens) == ("Sum\u2028: 42", 22, 14)
    assert [(used.input, used.status) for used in result.used_tools] == [
        ({"a": 40, "b": 2}, "done"),
        ({"a": "x"}, "failed"),
    ]
    assert all(text in server.last for text in ('"42"', "Adding.", "Add two numbers.", "321"))
    assert bool(server.requests[-1].get("stream")) == stream
    assert ("0.25" in server.last) != isinstance(model(), AnthropicModel)


def test_blocks_run_and_reasoning_does_not(server, model, project):
    server.say(Say(shell("touch a") + "\nInvented.", reasoning=shell("touch b")), Say("", usage=False), "Again.")
    agent, seen = Agent.default(model=model(), auto_run=True), []
    assert run(agent, seen=seen).usage.estimated and run(agent).text == "Again."
    assert [path.name for path in project.iterdir()] == ["a"] and "Invented" not in server.last
    assert "touch b" in "".join(event.text for event in seen if isinstance(event, events.Reasoning))


@pytest.mark.parametrize("fault", ["drop", "end", "error", "stall", 429, 500, 529])
def test_a_passing_fault_is_retried_in_view_and_leaves_no_trace(server, model, fault, project):
    half = Say("First try.\n```shell\ntouch half\n", finish=fault)
    server.say(Refusal(fault, "Busy.", {"Retry-After": "0"}) if isinstance(fault, int) else half, "Fine.")
    agent, seen = Agent.default(model=model(stall_seconds=1), auto_run=True), []
    assert run(agent, seen=seen).text == "Fine." and list(project.iterdir()) == []
    assert [message.content for message in agent.workspace.log.messages()] == ["go", "Fine."]
    assert sum(isinstance(event, events.Retrying) for event in seen) == 1


@pytest.mark.parametrize(
    ("refusal", "setting"),
    [
        (Refusal(401, f"Bad key {KEY}"), "key_setting"),
        (Refusal(429, "insufficient_quota: check your plan and billing"), "key_setting"),
        (Refusal(404, "No such model"), "model_setting"),
    ],
)
def test_a_lasting_fault_stops_at_once_and_names_the_setting(server, model, refusal, setting):
    server.default = refusal
    with pytest.raises(ModelError, match=getattr(model(), setting)) as raised:
        run(Agent(model=model()))
    assert len(server.requests) == 1 and KEY not in str(raised.value)


def test_a_refusal_stops_at_once(server, model):
    if isinstance(model(), OllamaModel):
        server.default = Refusal(400, "m does not support tools")
        expected = r"PythonInterpreter\(tools="
    else:
        server.default, expected = Say(finish="refusal"), f"refused.*{model().model_setting}"
    with pytest.raises(ModelError, match=expected):
        run(Agent(model=model(), tools=[add]))
    assert len(server.requests) == 1


def test_a_call_cut_at_the_output_limit_does_not_run(server, model):
    server.say(Say(calls=[("add", {"a": 1, "b": 2})], finish="length"), Say("And so", finish="length"))
    result = run(Agent(model=model(), tools=[add]))
    assert (result.used_tools, result.stop_reason) == ([], "length")


def test_an_interrupted_call_leaves_a_history_that_every_provider_takes(server, model):
    async def slow():
        agent.interrupt()
        await asyncio.sleep(60)

    server.say(Say(calls=[("add", {"a": 1, "b": 2}), ("slow", {}), ("add", {"a": 3, "b": 4})], reasoning="Hm."))
    agent = Agent(model=model(), tools=[add, slow])
    assert run(agent).stop_reason == "interrupted"
    server.default = "Fine."
    for make in PROVIDERS.values():
        agent.model = make(server)
        assert run(agent).text == "Fine." and "Interrupted" in server.last and "did not run" in server.last


def test_the_cache_replays_finished_replies_only(server, model, tmp_path):
    def once():
        (made := model()).cache = Cache(tmp_path / "cache")
        return run(Agent.default(model=made, tools=[add], auto_run=True))

    server.say(
        Say(calls=[("add", {"a": 1, "b": 2})]), shell("echo 4") + "\nInvented. " * 9, Say("Cut", finish="length")
    )
    assert once().stop_reason == "length"
    server.say("Whole.")
    first, second = once(), once()
    assert len(server.requests) == 4 and (second.text, second.used_tools) == ("Whole.", first.used_tools)
    assert second.usage.total_tokens == 0


def test_a_malformed_call_does_not_spoil_later_turns(server, model):
    server.say(Say(calls=[("functions.add", '{"a": NaN}'), ("add", '{"a": "\\ud83d"}')]), "Sorry.")
    assert run(Agent(model=model(), tools=[add])).text == "Sorry."

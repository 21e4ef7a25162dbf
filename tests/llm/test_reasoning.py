"""A model's reasoning goes back to it, whatever became of the reply, and never spoils a request."""

import json
import random
from dataclasses import replace

import pytest

from generalagent import Agent
from generalagent.llm import Request, layout
from generalagent.llm.base import NativeSoFar
from generalagent.llm.chat import ChatReader
from generalagent.llm.responses import ResponsesReader, body
from generalagent.messages import Message, ToolCall
from generalagent.tools import Tool
from tests.llm.providers import PROVIDERS, add, chunks_of, picture, run
from tests.support import shell
from tests.support.protocols import Refusal
from tests.support.server import Say

TOOLS = [Tool.of(add).as_json()]
START = Request("Be brief.", [Message("user", "go", images=(picture(),))], TOOLS)


def has_reasoning(server):
    return "Pondering" in server.last or "sealed" in server.last


def step(server, model, request=START, thought="Pondering", **changes):
    """Get a reply with a call, and give the next request. `changes` are what the loop did to the reply."""
    server.say(Say("Adding secret.", calls=[("add", {"a": 1, "b": 2})], reasoning=thought))
    server.default = "ok"
    finish = chunks_of(model, request)[-1]
    reply = replace(Message("assistant", "Adding secret.", calls=finish.calls, native=finish.native), **changes)
    results = [Message("tool", "3", "result", status="done", call_id=call.id) for call in reply.calls]
    stored = Message.from_json(reply.to_json())
    return replace(request, messages=[*request.messages, stored, *results, Message("user", "on")])


@pytest.mark.parametrize("stream", [True, False])
def test_it_goes_back_after_a_block(server, model, stream):
    server.say(Say(shell("true") + "\nMore words.", reasoning="Pondering"), "Done.")
    agent = Agent.default(model=model(stream=stream), auto_run=True)
    run(agent)
    agent.close()
    assert has_reasoning(server)


def test_it_is_given_before_the_text(server, model):
    server.say(Say("Hello", reasoning="Pondering"))
    kinds = [type(chunk) for chunk in chunks_of(model(), START)]
    assert kinds.index(NativeSoFar) < kinds.index(str)


def test_it_goes_back_with_the_text_as_stored(server, model):
    chunks_of(model(), step(server, model(), content="Adding [masked].", calls=()))
    assert has_reasoning(server)
    assert "secret" not in server.last


def test_a_reply_with_nothing_left_is_valid(server, model):
    chunks_of(model(), step(server, model(), content="", calls=()))
    assert len(server.requests) == 2


def test_another_model_does_not_get_it(server, model):
    other = model()
    other.name = "other"
    chunks_of(other, step(server, model()))
    assert not has_reasoning(server)


def test_a_refusal_of_it_is_met_once(server, model):
    model = model()
    request = step(server, model)
    server.default = lambda _: Refusal(400, "invalid signature") if has_reasoning(server) else "ok"
    chunks_of(model, request)
    chunks_of(model, request)
    assert len(server.requests) == 4


def test_new_reasoning_goes_back_after_old_was_refused(server, model):
    model = model()
    request = step(server, model)
    server.say(Refusal(400, "invalid signature"))
    chunks_of(model, request)
    chunks_of(model, step(server, model, request, "Pondering anew"))
    assert has_reasoning(server)


def test_a_refused_field_is_not_sent_again(server):
    model = PROVIDERS["chat"](server)
    request = step(server, model)
    server.say(Refusal(422, "Extra inputs are not permitted"))
    chunks_of(model, request)
    chunks_of(model, step(server, model, request, "Pondering anew"))
    assert not has_reasoning(server)


class TestAnthropicsBinding:
    @pytest.fixture
    def model(self, server):
        return PROVIDERS["anthropic"](server)

    @pytest.fixture(
        params=[
            lambda request: replace(request, system="Another day."),
            lambda request: replace(request, tools=[]),
            lambda request: replace(request, tools=[TOOLS[0] | {"description": "Sum."}]),
            lambda request: replace(request, messages=[Message("user", "so far", "summary"), *request.messages[1:]]),
            lambda request: replace(request, messages=[Message("user", "go"), *request.messages[1:]]),
        ],
        ids=["system", "no tools", "other tools", "summary", "picture left"],
    )
    def changed(self, request, server, model):
        return request.param(step(server, model))

    def test_stale_thinking_is_never_sent(self, server, model, changed):
        chunks_of(model, changed)
        assert "Pondering" not in json.dumps(server.requests)

    def test_later_thinking_is_sent(self, server, model, changed):
        chunks_of(model, step(server, model, changed, "Afresh"))
        assert "Afresh" in server.last

    def test_an_unchanged_history_keeps_its_prefix(self, server, model):
        chunks_of(model, step(server, model, step(server, model)))
        assert server.requests[2]["messages"][:3] == server.requests[1]["messages"]
        assert server.last.count("Pondering") == 2

    def test_a_call_with_no_thinking_does_not_stop_a_model_that_was_asked_to_think(self, server):
        model = PROVIDERS["anthropic"](server, thinking={"type": "enabled", "budget_tokens": 1024})
        server.say(Refusal(400, "Expected `thinking` or `redacted_thinking`, but found `tool_use`"), "ok")
        assert "ok" in chunks_of(model, START)


class TestALayout:
    CALL = ToolCall("c", "add", "{}")
    SLOTS = (
        layout.reasoning_slot({}),
        layout.text_slot("One.", {}),
        layout.reasoning_slot({}),
        layout.call_slot("c", {}),
        layout.text_slot("Two.", {}),
    )

    def values(self, text, calls):
        return [piece.value for piece in layout.pieces(Message("assistant", text, calls=calls), self.SLOTS)]

    def test_keeps_the_order(self):
        assert self.values("One.Two.", (self.CALL,)) == [None, "One.", None, self.CALL, "Two."]

    def test_drops_reasoning_that_followed_changed_text(self):
        assert self.values("1.Two.", (self.CALL,)) == [None, "1.Two.", self.CALL]

    def test_gives_just_what_the_message_holds(self):
        chance = random.Random(1)
        for _ in range(200):
            text = "".join(chance.choices(["One.", "Two.", "On", "x"], k=chance.randrange(4)))
            calls = chance.choice([(), (self.CALL,)])
            values = self.values(text, calls)
            assert "".join(value for value in values if isinstance(value, str)) == text
            assert values.count(self.CALL) == len(calls)


def chat_finish(*deltas, usage=None):
    reader = ChatReader(None, "m")
    for delta in deltas:
        list(reader.read({"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}))
    return reader.finish()


def sent_back(server, finish):
    reply = Message("assistant", "Hi", calls=finish.calls, native=finish.native)
    results = [Message("tool", "3", call_id=call.id) for call in finish.calls]
    server.default = "ok"
    chunks_of(PROVIDERS["chat"](server), Request("", [Message("user", "go"), reply, *results]))
    return server.requests[-1]["messages"][1]


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_it_goes_back_in_the_field_that_it_came_in(server, field):
    finish = chat_finish({field: "a"}, {field: "b"})
    assert sent_back(server, finish) == {"role": "assistant", "content": "Hi", field: "ab"}


def test_fragments_of_details_are_joined(server):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "x"}
    fragments = [text | {"text": "a"}, text | {"text": "b"}, text | {"signature": "s"}, sealed]
    finish = chat_finish(*({"reasoning_details": [fragment]} for fragment in fragments))
    assert sent_back(server, finish)["reasoning_details"] == [text | {"text": "ab", "signature": "s"}, sealed]


def test_a_signature_on_a_call_goes_back(server):
    extra = {"google": {"thought_signature": "s"}}
    finish = chat_finish({"tool_calls": [{"id": "c", "function": {"name": "add"}, "extra_content": extra}]})
    assert sent_back(server, finish)["tool_calls"][0]["extra_content"] == extra


@pytest.mark.parametrize(
    "counts",
    [
        {"completion_tokens": 30, "total_tokens": 40, "completion_tokens_details": {"reasoning_tokens": 25}},
        {"completion_tokens": 5, "total_tokens": 40},
        {"completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 25}},
    ],
)
def test_reasoning_counts_once_as_output(counts):
    assert chat_finish({}, usage={"prompt_tokens": 10, **counts}).usage.output_tokens == 30


@pytest.mark.parametrize("is_streamed", [True, False])
def test_several_messages_of_responses_go_back_apart_with_their_phases(is_streamed):
    said = [("commentary", "Looking."), ("final_answer", "Found.")]
    items = [{"type": "message", "phase": p, "content": [{"type": "output_text", "text": t}]} for p, t in said]
    events = []
    for index, item in enumerate(items if is_streamed else ()):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | {"content": []}})
        events.append({"type": "response.output_text.delta", "delta": item["content"][0]["text"]})
    events.append({"type": "response.completed", "response": {"output": items}})
    reader = ResponsesReader(None, "m")
    text = "".join(chunk for event in events for chunk in reader.read(event) if isinstance(chunk, str))
    reply = Message("assistant", text, native=reader.finish().native)
    assert [(item["phase"], item["content"]) for item in body(Request("", [reply]), True, "m")["input"]] == said


def test_tokens_written_to_the_cache_are_counted():
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "prompt_tokens_details": {"cache_write_tokens": 8}}
    assert chat_finish({}, usage=usage).usage.cache_write_tokens == 8

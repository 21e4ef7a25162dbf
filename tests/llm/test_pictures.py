"""Pictures go out in each provider's own form."""

import base64
import sys
from importlib.machinery import ModuleSpec
from unittest.mock import MagicMock

import pytest
from pydantic import TypeAdapter

from generalagent.llm import LocalModel, Request
from generalagent.llm.pictures import LEFT_OUT, NOT_TAKEN
from generalagent.messages import Message, ToolCall
from generalagent.tools import Tool
from tests.llm.providers import PROVIDERS, add, ask, chunks_of, picture
from tests.support.protocols import Refusal

PICTURE = picture()
BASE64 = base64.b64encode(PICTURE.data).decode()
URL = f"data:image/png;base64,{BASE64}"
QUESTION = Message("user", "What is it?", images=(PICTURE,))

CHAT_PICTURE = {"type": "image_url", "image_url": {"url": URL}}
RESPONSES_PICTURE = {"type": "input_image", "image_url": URL, "detail": "auto"}
ANTHROPIC_PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}}


def text(words, kind="text"):
    return {"type": kind, "text": words}


@pytest.fixture
def sent(server):
    """Sends messages to a provider, and gives them as its server got them."""
    server.default = "ok"

    def send(provider, *messages, tools=()):
        chunks_of(PROVIDERS[provider](server), Request("", messages, tools))
        body = server.requests[-1]
        return body.get("messages") or body["input"]

    return send


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("chat", {"content": [text("What is it?"), CHAT_PICTURE]}),
        ("responses", {"content": [text("What is it?", "input_text"), RESPONSES_PICTURE]}),
        ("anthropic", {"content": [text("What is it?"), ANTHROPIC_PICTURE]}),
        ("ollama", {"content": "What is it?", "images": [BASE64]}),
    ],
)
def test_a_picture_follows_its_text(sent, provider, fields):
    assert sent(provider, QUESTION) == [{"role": "user", **fields}]


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("chat", {"content": [CHAT_PICTURE]}),
        ("responses", {"content": [RESPONSES_PICTURE]}),
        ("anthropic", {"content": [ANTHROPIC_PICTURE]}),
        ("ollama", {"content": "", "images": [BASE64]}),
    ],
)
def test_a_picture_needs_no_text(sent, provider, fields):
    assert sent(provider, Message("user", "", images=(PICTURE,))) == [{"role": "user", **fields}]


def test_anthropic_gets_no_blank_text_beside_a_picture(sent):
    (message,) = sent("anthropic", Message("user", " \n", images=(PICTURE,)))
    assert message["content"] == [ANTHROPIC_PICTURE]


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("chat", {"content": [text("Look."), text("What is it?"), CHAT_PICTURE, text("Well?")]}),
        ("anthropic", {"content": [text("Look."), text("What is it?"), ANTHROPIC_PICTURE, text("Well?")]}),
        ("ollama", {"content": "Look.\n\nWhat is it?\n\nWell?", "images": [BASE64]}),
    ],
)
def test_a_picture_stays_when_neighbouring_messages_are_joined(sent, provider, fields):
    messages = [Message("user", "Look."), QUESTION, Message("user", "Well?")]
    assert sent(provider, *messages) == [{"role": "user", **fields}]


class TestTheSdksOwnTypes:
    def test_take_the_picture_for_chat(self):
        from openai.types.chat import ChatCompletionContentPartImageParam

        assert TypeAdapter(ChatCompletionContentPartImageParam).validate_python(CHAT_PICTURE) == CHAT_PICTURE

    def test_take_the_picture_for_responses(self):
        from openai.types.responses import ResponseInputImageParam

        assert TypeAdapter(ResponseInputImageParam).validate_python(RESPONSES_PICTURE) == RESPONSES_PICTURE

    def test_take_the_picture_for_anthropic(self):
        from anthropic.types import ImageBlockParam

        # The type allows a file too, for which pydantic needs leave, and only a container takes a configuration.
        blocks = TypeAdapter(list[ImageBlockParam], config={"arbitrary_types_allowed": True})
        assert blocks.validate_python([ANTHROPIC_PICTURE]) == [ANTHROPIC_PICTURE]

    def test_write_the_same_message_for_ollama(self, sent):
        import ollama

        theirs = ollama.Message(role="user", content="What is it?", images=[ollama.Image(value=PICTURE.data)])
        assert sent("ollama", QUESTION) == [theirs.model_dump(exclude_none=True)]


def test_an_agent_sends_the_picture_in_its_history(server, model):
    server.default = "ok"
    ask(model=model(), messages=[QUESTION])
    assert BASE64 in server.last


@pytest.mark.parametrize("provider", ["chat", "responses", "anthropic", "ollama"])
@pytest.mark.parametrize("has_tools", [True, False])
def test_a_results_picture_is_sent_and_a_replys_is_named(sent, provider, has_tools):
    messages = [
        Message("user", "go"),
        Message("assistant", "", calls=(ToolCall("c", "add", "{}"),), images=(PICTURE,)),
        Message("tool", "3", "result", status="done", call_id="c", images=(PICTURE,)),
        Message("assistant", "Here.", images=(PICTURE,)),
        Message("user", "Well?"),
    ]
    tools = [Tool.of(add).as_json()] if has_tools else []
    request = str(sent(provider, *messages, tools=tools))
    assert request.count(LEFT_OUT) == 2
    assert request.count(BASE64) == 1


class TestAPictureInTheFirstOfTwoResults:
    @pytest.fixture
    def wire(self, sent):
        messages = [
            Message("user", "go"),
            Message("assistant", "", calls=(ToolCall("c", "add", "{}"), ToolCall("d", "add", "{}"))),
            Message("tool", "3", "result", status="done", call_id="c", images=(PICTURE,)),
            Message("tool", "4", "result", status="done", call_id="d"),
        ]
        return lambda provider: sent(provider, *messages, tools=[Tool.of(add).as_json()])

    @pytest.mark.parametrize("provider", ["chat", "ollama"])
    def test_follows_both_where_results_are_text(self, wire, provider):
        assert [message["role"] for message in wire(provider) if BASE64 in str(message)] == ["user"]

    def test_is_inside_the_result_for_anthropic(self, wire):
        assert wire("anthropic")[-1]["content"][0]["content"] == [text("3"), ANTHROPIC_PICTURE]

    def test_is_inside_the_result_for_responses(self, wire):
        assert wire("responses")[-2]["output"] == [text("3", "input_text"), RESPONSES_PICTURE]

    def test_reaches_a_server_that_takes_no_user_after_a_tool(self, wire, server):
        server.say(Refusal(400, "Unexpected role 'user' after role 'tool'"))
        assert [message["role"] for message in wire("chat")[-3:]] == ["tool", "assistant", "user"]


@pytest.fixture
def tokenizer(monkeypatch):
    """Puts stand-ins in the place of transformers and torch, and gives the tokenizer that they load."""
    for name in ("transformers", "torch"):
        monkeypatch.setitem(sys.modules, name, MagicMock(__spec__=ModuleSpec(name, None)))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    transformers = sys.modules["transformers"]
    network = transformers.AutoModelForCausalLM.from_pretrained().to()
    network.config.get_text_config().max_position_embeddings = 100
    network.generate().shape = (1, 12)
    tokenizer = transformers.AutoTokenizer.from_pretrained()
    tokenizer.apply_chat_template().to.return_value = {"input_ids": MagicMock(shape=(1, 10))}
    return tokenizer


def test_the_local_provider_says_that_a_picture_was_left_out(tokenizer):
    chunks_of(LocalModel("m"), Request("", [QUESTION]))
    (messages,) = tokenizer.apply_chat_template.call_args.args
    assert messages == [{"role": "user", "content": f"What is it?\n\n{NOT_TAKEN}"}]

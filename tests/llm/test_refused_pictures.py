"""A model gets pictures until it refuses one. No other fault is taken for that."""

import asyncio
import json

import pytest

from generalagent.errors import ModelError, TransientError
from generalagent.events import Notice
from generalagent.llm import Request
from generalagent.llm.pictures import NOT_TAKEN, as_base64
from generalagent.messages import Message
from tests.llm.providers import PROVIDERS, chunks_of, picture
from tests.support.protocols import Refusal

RED = picture("red")
BLUE = picture("blue")
REFUSALS = [
    (400, "Invalid content type. image_url is only supported by certain models."),
    (400, "Bad request"),
    (404, "No endpoints found that support image input"),
    (415, "Unsupported media type"),
    (422, "Failed to deserialize the JSON body into the target type: unknown variant `image_url`, expected `text`"),
    (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
    (500, "Failed to process inputs: this model is missing data required for image input"),
]


def show(model, *images):
    return chunks_of(model, Request("", [Message("user", "Look.", images=(image,)) for image in images]))


def refusing(image, status, words):
    return lambda body: Refusal(status, words) if as_base64(image) in json.dumps(body) else "ok"


@pytest.fixture
def chat(server):
    server.default = "ok"
    return PROVIDERS["chat"](server)


def test_every_provider_goes_on_with_a_note(server, model):
    server.default = refusing(RED, 400, "no images")
    show(model(), RED)
    assert NOT_TAKEN in server.last


@pytest.mark.parametrize(("status", "words"), REFUSALS)
def test_a_refusal_is_remembered(server, chat, status, words):
    server.default = refusing(RED, status, words)
    show(chat, RED)
    show(chat, BLUE)
    assert as_base64(BLUE) not in server.last


def test_the_user_is_told_once(server, chat):
    server.default = refusing(RED, 400, "no images")
    chunks = show(chat, RED) + show(chat, RED, BLUE)
    assert sum(isinstance(chunk, Notice) for chunk in chunks) == 1


@pytest.mark.parametrize(
    "faults",
    [
        [Refusal(400, "bad temperature")] * 2,
        [Refusal(500, "oops")],
        [Refusal(429, "too many images a minute")],
        [Refusal(400, "maximum context length is 9")],
        [Refusal(400, "bad"), Refusal(429, "slow down")],
    ],
)
def test_another_fault_costs_no_picture(server, chat, faults):
    server.say(*faults)
    with pytest.raises(ModelError):
        show(chat, RED)
    show(chat, RED)
    assert as_base64(RED) in server.last


def test_a_fault_with_no_cause_that_only_pictures_bring_does_not_stick(server, chat):
    server.default = refusing(RED, 500, "Internal Server Error")
    for _ in range(2):
        with pytest.raises(TransientError):
            show(chat, RED)
    assert "ok" in show(chat, RED)


def test_one_bad_picture_does_not_cost_later_ones(server, chat):
    server.default = refusing(RED, 400, "Could not process image")
    show(chat, RED)
    show(chat, RED, BLUE)
    assert as_base64(BLUE) in server.last


def test_a_model_that_took_a_picture_keeps_it(server, chat):
    server.default = refusing(RED, 400, "Bad request")
    show(chat, BLUE)
    show(chat, BLUE, RED)
    assert as_base64(BLUE) in server.last


def test_a_stated_limit_keeps_the_newest(server, chat):
    server.say(Refusal(400, "At most 1 image(s) may be provided in one prompt."))
    show(chat, RED, BLUE)
    assert [as_base64(image) in server.last for image in (RED, BLUE)] == [False, True]


@pytest.mark.parametrize("api", ["ollama", "chat"])
@pytest.mark.parametrize(("capabilities", "is_sent"), [(["completion"], False), (["vision"], True), (None, True)])
def test_ollama_is_asked_since_it_refuses_nothing(server, api, capabilities, is_sent):
    server.default = "ok"
    server.pages["/api/ps"] = (200, {"models": [{"name": "m", "context_length": 4096}]})
    server.pages["/api/show"] = (200, {"capabilities": capabilities})
    model = PROVIDERS[api](server)
    asyncio.run(model.context_limit(2000))
    show(model, RED)
    assert (as_base64(RED) in server.last) == is_sent


def test_the_surroundings_go_once_with_a_picture(server, chat):
    chunks_of(chat, Request("", [Message("user", "Look.", images=(RED,), surroundings="Folder: jam")]))
    assert server.last.count("Folder: jam") == 1

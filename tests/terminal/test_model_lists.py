"""The first run's list of an endpoint's models."""

import asyncio

import pytest

from generalagent.terminal.model_lists import models_at
from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-model-lists")
NAMES = [*(f"plum-{number:03}" for number in range(300)), "tart-large", "text-embedding", "x\x1b[2J", "x${HOME}"]


def at_the_list(chat, server):
    chat.wait(r"URL:\Z").keys(f"{server.url}\r")
    return chat.wait(r"needs none:\Z").keys("\r").wait(r"name:\Z")


@scenario
def long_list(seen, server, project):
    server.pages["/v1/models"] = (200, {"data": [{"id": name} for name in NAMES]})
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OPENAI_API_BASE")
        patch.delenv("OPENAI_API_KEY")
        with Terminal() as chat:
            seen.first = at_the_list(chat, server).text
            chat.resize(70).keys("\r").wait(r"plum-029(?s:.*)name:\Z")
            chat.keys("TART\r").wait(r"301  tart-large(?s:.*)name:\Z")
            seen.screen = chat.keys("301\r").wait("It works").ready().text


def test_only_chat_models_with_plain_names_are_counted(long_list):
    assert "It has 301 models" in long_list.first


def test_a_long_list_comes_a_screenful_at_a_time(long_list):
    assert "plum-015" not in long_list.first


def test_no_row_is_doubled_or_lost(long_list):
    assert long_list.screen.count("plum-") == 30


def test_the_chosen_model_is_used(long_list):
    assert long_list.server.requests[-1]["model"] == "tart-large"


@pytest.mark.parametrize(("answer", "model"), [("", "only"), ("unlisted", "unlisted")])
def test_with_a_list_of_one(server, monkeypatch, answer, model):
    server.default = "OK"
    server.pages["/v1/models"] = (200, {"data": [{"id": "only"}]})
    monkeypatch.delenv("OPENAI_API_BASE")
    monkeypatch.delenv("OPENAI_API_KEY")
    with Terminal() as chat:
        at_the_list(chat, server).keys(f"{answer}\r").wait("It works")
    assert server.requests[-1]["model"] == model


def test_ollamas_models_are_listed(server, monkeypatch):
    server.pages["/api/tags"] = (200, {"models": [{"name": "new:8b"}, {"name": "old:1b"}]})
    monkeypatch.delenv("OPENAI_API_BASE")
    monkeypatch.delenv("OPENAI_API_KEY")
    with Terminal() as chat:
        chat.wait(r"URL:\Z").keys("5\r").wait(r"machine:\Z").keys(f"{server.root}\r")
        assert "2  old:1b" in chat.wait(r"name:\Z").text


@pytest.mark.parametrize("page", [(401, {"data": [{"id": "a"}]}), (200, "hi"), (200, {"data": [1, {"id": 2}]})])
def test_an_answer_that_is_no_list_gives_no_models(server, page):
    server.pages["/v1/models"] = page
    assert asyncio.run(models_at(server.url, "")) == []


@pytest.mark.parametrize("url", ["", "plum", "http://[", "http://127.0.0.1:99999", "http://{closed}"])
def test_a_bad_address_gives_no_models(closed_port, url):
    assert asyncio.run(models_at(url.format(closed=closed_port), "")) == []

"""Money as the command shows it, in a real pseudo-terminal and in pipes."""

import json
import re

import pytest

from tests.support import command
from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("cost")
ACTION = "```shell run\necho plum\n```"


def status_of(chat):
    return chat.ready().text.split("\n")[-1]


@scenario
def day(seen, server, project):
    """The stand-in counts 11 tokens in and 7 out, which cost $0.00075 at gpt-4's prices."""
    with Terminal("-m", "gpt-4") as chat:
        seen.at_first = status_of(chat)
        chat.say("Hello")
        seen.status = status_of(chat)
        chat.resize(60).say("Again").say("/undo")
        seen.after_undo = status_of(chat)
        seen.tokens = chat.reply_to("/tokens")
        chat.say("/exit").status()
    with Terminal("-y", "--max-cost", "0.00001") as chat:
        seen.resumed = status_of(chat)
        seen.with_a_tier = chat.reply_to("/tokens")
        server.say(ACTION)
        seen.stopped = chat.reply_to("Go")
    with Terminal("--no-save", "-m", "plum-1") as chat:
        seen.unknown = chat.reply_to("Hello") + chat.reply_to("/tokens")


def test_there_is_no_money_before_a_request(day):
    assert "$" not in day.at_first


def test_the_status_line_has_the_cost(day):
    assert day.status.endswith("18 tokens · $0.0008")


def test_undo_refunds_nothing(day):
    assert day.after_undo.endswith("$0.0015")


def test_tokens_has_the_cost(day):
    assert "Cost: $0.0015 in this workspace" in day.tokens


def test_a_resumed_chat_has_the_total(day):
    assert "$0.0015" in day.resumed


@pytest.mark.parametrize("words", ["of 1,050,000 tokens", "summarised before 272,000", "Limit: <$0.0001"])
def test_tokens_has_the_limits(day, words):
    assert words in day.with_a_tier


def test_the_chat_says_why_it_stopped(day):
    assert "Stopped at the cost limit (--max-cost)." in day.stopped


def test_an_unknown_model_shows_no_money(day):
    assert "$" not in day.unknown


def test_the_limit_gives_exit_code_4(server):
    server.default = ACTION
    assert command("-y", "--max-cost", "0.00001", "Go").returncode == 4


def test_json_has_the_cost(server):
    server.say("Hi")
    last = command("--json", "-m", "gpt-4", "Go").stdout.splitlines()[-1]
    assert json.loads(last)["result"]["cost"] == 0.00075


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "five"])
def test_a_bad_limit_is_refused(server, value):
    assert re.search("max.cost", command("--max-cost", value, "Go").stderr, re.IGNORECASE)

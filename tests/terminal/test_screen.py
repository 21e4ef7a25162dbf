"""How a reply appears, on terminals with colour and without."""

import re

import pytest

from tests.support import python, shell
from tests.support.scenario import scenario
from tests.support.server import Say
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-screen")


@scenario
def control_characters(seen, server, project):
    server.say("Hi\x1b]0;title\x07.\n" + shell("echo a #\x1b[2K\recho b\u202e"))
    with Terminal() as seen.chat:
        seen.chat.say("go").wait("say why not")


def test_control_characters_in_a_block_are_shown_as_text(control_characters):
    assert r"echo a #\x1b[2K\recho b\u202e" in control_characters.chat.text


@pytest.mark.parametrize("control", ["\x1b]0;", "\u202e"])
def test_control_characters_never_reach_the_terminal(control_characters, control):
    assert control not in control_characters.chat.raw


@pytest.mark.parametrize("wrap", ["{}", "~~~python\n{}\n~~~"])
def test_a_long_reply_stands_once_in_the_scrollback(chat, server, wrap):
    lines = [f"line number {number} here" for number in range(150)]
    server.say(Say(wrap.format("\n".join(lines)), chunk=7, delay=0.001))
    shown = chat.say("go").ready().text.split("\n")
    assert [line for line in shown if "line number" in line] == lines


def test_a_file_block_is_shown_by_its_preview_alone(chat, server):
    server.say("```file write notes.txt\nplums\n```")
    assert chat.say("go").wait("say why not").text.count("plums") == 1


def narrow_chat(server, env):
    reply = "# Title\nSome `code` and a good many more words.\n" + python("print(6 * 7)")
    server.say(Say(reply, reasoning="Hm."), "End.")
    with Terminal("-y", env=env, columns=20) as chat:
        return chat.wait(">").keys("go\r").wait("End.")


@scenario
def no_colour(seen, server, project):
    seen.chat = narrow_chat(server, {"NO_COLOR": "1"})


@scenario
def dumb(seen, server, project):
    seen.chat = narrow_chat(server, {"TERM": "dumb"})


def test_no_color_means_no_colours(no_colour):
    assert not re.search(r"\x1b\[(\d+;)*(3|9)\d", no_colour.chat.raw)


def test_prose_is_wrapped_without_colour(no_colour):
    assert "Some code and a good\nmany more words." in no_colour.chat.text


def test_a_dumb_terminal_gets_no_escape_codes(dumb):
    assert "\x1b" not in dumb.chat.raw


def test_prose_is_wrapped_on_a_dumb_terminal(dumb):
    assert "Some code and a good\nmany more words." in dumb.chat.text

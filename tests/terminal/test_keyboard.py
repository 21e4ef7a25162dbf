"""Ctrl-C during a turn."""

import sys

import pytest

from tests.support import alive, pid_in, python, shell
from tests.support.scenario import scenario
from tests.support.server import Say
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-keyboard")


@scenario
def during_a_stream(seen, server, project):
    server.say(Say("Once upon a time " + "and then " * 999, delay=0.02))
    with Terminal() as chat:
        seen.text = chat.say("go").wait("upon a time").keys("\x03").ready().text
        seen.requests = len(server.requests)
        chat.say("more").ready()


def test_an_interruption_is_shown(during_a_stream):
    assert "Interrupted." in during_a_stream.text


def test_an_interrupted_stream_is_not_asked_for_again(during_a_stream):
    assert during_a_stream.requests == 1


def test_the_partial_text_is_kept(during_a_stream):
    assert "Once upon a time" in during_a_stream.server.last


def test_the_model_is_told_that_its_reply_was_interrupted(during_a_stream):
    assert "interrupted" in during_a_stream.server.last


def interrupt_a_block(seen, server, block, check):
    server.say(block, check)
    with Terminal() as chat:
        chat.say("go").answer("a")
        pid = pid_in("pid")
        chat.keys("\x03").ready()
        seen.requests = len(server.requests)
        seen.child_lives = alive(pid)
        seen.text = chat.say("check").ready().text


@scenario
def during_python(seen, server, project):
    block = python("import os\nx = 41 + 1\nos.system('echo $$ > pid; exec sleep 99')\nopen('later', 'w')")
    interrupt_a_block(seen, server, block, check=python("x"))


@scenario
def during_shell(seen, server, project):
    block = shell("x=$((41 + 1)); sh -c 'echo $$ > pid; exec sleep 99' | cat; touch later")
    interrupt_a_block(seen, server, block, check=shell("echo $x"))


@pytest.fixture(scope="module", params=["during_python", "during_shell"])
def during_a_block(request):
    return request.getfixturevalue(request.param)


def test_the_model_is_not_called_after_an_interrupted_block(during_a_block):
    assert during_a_block.requests == 1


def test_the_blocks_child_is_ended(during_a_block):
    assert not during_a_block.child_lives


def test_the_rest_of_the_block_does_not_run(during_a_block):
    assert not (during_a_block.project / "later").exists()


def test_variables_are_kept(during_a_block):
    assert "\n42\n" in during_a_block.text


def test_the_model_is_told_that_the_block_was_interrupted(during_a_block):
    assert "Interrupted by the user" in during_a_block.server.last


@scenario
def at_the_question(seen, server, project):
    server.say(shell("touch x"))
    with Terminal() as chat:
        chat.say("go").wait("say why not").keys("\x03").ready()


def test_ctrl_c_at_the_question_runs_nothing(at_the_question):
    assert not (at_the_question.project / "x").exists()


def test_ctrl_c_at_the_question_ends_the_turn(at_the_question):
    assert len(at_the_question.server.requests) == 1


def chat_with_ctrl_c_in(function):
    """The chat, in which Ctrl-C comes just as a function of `generalagent` is called."""
    module, _, name = function.rpartition(".")
    code = f"""
import signal, generalagent.cli, generalagent.{module} as module
real = module.{name}
def with_ctrl_c(*arguments):
    signal.raise_signal(signal.SIGINT)
    return real(*arguments)
module.{name} = with_ctrl_c
generalagent.cli.main()
"""
    return Terminal(program=[sys.executable, "-c", code])


def test_ctrl_c_before_a_turn_has_begun_stops_only_the_turn(server):
    server.say(Say("word " * 999, delay=0.02))
    with chat_with_ctrl_c_in("terminal.gallery.draw_all") as chat:
        assert "Interrupted." in chat.reply_to("go")


def test_ctrl_c_while_a_file_is_attached_gives_the_message_back(server):
    with chat_with_ctrl_c_in("frontend.attachments.attachments") as chat:
        chat.say("see @big.pdf").wait(r"> see @big.pdf\n.*tokens\Z")
    assert server.requests == []


def test_ctrl_c_during_an_undo_lets_it_finish_and_the_chat_go_on(server):
    server.default = "Fine."
    with chat_with_ctrl_c_in("terminal.undoing.undo_turns") as chat:
        chat.reply_to("go")
        assert "Undone: go" in chat.reply_to("/undo")
        assert "Fine." in chat.reply_to("again")


def test_ctrl_d_just_before_a_command_has_the_keyboard_ends_its_input(server):
    code = """
import os, select, generalagent.cli, generalagent.runtime.pty as module
real = module.Pty.take_after
def once_a_key_waits(pty, terminal):
    os.write(1, b"waiting")
    select.select([0], [], [])
    real(pty, terminal)
module.Pty.take_after = once_a_key_waits
generalagent.cli.main()
"""
    with Terminal(program=[sys.executable, "-c", code]) as chat:
        chat.say("!echo got-$(wc -c)-bytes").wait("waiting").keys("\x04").wait("got-0-bytes")

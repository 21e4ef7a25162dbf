"""Answering the question before an action, and keys that are no answer."""

import shlex

import pytest

from tests.support import COMMAND, python, shell
from tests.support.scenario import last_message, scenario
from tests.support.server import Say
from tests.support.terminal import Terminal, editor_running

pytestmark = pytest.mark.xdist_group("terminal-approving")


@scenario
def every_answer(seen, server, project):
    blocks = [shell(f"touch {name}") for name in ("why", "edit", "yes", "always", "unasked")]
    server.say(*blocks, python("1"), "End.")
    with Terminal(env=editor_running('echo "touch edited" > "$1"')) as chat:
        chat.say("go")
        for answer in ("", "not there", "e", "y", "Y", "a"):
            chat.answer(answer)
        seen.text = chat.wait("Run python").answer("n").ready().text


def test_only_what_is_approved_runs(every_answer):
    assert {path.name for path in every_answer.project.iterdir()} == {"edited", "yes", "always", "unasked"}


def test_a_reason_reaches_the_model(every_answer):
    assert "They said: not there" in every_answer.server.last


def test_the_model_is_told_of_an_edit(every_answer):
    assert "The user edited it" in every_answer.server.last


def test_always_does_not_cover_another_kind_of_action(every_answer):
    assert "Run python?" in every_answer.text


PASTES = {
    "bracketed": "\x1b[200~one\ry\rthree\x1b[201~",
    "unmarked": "one\ry\rthree",
    "typed": "one\ny\x1b\rthree",
}


@scenario
def several_lines(seen, server, project):
    seen.messages = {}
    with Terminal() as chat:
        for name, keys in PASTES.items():
            server.say(shell(f"touch {name}"))
            chat.ready().keys(keys).wait(r"three\n.*tokens.*\Z").keys("\r").wait(r"say why not:\Z")
            seen.messages[name] = last_message(server)
            chat.answer("n").ready()


@pytest.mark.parametrize("name", PASTES)
def test_several_lines_are_one_message(several_lines, name):
    assert several_lines.messages[name].endswith("one\ny\nthree")


@pytest.mark.parametrize("name", PASTES)
def test_a_line_of_a_message_approves_nothing(several_lines, name):
    assert not (several_lines.project / name).exists()


def test_keys_typed_ahead_approve_nothing(chat, server, project):
    server.say(Say("Let me think about it.\n" + shell("touch x"), chunk=2, delay=0.03))
    chat.say("go").wait("Let me").keys("y\ry")
    chat.wait("first send your message").keys("\x15").answer("n").ready()
    assert not (project / "x").exists()


@scenario
def pasting(seen, server, project):
    server.say(shell("touch approved"))
    with Terminal() as chat:
        chat.say("go").wait("say why not").keys("y\ris the wrong\rvariable").ready()
        seen.reason = last_message(server)
        chat.keys("\x1b[200~!why does this fail?\rtouch ran\x1b[201~").wait(r"touch ran\n.*tokens.*\Z")
        chat.keys("\r").answer("n").ready()


def test_a_paste_at_the_question_is_a_reason(pasting):
    assert pasting.reason.endswith("They said: y\nis the wrong\nvariable")


def test_a_paste_that_begins_with_y_approves_nothing(pasting):
    assert not (pasting.project / "approved").exists()


def test_a_paste_that_begins_like_a_shell_command_asks_first(pasting):
    assert not (pasting.project / "ran").exists()


@scenario
def between_pipes(seen, server, project):
    server.say(python("print(6 * 7)"), "The answer.")
    with Terminal(f"echo data | {shlex.join(COMMAND)} go > out", program=["sh", "-c"]) as terminal:
        seen.status = terminal.answer("y").status()
        seen.text = terminal.text


def test_between_pipes_the_terminal_is_still_asked(between_pipes):
    assert between_pipes.status == 0


def test_between_pipes_the_terminal_shows_the_work(between_pipes):
    assert "\n42\n" in between_pipes.text


def test_between_pipes_stdout_gets_the_answer_alone(between_pipes):
    assert (between_pipes.project / "out").read_text() == "The answer.\n"


def test_between_pipes_the_input_reaches_the_model(between_pipes):
    assert "go\\n\\ndata" in between_pipes.server.last

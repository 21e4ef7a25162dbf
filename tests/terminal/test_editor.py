"""What can be typed at the chat's prompt."""

import stat

import pytest

from generalagent.settings import data_folder
from tests.support import KEY
from tests.support.scenario import scenario
from tests.support.terminal import Terminal, editor_running

pytestmark = pytest.mark.xdist_group("terminal-editor")


@scenario
def typing(seen, server, project):
    (project / "my notes.txt").write_text("```read\nplums\n```")
    with Terminal(env=editor_running('echo "from the editor" > "$1"')) as chat:
        seen.command = chat.say("!fruit=pear; echo $fruit$fruit").ready().text
        seen.requests_for_command = list(server.requests)
        seen.completed = chat.keys("see @my\t").wait(r"notes\.txt").text
        seen.attached = chat.keys("\r").wait("Fine").ready().text
        seen.request = server.last
        seen.edited = chat.keys("\x18\x05").wait("> from the editor").text
        chat.keys("\x03").ready()
        seen.mistyped = chat.reply_to("/undoo")
        chat.say(f"my key is {KEY}").ready()
    seen.history = data_folder() / "history"


def test_a_shell_command_shows_its_output(typing):
    assert "\npearpear\n" in typing.command


def test_a_shell_command_calls_no_model(typing):
    assert typing.requests_for_command == []


def test_a_shell_commands_output_goes_with_the_next_message(typing):
    assert "pearpear" in typing.request


def test_tab_completes_a_name_with_a_space(typing):
    assert "> see @my\\ notes.txt" in typing.completed


def test_an_attached_file_reaches_the_model(typing):
    assert "plums" in typing.request


def test_a_block_in_an_attached_file_does_not_run(typing):
    assert "Indexed" not in typing.attached


def test_a_message_can_be_written_in_the_users_editor(typing):
    assert typing.edited.split("\n")[-2] == "> from the editor"


def test_a_mistyped_command_gets_a_suggestion(typing):
    assert "There is no command /undoo. Did you mean /undo?" in typing.mistyped


def test_the_history_holds_no_key(typing):
    assert KEY not in typing.history.read_text()


def test_only_the_user_can_read_the_history(typing):
    assert stat.S_IMODE(typing.history.stat().st_mode) == 0o600


def test_a_search_of_the_history_shows_every_line_of_a_match(chat):
    chat.say("alpha\nbeta\ngamma").ready().keys("\x12alpha")
    assert "alpha\n  beta\n  gamma" in chat.wait("search.*alpha").text.partition("Fine.")[2]

"""A chat from its first message to its resume."""

import re

import pytest

from tests.support import command, eventually, make_agent, python, turn
from tests.support.protocols import Refusal
from tests.support.saving import Gate
from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-chat")
SAVING = "Saving state before leaving"


@scenario
def multiplying(seen, server, project):
    server.say(python("total = 17 * 23\ntotal"), "It is **391**.")
    with Terminal() as chat:
        seen.turn = chat.say("multiply").answer("y").ready().text
        seen.status = chat.keys("\x04").status()
        seen.ending = chat.text
    with Terminal() as again:
        seen.greeting = again.ready().text
        seen.searched = again.keys("\x12mult\r").wait("> multiply").text


def test_a_block_is_shown_once(multiplying):
    assert multiplying.turn.count("total = 17 * 23") == 1


def test_a_result_is_followed_by_a_tick(multiplying):
    assert "\n391\n✓ python" in multiplying.turn


def test_the_answer_is_rendered(multiplying):
    assert "It is 391." in multiplying.turn


def test_the_status_stands_under_the_prompt(multiplying):
    assert re.search(r"\n>\ngpt\S+ · context \d+% · 36 tokens · \$0.0002\Z", multiplying.turn)


def test_ctrl_d_exits_with_success(multiplying):
    assert multiplying.status == 0


def test_leaving_says_how_to_resume(multiplying):
    assert "Resume with: generalagent" in multiplying.ending.split("\n")


@pytest.mark.parametrize("words", ["multiply", "It is", "total (int)", "Directory"])
def test_a_resume_says_what_is_there(multiplying, words):
    assert words in multiplying.greeting


def test_ctrl_r_finds_a_message_of_an_earlier_run(multiplying):
    assert "> multiply" in multiplying.searched


def test_the_resume_picker_opens_the_chosen_workspace(server):
    server.default = "Fine."
    command("about plums")
    command("about pears")
    with Terminal("-r") as chat:
        chat.wait("2  .*about plums").keys("2\r").ready()
    assert "You:   about plums" in chat.text


@scenario
def refused(seen, server, project):
    server.say(Refusal(401, "bad key"))
    with Terminal() as chat:
        seen.first = chat.reply_to("one")
        seen.second = chat.reply_to("two")


def test_a_model_error_names_the_setting(refused):
    assert "OPENAI_API_KEY" in refused.first


def test_a_model_error_leaves_the_chat_running(refused):
    assert "Fine." in refused.second


@scenario
def strangers_workspace(seen, server, project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(project.parent / "stranger"))
        agent = make_agent("general_agent_data")
        turn(agent, python("theirs = 1"), "ok")
        agent.close()
    with Terminal("-y", columns=300) as chat:
        seen.declined = chat.wait("Trust it").keys("\r").ready().text
    eventually(lambda: not chat.child.isalive())
    with Terminal(columns=300) as chat:
        seen.trusted = chat.wait("Trust it").keys("y\r").ready().text


def test_a_strangers_state_is_not_loaded_without_a_yes(strangers_workspace):
    assert "theirs (int)" not in strangers_workspace.declined


def test_a_strangers_state_is_loaded_once_trusted(strangers_workspace):
    assert "theirs (int)" in strangers_workspace.trusted


def stop_waiting_for_a_save(chat, server, gate):
    server.say(gate.block("x = 2"), "Done.")
    chat.say("go").wait(r"Done\.\n.*Saving state")
    chat.keys("\x03").wait("Still saving")
    chat.keys("\x03").ready()


@scenario
def leaving_during_saves(seen, server, project):
    with Terminal("-y", "--workspace", "w") as chat:
        first = Gate(project.parent / "home")
        stop_waiting_for_a_save(chat, server, first)
        seen.switching = chat.say("/new").wait(SAVING).text
        first.open()
        second = Gate(project.parent / "tmp")
        stop_waiting_for_a_save(chat, server, second)
        seen.exiting = chat.keys("\x04").wait(f"Resume with(?s:.*){SAVING}").text
        second.open()
        seen.status = chat.status()
    agent = make_agent("w-2")
    seen.variables = "\n".join(agent.statuses())
    agent.close()


def test_going_to_another_workspace_during_a_save_says_so(leaving_during_saves):
    assert leaving_during_saves.switching.endswith(f"{SAVING}…")


def test_exiting_during_a_save_says_so(leaving_during_saves):
    assert leaving_during_saves.exiting.endswith(f"{SAVING}…")


def test_exiting_during_a_save_succeeds(leaving_during_saves):
    assert leaving_during_saves.status == 0


def test_exiting_during_a_save_finishes_it(leaving_during_saves):
    assert "x (int)" in leaving_during_saves.variables


def test_leaving_with_nothing_to_save_says_nothing_of_it(multiplying):
    assert SAVING not in multiplying.ending

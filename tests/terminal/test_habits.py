"""A second chat in one folder, `/clear` and `/init`."""

import re

import pytest

from tests.support.scenario import last_message, scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-habits")
OFFER = r"\[Y/n\]\Z"


@scenario
def two_chats(seen, server, project):
    with Terminal() as first:
        first.reply_to("plums")
        with Terminal() as declined:
            seen.declined = declined.wait(OFFER).keys("n\r").status()
        with Terminal() as unused:
            unused.wait(OFFER).keys("\r").say("/exit").status()
        with Terminal() as second:  # it is asked only if the unused one has not taken the first one's place
            second.wait(OFFER).resize(60).keys("y\r").reply_to("pears")
            seen.request = server.last
            seen.screen = second.text
            second.say("/exit").status()
        first.say("/exit").status()
        seen.way_back = first.text
    with Terminal() as later:
        seen.resumed = later.ready().text
        seen.other = later.say("/resume").wait("Resume which").keys("1\r").ready().text


def test_a_no_leaves(two_chats):
    assert two_chats.declined == 130


def test_the_offer_is_shown_once(two_chats):
    assert two_chats.screen.count("Start a new conversation") == 1


def test_the_second_chat_is_a_new_conversation(two_chats):
    assert "plums" not in two_chats.request


def test_the_first_chat_says_how_to_resume_it(two_chats):
    assert "Resume with: generalagent --workspace" in two_chats.way_back


def test_the_next_start_resumes_the_later_one(two_chats):
    assert "You:   pears" in two_chats.resumed


def test_the_earlier_one_can_be_picked(two_chats):
    assert "You:   plums" in two_chats.other


def test_a_workspace_that_was_named_is_not_replaced(server):
    with Terminal("--workspace", "w") as first:
        first.ready()
        with Terminal("--workspace", "w") as second:
            assert second.status() == 1


@scenario
def clearing(seen, server, project):
    with Terminal() as chat:
        chat.reply_to("plums")
        way_back = re.search(r"/resume \S+", chat.resize(100).reply_to("/clear"))[0]
        chat.reply_to("pears")
        seen.request = server.last
        seen.screen = chat.text
        seen.back = chat.reply_to(way_back)


def test_the_model_starts_afresh_after_clear(clearing):
    assert "plums" not in clearing.request


def test_clear_leaves_the_scrollback(clearing):
    assert clearing.screen.count("> plums") == 1


def test_the_way_back_works(clearing):
    assert "You: plums" in clearing.back


def test_clear_asks_before_it_ends_an_unsaved_conversation(server):
    server.default = "Fine."
    with Terminal("--no-save") as chat:
        chat.reply_to("plums")
        chat.say("/clear").wait(r"\[y/N\]\Z").keys("\r").reply_to("pears")
    assert "plums" in server.last


@scenario
def drafting(seen, server, project):
    (project / "CLAUDE.md").write_text("Use tabs.\n")
    server.say("```file write AGENTS.md\nRun make.\n```", "Written.")
    with Terminal() as chat:
        chat.say("/init in French").wait("say why not")
        seen.request = last_message(server)
        seen.existed_before_the_yes = (project / "AGENTS.md").exists()
        seen.screen = chat.resize(70).answer("y").ready().text
        chat.reply_to("/init")
        seen.second_request = last_message(server)
        chat.reply_to("/clear")
        chat.reply_to("hi")
        seen.prompt = server.requests[-1]["messages"][0]["content"]
    requests = len(server.requests)
    with Terminal("-y") as chat:
        chat.say("/init").wait(r"\[y/N\]\Z").keys("\r").ready()
    seen.requests_after_a_no = len(server.requests) - requests


def test_init_waits_for_approval(drafting):
    assert not drafting.existed_before_the_yes


@pytest.mark.parametrize("words", ["Write AGENTS.md", "CLAUDE.md", "in French"])
def test_init_tells_the_model_what_is_wanted(drafting, words):
    assert words in drafting.request


def test_init_says_when_the_file_takes_effect(drafting):
    assert drafting.screen.count("Read AGENTS.md over") == 1


def test_the_draft_is_in_the_next_conversations_prompt(drafting):
    assert "Run make." in drafting.prompt


def test_an_existing_file_is_to_be_edited(drafting):
    assert "never write the file anew" in drafting.second_request


def test_with_auto_run_an_existing_file_needs_a_yes(drafting):
    assert drafting.requests_after_a_no == 0

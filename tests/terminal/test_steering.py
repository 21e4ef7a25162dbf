"""Typing during a turn."""

import re

import pytest

from tests.support import shell
from tests.support.server import Say
from tests.support.terminal import Terminal

WAITS = shell("echo began; until test -e go-on; do sleep 0.02; done")
STORY = " ".join(f"word{number}" for number in range(300))


@pytest.fixture
def running(server):
    """A chat whose block waits for the file `go-on`."""
    server.say(WAITS, "First answer.", "Second answer.")
    with Terminal("-y") as terminal:
        yield terminal.say("go").wait("\nbegan")


def test_a_message_is_shown_as_queued_and_goes_with_the_next_step(running, server, project):
    running.keys("use pears\r").wait("queued: use pears")
    (project / "go-on").touch()
    text = running.wait("First answer").ready().text
    assert server.requests[1]["messages"][-1]["content"].endswith("use pears")
    assert text.count("use pears") == 1


def test_it_can_attach_a_file(running, server, project):
    (project / "notes.txt").write_text("ripe plums")
    running.keys("see @notes.txt\r").wait("queued:")
    (project / "go-on").touch()
    running.wait("First answer")
    assert "ripe plums" in server.last


@pytest.mark.parametrize("ending", ["", f"\n\n{shell('true')}"], ids=["last step", "one more step"])
def test_an_attachment_is_named_once_and_under_its_message(server, project, ending):
    (project / "notes.txt").write_text("ripe plums")
    server.say(Say(STORY + ending, delay=0.003), "Seen.")
    with Terminal("-y") as chat:
        text = chat.say("go").wait("word1 ").keys("see @notes.txt\r").wait("Seen").ready().text
    assert text.count("Attached") == 1
    assert "> see @notes.txt\nAttached" in text


def test_it_can_be_taken_back_and_edited(running):
    running.keys("use pears\r").wait("queued:").keys("\x1b[A").wait("› use pears")
    assert "queued:" not in running.keys("\x17plums").wait("› use plums").text


def test_a_command_waits_for_the_end_of_the_turn(running, server, project):
    running.keys("/vars\r").wait("queued: /vars")
    (project / "go-on").touch()
    running.wait("(?s)First answer.*no variables")
    assert "/vars" not in server.last


def test_a_half_typed_line_is_at_the_next_prompt(running, project):
    running.keys("and the").wait("› and the")
    (project / "go-on").touch()
    running.wait(r"\n> and the\n.*tokens.*\Z")


def test_a_paste_is_one_message(running):
    running.keys("\x1b[200~one\rtwo\r\x1b[201~").wait("› one↵two↵")


def test_esc_interrupts_and_gives_the_queued_message_back(running, server):
    running.keys("use pears\r").wait("queued:").keys("\x1b").wait("Interrupted").wait(r"\n> use pears\n.*tokens.*\Z")
    assert len(server.requests) == 1


def test_an_arrow_key_does_not_interrupt(running, project):
    running.keys("ab\x1b[Dx").wait("› axb")
    (project / "go-on").touch()
    running.wait("First answer")


def test_a_message_during_the_last_reply_begins_the_next_turn(server):
    server.say(Say(STORY, delay=0.003), "Second answer.")
    with Terminal() as terminal:
        terminal.say("go").wait("word3 ").keys("and then?\r").wait("Second answer")
    assert server.requests[1]["messages"][-1]["content"] == "and then?"


@pytest.mark.parametrize("new_width", [80, 120])
def test_typing_and_a_resize_leave_the_reply_whole(server, new_width):
    server.say(Say(STORY, delay=0.003))
    with Terminal() as terminal:
        terminal.say("go").wait("word3 ").keys("half a thought").resize(new_width)
        text = terminal.wait(r"\n> half a thought\n.*tokens.*\Z").text
    assert [word for word in text.split() if word.startswith("word")] == STORY.split()
    assert "›" not in text


def test_a_yes_that_is_typed_ahead_approves_nothing(server, project):
    server.say(Say(STORY + "\n" + shell("touch ran"), delay=0.002), "Fine.")
    with Terminal() as terminal:
        terminal.say("go").wait("word3 ").keys("y\r").answer("not that").wait("Fine")
    assert not (project / "ran").exists()


def test_the_end_of_a_line_that_was_begun_before_the_question_approves_nothing(server, project):
    server.say(Say(STORY + "\n" + shell("touch ran"), delay=0.002), "Fine.")
    with Terminal() as terminal:
        terminal.say("go").wait("word3 ").keys("try another wa").wait("first send your message")
        terminal.keys("y\r").answer("no, as I said").wait("Fine")
    assert not (project / "ran").exists()
    assert "try another way" in server.last


def test_a_bare_no_returns_to_the_user(server):
    server.say(shell("true"), "Fine.")
    with Terminal() as terminal:
        terminal.say("go").answer("n").ready()
        assert len(server.requests) == 1
        terminal.say("why?").wait("Fine")
    assert "The user declined" in server.last


def test_only_a_long_turn_rings_the_bell(server):
    server.say("Quick.", shell("sleep 5.1"), "Slow.")
    with Terminal("-y") as terminal:
        assert "\a" not in terminal.say("go").wait("Quick").ready().raw
        assert terminal.say("go").wait("Slow").ready().raw.count("\a") == 1


def test_tab_finds_a_file_and_then_the_next(running, project):
    (project / "book").mkdir()
    (project / "book/recipes1.txt").touch()
    (project / "book/recipes2.txt").touch()
    running.keys("see @recipes\t").wait("› see @book/recipes1.txt").keys("\t").wait("› see @book/recipes2.txt")


def test_a_tab_in_an_unmarked_paste_is_kept(running):
    running.keys("one\ttwo").wait("› one two")


def test_a_paragraph_follows_a_narrowed_window(server):
    server.say(Say(STORY, delay=0.003))
    with Terminal() as chat:
        chat.say("go").wait("word1 ").child.setwinsize(24, 40)
        last_row = re.search(r".*\n.*word299", chat.ready().text)[0].partition("\n")[0]
    assert len(last_row) <= 40

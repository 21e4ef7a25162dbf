"""The question before an undo, `/rewind` and `/restore`, in a real terminal."""

import pytest

from tests.support import shell
from tests.support.terminal import Terminal

QUESTION = r"Enter for none\):\Z"


@pytest.fixture
def chat(server):
    server.default = "Fine."
    with Terminal("-y") as terminal:
        yield terminal


@pytest.fixture
def undone(chat, server, project):
    """A chat in which a turn changed `notes` from old to new, was undone, and was followed by another."""
    (project / "notes").write_text("old")
    server.say(shell("printf new > notes"))
    return chat.say("change it").say("/undo").say("hello").ready()


@pytest.fixture
def asked(chat, server):
    server.say(shell("touch its mine; sleep 3.1"))
    return chat.say("work slowly").say("/undo").wait(r"1  its\n  2  mine\n.*" + QUESTION)


def test_after_a_slow_block_the_chosen_file_stays(asked, project):
    asked.keys("2\r").wait("Undone").ready()
    assert [path.name for path in project.iterdir()] == ["mine"]


def test_cancelling_the_question_undoes_nothing(asked, project):
    asked.keys("\x03").wait("That turn was not undone").ready()
    assert sorted(path.name for path in project.iterdir()) == ["its", "mine"]


def test_rewind_returns_to_an_undone_turn(undone, project):
    undone.say("/rewind").wait(r"2  \(undone\) change it(?s:.*)\):\Z")
    undone.keys("2\r").wait("Back at the end of: change it").ready()
    assert (project / "notes").read_text() == "new"


def test_restore_names_what_it_can_bring_back(undone):
    assert "These can be restored: notes" in undone.say("/restore").ready().text


def test_restore_brings_back_what_an_undo_took(undone, project):
    undone.say("/restore notes").wait("Restored").ready()
    assert (project / "notes").read_text() == "new"


def test_restore_offers_every_version(undone, project):
    (project / "notes").write_text("by hand")
    undone.say("/restore notes --list").wait(r"2  .*before: change it(?s:.*)cancel\):\Z")
    undone.keys("2\r").wait("Restored").ready()
    assert (project / "notes").read_text() == "old"

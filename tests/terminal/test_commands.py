"""The slash commands, typed one after another in one chat."""

import nbformat
import pytest

from tests.support import python
from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-commands")


@scenario
def tour(seen, server, project):
    server.say(python("x = [1]; open('a', 'w').write('new\\n')"), "Made.")
    with Terminal() as chat:
        chat.say("first").answer("y")
        seen.help = chat.reply_to("/help")
        seen.vars = chat.reply_to("/vars")
        seen.diff = chat.reply_to("/diff")
        seen.undo = chat.reply_to("/undo")
        seen.redo = chat.reply_to("/redo")
        seen.read = chat.reply_to("/read a")
        seen.plan = chat.reply_to("/plan")
        seen.model = chat.reply_to("/model other")
        seen.second = chat.reply_to("second")
        seen.model_asked = server.requests[-1]["model"]
        seen.tokens = chat.reply_to("/tokens")
        seen.export = chat.reply_to("/export out.ipynb")
        seen.notebook = nbformat.read("out.ipynb", 4)
        seen.export_again = chat.reply_to("/export out.ipynb")
        seen.export_unnamed = chat.reply_to("/export")
        seen.compact = chat.reply_to("/compact")
        seen.fork = chat.reply_to("/fork ../copy")
        seen.new = chat.reply_to("/new")
        seen.resume = chat.say("/resume").wait(r"1  \d{4}-.*first").keys("1\r").ready().text
        seen.rewind = (
            chat.say("/rewind").wait("3  first").keys("3\r").wait(r"Undone: first(?s:.*)\n> first\n.*tokens.*\Z").text
        )
        seen.status = chat.keys("\x03").say("/exit").status()


@pytest.mark.parametrize("entry", ["/rewind", "/export", "Ctrl-R"])
def test_help_lists_commands_and_keys(tour, entry):
    assert entry in tour.help


@pytest.mark.parametrize("words", [" x ", "list"])
def test_vars_shows_a_variables_name_and_type(tour, words):
    assert words in tour.vars


def test_diff_shows_the_changed_line(tour):
    assert "+new" in tour.diff


@pytest.mark.parametrize("words", ["Undone: first", "Removed"])
def test_undo_names_the_turn_and_what_became_of_its_files(tour, words):
    assert words in tour.undo


def test_redo_puts_the_file_back(tour):
    assert "Put back: a" in tour.redo


def test_read_indexes_a_file(tour):
    assert "Indexed 1 document" in tour.read


def test_plan_says_that_there_is_none(tour):
    assert "no plan" in tour.plan


def test_model_names_the_new_model(tour):
    assert "The model is other" in tour.model


def test_the_new_model_is_asked(tour):
    assert tour.model_asked == "other"


def test_the_new_model_answers(tour):
    assert "Fine." in tour.second


@pytest.mark.parametrize("words", ["of 128,000", "33 in"])
def test_tokens_shows_the_limit_and_what_was_spent(tour, words):
    assert words in tour.tokens


def test_export_says_that_it_saved(tour):
    assert "Saved" in tour.export


def test_an_exported_notebook_is_valid(tour):
    nbformat.validate(tour.notebook)


def test_an_exported_notebook_has_the_outputs(tour):
    assert [cell.outputs[0].text for cell in tour.notebook.cells if cell.cell_type == "code"] == ["4\n"]


def test_export_overwrites_nothing(tour):
    assert "exists already" in tour.export_again


def test_export_has_a_default_name(tour):
    assert "conversation.md" in tour.export_unnamed


def test_compact_summarises(tour):
    assert "Summarised 6" in tour.compact


def test_fork_says_that_it_forked(tour):
    assert "Forked" in tour.fork


def test_new_starts_afresh(tour):
    assert "Ask for anything" in tour.new


def test_resume_opens_the_picked_workspace(tour):
    assert "Resumed project-" in tour.resume


def test_rewind_offers_the_message_again(tour):
    assert tour.rewind.split("\n")[-2] == "> first"


def test_rewind_takes_back_files(tour):
    assert not (tour.project / "a").exists()


def test_exit_succeeds(tour):
    assert tour.status == 0

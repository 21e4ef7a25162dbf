"""Background jobs in the chat."""

import signal

import pytest

from tests.support import eventually, shell
from tests.support.terminal import Terminal

WAITS = "(echo early; until test -e go-on; do sleep 0.02; done; exit 3) &"


def test_with_none_it_says_so(chat):
    assert "no background jobs" in chat.reply_to("/jobs")


@pytest.mark.parametrize(("argument", "error"), [("7", "no job 7"), ("stop", "/jobs stop 1"), ("x", "/jobs stop 1")])
def test_a_wrong_argument_is_explained(chat, argument, error):
    assert error in chat.reply_to(f"/jobs {argument}")


def test_a_job_is_listed_shown_and_stopped(chat, project):
    chat.reply_to("!(until test -e go-on; do sleep 0.02; done; echo $((6*7)); touch said; sleep 100) &")
    (project / "go-on").touch()
    eventually((project / "said").exists)
    assert "1 running" in chat.reply_to("/jobs")
    assert "42" in chat.reply_to("/jobs 1")
    assert "stopped background job 1" in chat.reply_to("/jobs stop 1")
    assert "1 stopped" in chat.reply_to("/jobs")


@pytest.mark.parametrize("columns", [80, 100])
def test_an_end_is_reported_at_the_prompt_and_the_typed_line_stays(server, project, columns):
    server.say(shell(WAITS), "Started.", "Fine.")
    with Terminal("-y") as chat:
        chat.say("go").ready().resize(columns).keys("half a tho").wait("> half a tho")
        (project / "go-on").touch()
        text = chat.wait(r"status\s3").keys("ught\r").wait("Fine.").ready().text
    assert text.count("half a tho") == 1
    assert text.count("Background job 1") == 1
    assert "> half a thought" in text
    assert "exit status 3" in str(server.requests[-1])


def test_exit_names_the_jobs_that_it_stops(chat):
    chat.reply_to("!sleep 100 &")
    chat.keys("\x04").status()
    assert "Stopping background jobs: 1 (sleep 100)" in chat.text


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_resume_tells_both_sides(chat, server, ending):
    chat.reply_to("!sleep 100 &")
    chat.child.kill(ending)
    chat.status()
    with Terminal() as again:
        assert "ended with the last session" in again.ready().text
        again.reply_to("well?")
    assert "not restarted: sleep 100" in str(server.requests[-1])


def test_an_end_is_shown_while_a_block_runs_and_stands_once_in_the_scrollback(server, project):
    server.say(shell(WAITS), shell("echo began; until test -e finish; do sleep 0.02; done"), "Fine.")
    with Terminal("-y") as chat:
        chat.say("go").wait("\nbegan")
        (project / "go-on").touch()
        chat.wait("Job 1 has ended")
        (project / "finish").touch()
        text = chat.wait("Fine.").ready().text
    assert "Job 1 has ended" not in text
    assert text.count("Background job 1") == 1


def test_a_dumb_terminal_gets_its_prompt_back_after_a_job_ends(server, project):
    with Terminal(env={"TERM": "dumb"}) as chat:
        chat.ready().keys("!until [ -e go ]; do sleep 0.05; done &\r").wait("done &").ready().keys("draft").wait(
            "> draft"
        )
        (project / "go").touch()
        assert "> draft\nBackground job 1" in chat.wait(r"job 1(?s:.*)tokens.*\n> draft\Z").text

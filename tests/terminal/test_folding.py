"""Long output on the screen."""

import pytest

from tests.support import shell
from tests.support.terminal import Terminal

WAIT = "until test -e go-on; do sleep 0.02; done"


def numbers_in(text):
    return [int(line) for line in text.split("\n") if line.isdigit()]


@pytest.fixture
def run(server):
    terminals = []

    def start(command, **options):
        server.say(shell(command), "Done.")
        terminals.append(Terminal("-y", **options))
        return terminals[-1].say("go")

    yield start
    for terminal in terminals:
        terminal.child.close(force=True)


def test_a_short_output_stands_whole(run):
    assert numbers_in(run("seq 20").wait("Done").text) == list(range(1, 21))


@pytest.mark.parametrize("new_width", [80, 40, 120])
def test_a_long_one_has_a_live_tail_and_leaves_a_head_and_a_tail(run, project, new_width):
    terminal = run(f"seq 3000; {WAIT}").wait("\n3000\n")
    assert numbers_in(terminal.text) == list(range(2995, 3001))
    terminal.resize(new_width)
    (project / "go-on").touch()
    text = terminal.wait("Done").ready().text
    assert numbers_in(text) == [*range(1, 6), *range(2991, 3001)]
    assert "2,985 more lines" in text


def test_a_progress_bar_is_redrawn_in_place(run, project):
    terminal = run(f"for n in 1 2 3; do printf '\\rat %s%%' $n; sleep 0.05; done; {WAIT}").wait("\nat 3%")
    (project / "go-on").touch()
    assert [line for line in terminal.wait("Done").text.split("\n") if line.startswith("at ")] == ["at 3%"]


def test_one_huge_line_does_not_fill_the_scrollback(run):
    assert run("seq -s, 2000").wait("Done").text.count("\n") < 30


def test_a_diff_is_not_folded(run):
    assert "\n+50\n" in run("seq 100 | diff -u /dev/null -").wait("Done").text


def test_the_pager_gets_all_of_an_output_that_the_model_got_cut(run, project):
    terminal = run("seq 30000", env={"PAGER": "cat > paged"}).wait("Done")
    terminal.reply_to("/output")
    assert numbers_in((project / "paged").read_text()) == list(range(1, 30001))

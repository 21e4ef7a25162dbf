"""A one-shot's streams and exit codes, and what it reads."""

import signal
from pathlib import Path

import pytest

from tests.support import command, eventually, python, shell, start
from tests.support.scenario import last_message, scenario

pytestmark = pytest.mark.xdist_group("cli-one-shot")


@scenario
def multiplying(seen, server, project):
    server.say("Working.\n" + python("print(17 * 23)"), "The answer.")
    seen.done = command("-y", "multiply")


def test_a_finished_turn_exits_with_0(multiplying):
    assert multiplying.done.returncode == 0


def test_stdout_carries_the_answer_alone(multiplying):
    assert multiplying.done.stdout == "The answer.\n"


def test_stderr_carries_the_work(multiplying):
    assert "391" in multiplying.done.stderr


def test_nothing_is_left_in_the_folder(multiplying):
    assert list(multiplying.project.iterdir()) == []


@scenario
def nobody_to_ask(seen, server, project):
    server.say(shell("touch x"))
    seen.done = command("run", "go", stdin="y\n")


def test_with_nobody_to_ask_it_exits_with_3(nobody_to_ask):
    assert nobody_to_ask.done.returncode == 3


def test_with_nobody_to_ask_it_names_the_flag(nobody_to_ask):
    assert "-y" in nobody_to_ask.done.stderr


def test_a_piped_yes_approves_nothing(nobody_to_ask):
    assert not (nobody_to_ask.project / "x").exists()


@scenario
def step_limit(seen, server, project):
    server.default = shell("true")
    seen.done = command("--max-steps", 2, "go", env={"AUTO_RUN": "Yes"})


def test_the_step_limit_exits_with_4(step_limit):
    assert step_limit.done.returncode == 4


def test_the_step_limit_counts_replies(step_limit):
    assert len(step_limit.server.requests) == 2


WRONG_USES = ["--nonsense", "", "--new -c a", "confg"]


@scenario
def usage(seen, server, project):
    seen.statuses = {line: command(*line.split()).returncode for line in WRONG_USES}
    seen.help = command("help").stdout


@pytest.mark.parametrize("line", WRONG_USES)
def test_wrong_use_exits_with_2(usage, line):
    assert usage.statuses[line] == 2


def test_the_word_help_shows_the_usage(usage):
    assert "Usage" in usage.help


def test_neither_wrong_use_nor_help_calls_the_model(usage):
    assert usage.server.requests == []


def test_an_interruption_exits_with_130(server):
    server.say(shell("touch began; sleep 60"))
    running = start("-y", "go")
    eventually(Path("began").exists)
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert running.returncode == 130


@scenario
def piped(seen, server, project):
    seen.done = command("sum up", stdin="größe\r\n".encode("utf-16"))


def test_piped_input_in_another_encoding_is_accepted(piped):
    assert piped.done.returncode == 0


def test_piped_input_is_attached_as_text(piped):
    assert "sum up\n\ngröße" in last_message(piped.server)

import json
import os
import time
from pathlib import Path

import pytest

from generalagent.settings import Settings
from generalagent.tasks.run_log import LARGEST_LOG, RunLog
from tests.support.project import logged_runs

LOG = Path("logs/runs.jsonl")
OLD_LOG = Path("logs/runs.old.jsonl")


@pytest.fixture(autouse=True)
def folder(project):
    LOG.parent.mkdir()


def log_a_run(name="one", arguments=None):
    RunLog(Path("logs/runs.jsonl").absolute(), Settings().secrets()).add(
        name, time.time(), arguments or {}, {"status": "done", "result": "1"}
    )


def fill_the_log():
    LOG.touch()
    os.truncate(LOG, LARGEST_LOG)


def test_a_line_has_its_fields_in_order():
    log_a_run()
    assert list(logged_runs()[0]) == ["time", "task", "arguments", "status", "result", "seconds"]


def test_arguments_are_logged_as_they_are():
    log_a_run(arguments={"a": "100%s"})
    assert logged_runs()[0]["arguments"] == '{"a": "100%s"}'


def test_a_full_log_starts_again():
    fill_the_log()
    log_a_run()
    assert len(logged_runs()) == 1


def test_a_full_log_replaces_the_older_one():
    OLD_LOG.write_text("older\n")
    fill_the_log()
    log_a_run()
    assert OLD_LOG.stat().st_size == LARGEST_LOG


def test_a_full_log_that_cannot_be_moved_still_gets_its_line():
    OLD_LOG.mkdir()
    fill_the_log()
    log_a_run()
    assert LOG.stat().st_size > LARGEST_LOG


def test_the_log_may_be_a_pipe():
    os.mkfifo(LOG)
    with open(os.open(LOG, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        log_a_run("piped")
        assert json.loads(pipe.read())["task"] == "piped"


def test_a_log_that_cannot_be_opened_is_passed_over(capsys):
    LOG.mkdir()
    log_a_run()
    assert capsys.readouterr().err == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_passed_over(capsys):
    LOG.symlink_to("/dev/full")
    log_a_run()
    assert capsys.readouterr().err == ""

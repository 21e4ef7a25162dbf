"""What undo leaves out elsewhere is within its reach when it was made inside."""

import tarfile
import time
from pathlib import Path

import pytest

from generalagent.workspace.files.guard.guard import Guard
from generalagent.workspace.files.mirror import Mirror
from generalagent.workspace.files.survey import Survey
from tests.support import sent, shell, turn
from tests.support.confined import confined_agent, needs_sandbox, run_inside
from tests.support.scenes import REPOSITORY, STATE, files, host, put
from tests.support.undoing import undo

pytestmark = needs_sandbox
KEY = "sk-fake-0123456789abcdefghij"


@pytest.fixture
def with_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    put("keys", KEY.encode())
    put("a", b"precious")


@pytest.mark.parametrize(
    "commands",
    [
        ["cp keys a"],
        ["cp keys new"],
        ["cat keys >> a", "echo more >> a"],
        ["cp keys a; chmod 400 a"],
        ["ln a b", "cat keys > b"],
        ["(head -c 1048570 /dev/zero; cat keys keys) > a"],
        ["ln -sf $(cat keys) a"],
        ["mkdir $(cat keys); mv a $(cat keys)/$(cat keys)"],
    ],
)
def test_a_copy_of_a_key_is_undone(with_key, commands):
    before = files()
    agent = confined_agent()
    turn(agent, *map(shell, commands), "Done.")
    assert files() != before
    undo(agent)
    assert files() == before


def test_the_model_is_told_that_the_copy_lacks_the_key(with_key):
    agent = confined_agent()
    run_inside(agent, "cp keys a")
    assert "key was masked, since undo cannot store a file that holds it: a." in str(sent(agent))


def test_an_archive_that_got_a_key_stays_readable(with_key):
    run_inside(confined_agent(), "tar cf all.tar keys a")
    with tarfile.open("all.tar") as archive:
        assert archive.extractfile("a").read() == b"precious"


def test_a_key_that_the_user_saves_between_actions_stays(with_key):
    agent = confined_agent()
    run_inside(agent, "true")
    put("a", KEY.encode())
    run_inside(agent, "touch a b")
    assert Path("a").read_text() == KEY


def test_a_key_in_a_folder_that_only_comes_into_sight_stays(with_key):
    put("env/pyvenv.cfg", b"")
    put("env/activate", KEY.encode())
    run_inside(confined_agent(), "rm env/pyvenv.cfg")
    assert Path("env/activate").read_text() == KEY


def test_a_key_that_the_user_saves_after_a_crash_stays(tmp_path, project):
    mirror = Mirror(tmp_path, budget=1000, largest=1000)
    mirror.keys = [KEY.encode()]
    survey = Survey(str(project), [], 100)
    put("a", KEY.encode())
    Guard(survey, mirror, tmp_path, []).settle(lambda: survey.take(str(project), lambda _: None), time.time() - 60)
    mirror.close()
    assert Path("a").read_text() == KEY


@pytest.mark.parametrize(
    "commands",
    [
        ["mkdir .ssh; echo x > .ssh/id"],
        ["mkdir -p new/.aws/.ssh", "echo x > new/.aws/.ssh/id"],
        ["echo x > .netrc", "echo y >> .netrc"],
        ["mv d .ssh", "echo lost > .ssh/config.json"],
        ["mv d .docker"],
    ],
)
def test_what_is_only_named_like_a_store_is_undone(commands):
    put("d/config.json", b"precious")
    before = files()
    agent = confined_agent()
    turn(agent, *map(shell, commands), "Done.")
    assert files() != before
    undo(agent)
    assert files() == before


def test_a_store_that_was_made_inside_is_hidden_from_the_next_turn_on():
    agent = confined_agent()
    run_inside(agent, "mkdir .ssh")
    put(".ssh/id", b"private words")
    assert "private words" not in run_inside(agent, "cat .ssh/id").output


@pytest.mark.parametrize(
    "command",
    [
        "GIT_EDITOR='kill -9 $PPID; :' git commit -a",
        "git commit -qm more; touch .git/HEAD.lock .git/refs/heads/main.lock .git/packed-refs.lock",
    ],
)
def test_a_lock_that_git_has_left_does_not_stop_undo(command):
    host(REPOSITORY)
    host("git write-tree")
    before = host(STATE)
    agent = confined_agent()
    run_inside(agent, f"git branch -D side; {command}")
    undo(agent)
    assert (host(STATE), list(Path(".git").rglob("*.lock"))) == (before, [])


def test_the_lock_of_a_git_that_waits_for_its_editor_stays():
    host(REPOSITORY)
    waiting = "GIT_EDITOR='touch editing; sleep 60; :' git commit -a & until [ -e editing ]; do sleep 0.01; done"
    agent = confined_agent()
    run_inside(agent, waiting)
    assert Path(".git/index.lock").exists()


def test_a_lock_from_before_the_action_stays():
    host(f"{REPOSITORY}; touch .git/index.lock")
    run_inside(confined_agent(), "git branch new")
    assert Path(".git/index.lock").exists()

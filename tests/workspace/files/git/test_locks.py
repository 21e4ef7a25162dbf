"""Other gits' locks are respected, and a killed undo's is taken over."""

import subprocess
import sys

import pytest

from generalagent.workspace.files.git import locks

KILLED = """
import os, pathlib
from generalagent.workspace.files.git import locks
with locks.holding(pathlib.Path(".git/index")):
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(locks, "_PATIENCE", 0)


@pytest.mark.parametrize("lock", ["index", "HEAD", "refs/heads/main", "packed-refs"])
def test_a_lock_is_named_and_nothing_moves(repo, impatient, lock):
    repo.turn("save d; git branch new")
    path = repo.top / ".git" / f"{lock}.lock"
    path.touch()
    assert repo.move() == ([], [f"everything (another git holds {path}; once that file is gone, redo and undo again)"])
    assert path.exists()


@pytest.mark.parametrize("lock", ["index", "HEAD"])
def test_a_brief_lock_is_waited_for(repo, monkeypatch, lock):
    repo.turn("save d")
    path = repo.top / ".git" / f"{lock}.lock"
    path.touch()
    monkeypatch.setattr("time.sleep", lambda seconds: path.unlink(missing_ok=True))
    assert repo.move().kept == []


def test_the_lock_of_a_killed_undo_is_taken_over(repo):
    repo.turn("save d")
    subprocess.run([sys.executable, "-c", KILLED])
    assert repo.move().kept == []
    assert not (repo.top / ".git/index.lock").exists()


def test_the_lock_of_a_running_undo_is_not(repo, impatient):
    repo.turn("save d")
    with locks.holding(repo.top / ".git/index"):
        assert repo.move().done == []

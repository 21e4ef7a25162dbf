"""The `.git` that a turn made goes with the turn, unless that could take somebody's work away."""

import time

import pytest

from tests.support import act, shell
from tests.support.undoing import redo, restore, return_to, sh, undo

INIT = "git init -q; git add .; git commit -qm first"
CLOCK_TICK = 0.03


@pytest.fixture(autouse=True)
def identity():
    sh("git config --global user.name a; git config --global user.email a@example.com; echo 1 > a")


def test_it_goes_with_the_folder_that_was_made_for_it(agent, project):
    act(agent, shell(f"mkdir app; cd app; touch b; {INIT}"))
    moved = undo(agent)
    assert (sh("ls -A"), moved.removed, moved.outside) == ("a", ["app/.git/", "app/b"], [])


def test_redo_brings_it_back_whole(agent):
    act(agent, shell("git init -q"), shell("git add .; git commit -qm first; git gc -q"))
    undo(agent)
    assert (redo(agent).git_kept, sh("git fsck; git status --short; git log --format=%s")) == ([], "first")


def test_restore_brings_it_back(agent):
    act(agent, shell(f"{INIT}; git gc -q"))
    undo(agent)
    restore(agent, ".git")
    assert sh("git log --format=%s") == "first"


def test_it_goes_after_moves_back_and_forth(agent):
    act(agent, shell(INIT))
    undo(agent)
    redo(agent)
    act(agent, shell("git commit -qm second --allow-empty"))
    undo(agent)
    undo(agent)
    assert sh("ls -A") == "a"


def test_each_undone_turn_has_its_own(agent):
    act(agent, shell(INIT), text="one")
    undo(agent)
    act(agent, shell(f"{INIT}-again"))
    return_to(agent, "one")
    assert sh("git log --format=%s") == "first"


@pytest.mark.parametrize("work", ["git commit -qm mine --allow-empty", "git branch mine", "echo mine > b"])
def test_it_stays_if_the_user_has_worked_there(agent, work):
    act(agent, shell(f"touch b; {INIT}"))
    time.sleep(CLOCK_TICK)
    sh(work)
    assert undo(agent).outside == [".git/"]


@pytest.mark.parametrize("more", ["git remote add o ../remote; git push -q o HEAD", "git worktree add -q ../linked"])
def test_it_stays_if_something_elsewhere_has_come_of_it(agent, more):
    sh("git init -q --bare ../remote")
    act(agent, shell(f"{INIT}; {more}"))
    assert undo(agent).outside == [".git/"]


def test_one_that_was_moved_in_stays(agent):
    sh("git init -q ../old")
    time.sleep(CLOCK_TICK)
    act(agent, shell("mv ../old ."))
    assert undo(agent).outside == ["old/.git/"]


def test_a_copy_stays_if_the_original_is_gone(agent):
    sh("git init -q old")
    act(agent, shell("cp -r old new; rm -rf old"))
    assert "new/.git/" in undo(agent).outside


def test_redo_does_not_mix_it_with_the_users(agent):
    act(agent, shell(INIT))
    undo(agent)
    sh("git init -qb mine; git commit -qm mine --allow-empty")
    redo(agent)
    assert sh("git log --all --format=%s") == "mine"

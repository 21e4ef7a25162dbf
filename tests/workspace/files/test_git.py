"""Git goes back together with the files. `tests/workspace/git` has the details of git's side."""

import os
import signal

import pytest

from generalagent.workspace.reports import describe_move
from tests.support import act, command, eventually, make_agent, shell, start
from tests.support.undoing import bang, chat, redo, return_to, sh, undo

STATE = "git status --short --branch; git for-each-ref; git stash list; grep -r '' --exclude-dir=.git . | sort"
TURNS = [
    "git checkout -q side",
    "echo 2 > a; git commit -qam second",
    "git branch -D side",
    "echo 2 > a; git add a",
    "git checkout -qb new; git mv a b; git commit -qm move",
    "git merge -q side",
    "git reset -q --hard side",
    "echo 2 > a; git stash -q",
]


@pytest.fixture(autouse=True)
def repository():
    sh("git config --global user.name a; git config --global user.email a@example.com; git init -qb main")
    sh("mkdir sub; echo 1 > a; echo 1 > sub/s; git add .; git commit -qm first")
    sh("git checkout -qb side; echo side > a; echo side > only; git add .; git commit -qm side; git checkout -q main")


@pytest.mark.parametrize("script", TURNS)
def test_undo_leaves_all_as_it_was(agent, script):
    before = sh(STATE)
    act(agent, shell(script))
    undo(agent)
    assert sh(STATE) == before


@pytest.mark.parametrize("script", TURNS)
def test_redo_reverses_that_after_a_look_at_the_status(agent, script):
    act(agent, shell(script))
    after = sh(STATE)
    undo(agent)
    bang(agent, "git status")
    redo(agent)
    assert sh(STATE) == after


def test_several_turns_go_back_and_forth(agent):
    states = [sh(STATE)]
    for script in ("git checkout -qb new; echo 2 > a; git commit -qam two", "git rebase side", "git rebase --skip"):
        act(agent, shell(script))
        states.append(sh(STATE))
    seen = []
    for move in (undo, undo, undo, redo, redo, redo):
        move(agent)
        seen.append(sh(STATE))
    assert seen == [states[number] for number in (2, 1, 0, 1, 2, 3)]


def test_a_block_that_committed_and_was_killed_goes_back(server, tmp_path):
    before = sh(STATE)
    server.say(shell("git checkout -qb new; echo 2 > a; git commit -qam second; touch ../committed; sleep 60"))
    with start("-y", "--workspace", "../w", "go") as process:
        eventually((tmp_path / "committed").exists)
        os.killpg(process.pid, signal.SIGKILL)
    command("undo", "--workspace", "../w")
    assert sh(STATE) == before


def test_undo_says_what_it_did_to_git(agent):
    act(agent, shell("git branch -D side"))
    assert "Git: side" in describe_move(undo(agent), "undo")


def test_an_undone_commit_can_be_returned_to_after_git_has_pruned_it(agent):
    act(agent, shell("echo 2 > a; git commit -qam second"), text="Commit.")
    after = sh(STATE)
    undo(agent)
    chat(agent)
    sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    return_to(agent, "Commit.")
    assert sh(STATE) == after


def test_a_pushed_commit_is_left_and_named(agent):
    sh("git init -q --bare ../remote; git remote add origin ../remote")
    act(agent, shell("echo 2 > a; git commit -qam second; git push -q origin main"))
    assert ("pushed" in " ".join(undo(agent).git_kept), sh("git log -1 --format=%s")) == (True, "second")


def test_a_commit_in_a_nested_repository_goes_back(agent):
    sh("git clone -q . inner")
    act(agent, shell("cd inner; echo 2 > a; git commit -qam second"))
    undo(agent)
    assert sh("cd inner; git status --short; git log --format=%s") == "first"


def test_a_nested_repository_that_is_gone_is_named(agent):
    sh("git clone -q . inner")
    act(agent, shell("rm -rf inner"))
    assert "repository in inner is gone" in describe_move(undo(agent), "undo")


def test_a_commit_goes_back_from_a_folder_inside_the_repository(monkeypatch):
    before = sh(STATE)
    monkeypatch.chdir("sub")
    agent = make_agent()
    act(agent, shell("echo 2 > s; git commit -qam second"))
    undo(agent)
    assert sh(f"cd ..; {STATE}") == before


def test_a_switch_that_changed_files_outside_the_project_is_left_and_named(monkeypatch):
    monkeypatch.chdir("sub")
    agent = make_agent()
    act(agent, shell("git checkout -q side"))
    assert (len(undo(agent).outside), sh("git status --short --branch")) == (1, "## side")


def test_a_pushed_tag_stays(agent):
    sh("git init -q --bare ../remote; git remote add origin ../remote")
    act(agent, shell("git tag v1"), shell("git push -q origin v1"))
    undo(agent)
    assert sh("git tag") == "v1"


def test_a_branch_that_its_own_worktree_took_back_is_not_said_to_stay(agent):
    sh("git worktree add -q tree side")
    act(agent, shell("cd tree; echo 2 > a; git commit -qam second"))
    assert undo(agent).git_kept == []

"""What counts as an action's change, also after a crash."""

import os
import subprocess
import sys
import time
from unittest.mock import ANY

import pytest

from generalagent.workspace.files.git import snapshot
from generalagent.workspace.files.git.moving import touched_paths
from generalagent.workspace.files.git.watch import GitWatch
from tests.support.repository import make_repo


def test_housekeeping_is_no_change(any_repo):
    any_repo.sh("git tag -am t t; echo x > a; git stash -q")
    assert any_repo.action("touch a b; git status; git pack-refs --all; git gc -q") is None


def test_a_fetch_is_no_change(repo):
    repo.add_remote()
    assert repo.action("git update-ref -d refs/remotes/origin/side; git fetch -q") is None


def test_a_change_between_actions_belongs_to_neither(repo):
    repo.action("true")
    repo.sh("save d")
    assert repo.action("true") is None


def test_the_address_in_a_push_is_not_recorded(repo):
    assert "secret" not in str(repo.action("# git push https://me:secret@example.invalid/x v1"))


def test_collecting_is_repeatable(repo):
    assert repo.action("save d") == repo.watch.collect()


def test_a_quiet_step_opens_no_file_and_starts_no_process(repo, monkeypatch):
    monkeypatch.setattr(snapshot, "_FINE_TICK", -(10**9))
    repo.watch.begin()
    monkeypatch.setattr(snapshot, "_Reader", None)
    monkeypatch.setattr(subprocess, "run", None)
    repo.watch.begin()
    assert repo.watch.collect() is None


def test_a_change_in_the_same_tick_is_seen(repo, monkeypatch):
    tick = time.time_ns() + 10**10
    monkeypatch.setattr(snapshot, "_stamp_of", lambda status: (tick, tick, 1, 1))
    assert list(repo.action("git branch -f side main")["refs"]) == ["refs/heads/side"]


def test_a_change_among_many_refs_is_seen(repo, monkeypatch):
    repo.sh("seq -f 'create refs/heads/deep/er/%g HEAD' 100 | git update-ref --stdin")
    time.sleep(0.05)
    assert list(repo.action("git branch -f deep/er/7 side")["refs"]) == ["refs/heads/deep/er/7"]


def test_a_ref_that_is_written_in_place_is_seen(repo):
    time.sleep(0.05)
    assert list(repo.action("git rev-parse main > .git/refs/heads/side")["refs"]) == ["refs/heads/side"]


def test_importing_is_light():
    code = (
        "import sys, types, generalagent\n"
        "package = sys.modules['generalagent.workspace'] = types.ModuleType('workspace')\n"
        "package.__path__ = [generalagent.__path__[0] + '/workspace']\n"
        "before = set(sys.modules)\n"
        "from generalagent.workspace.files.git import watch\n"
        "print(*(set(sys.modules) - before) & {'subprocess', 'dataclasses', 'tempfile', 'hashlib'})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b"\n"


def test_a_missing_git_program_is_named(repo, monkeypatch):
    repo.watch.begin()
    repo.sh("save d")
    monkeypatch.setenv("PATH", os.devnull + "-none")
    repo.changes = [repo.watch.collect()]
    assert repo.move().kept == ["everything (the git program is not installed)"]


def test_a_damaged_index_is_named(repo):
    assert "ls-files failed" in repo.action("echo junk > .git/index")["problem"]


def test_a_git_folder_that_is_no_repository_is_no_change(project, tmp_path):
    (project / ".git").mkdir()
    watch = GitWatch(project, tmp_path / "watch")
    watch.begin()
    assert watch.collect() is None


@pytest.mark.parametrize("kind", ["split", "linked reftable"])
def test_a_new_watch_collects_after_a_crash(project, kind):
    repo = make_repo(project, kind)
    repo.action("save d")
    change = repo.action("git checkout -qb new; save e")
    assert GitWatch(repo.top, repo.folder).collect(until=time.time()) == change | {"began": ANY}


def crash(repo, turn, user, pause=0.02):
    repo.action(turn)
    time.sleep(pause)
    until = time.time()
    time.sleep(0.02)
    repo.sh(user)
    return GitWatch(repo.top, repo.folder).collect(until)


@pytest.mark.parametrize(
    "user", ["save d", "git checkout -q side", "git branch -qD side", "echo x > a; git stash -q", "! git merge side"]
)
def test_what_the_user_did_after_the_crash_is_left_out(repo, user):
    assert crash(repo, "true", user) is None


def test_an_older_entry_of_the_reflog_is_not_taken_for_the_actions(repo):
    repo.sh("GIT_COMMITTER_DATE=2001-01-01T00:00 save older; GIT_COMMITTER_DATE=2090-01-01T00:00 save latest")
    assert crash(repo, "true", "save mine") is None


def test_a_switch_is_undone_whole_though_the_user_has_staged_after_the_crash(repo):
    repo.changes = [crash(repo, "git checkout -q side", "echo mine > d; git add d")]
    repo.move()
    assert repo.branch() == "main"
    assert repo.staged() == ["d"]


@pytest.mark.parametrize("kind", ["plain", "reftable"])
def test_the_reflog_tells_where_a_branch_was_at_the_crash(project, kind):
    repo = make_repo(project, kind)
    repo.changes = [crash(repo, "save d", "save mine", pause=1)]
    assert repo.changes[0]["refs"]["refs/heads/main"][1] == repo.id_of("main~")


@pytest.mark.parametrize(
    ("setup", "script", "paths"),
    [
        ("", "git checkout -q side", ["a", "c"]),
        ("", "git checkout -q side; save d", ["a", "c"]),
        ("", "git reset -q --hard HEAD~", ["a"]),
        ("", "git merge -q -X ours side", ["c"]),
        ("", "! git merge side", ["a", "c"]),
        ("echo x > b; git add b", "git reset -q --hard", ["b"]),
        ("echo x > b; echo x > d", "git stash -qu", ["b", "d"]),
        ("", "git reset -q HEAD~", []),
        ("", "git reset -q --soft HEAD~", []),
        ("", "echo x > a; git add a", []),
        ("", "git checkout -qb new; save a other; save d", []),
        ("rm b", "git commit -qam gone", []),
    ],
)
def test_the_paths_that_git_rewrote(repo, setup, script, paths):
    repo.sh(setup)
    time.sleep(0.05)  # a file that is written just before an action counts as written in it
    assert touched_paths(repo.action(script)) == paths

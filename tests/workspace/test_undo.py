import asyncio
import shutil
import time
from dataclasses import replace

import pytest

from generalagent.errors import WorkspaceError
from generalagent.settings import Settings
from tests.support import act, command, make_agent, python, sent, shell, stored_bytes, turn
from tests.support.undoing import redo, sh, tree, undo


class TestOneUndo:
    @pytest.fixture(autouse=True)
    def undone(self, agent):
        act(agent, python("items = [1]"), shell("v=1; echo one > a"), text="first")
        act(agent, python("items.append(2); new = 0"), shell("v=2; echo two > a; mkdir d; cd d"), text="second")
        undo(agent)

    def test_takes_back_python_objects(self, agent):
        assert act(agent, python("items, 'new' in dir()")) == "([1], False)"

    def test_takes_back_the_shells_state_and_the_files(self, agent):
        assert act(agent, shell("echo $v; cat a; ls")) == "1\none\na"

    def test_takes_back_only_that_turns_messages(self, agent):
        assert [each.text for each in agent.history.turns()] == ["first"]

    def test_the_model_no_longer_gets_them(self, agent):
        turn(agent, "ok")
        assert "second" not in sent(agent)


def test_every_kind_of_change_goes_back_and_forth_without_git(agent, project, monkeypatch):
    sh("mkdir -p d/e empty was-dir; echo 1 > d/e/f; echo 2 > x; echo 3 > was-file; ln -s x link; echo 4 > was-dir/i")
    sh("chmod 600 x; printf '\\xff' > $'odd\\xff\\nname'")
    before = tree(project)
    change = "rm -r d empty was-file was-dir odd*; mkdir -p was-file/n; echo 5 > was-dir; chmod 755 x; ln -sf d link"
    act(agent, shell(change + "; echo 6 > was-file/n/new"))
    after = tree(project)
    monkeypatch.setenv("PATH", "")
    assert undo(agent).kept == []
    assert tree(project) == before
    assert redo(agent).kept == []
    assert tree(project) == after


@pytest.mark.parametrize("move", [undo, redo])
def test_with_no_turn_there_is_nothing_to_move(agent, move):
    assert move(agent) is None


def test_the_users_own_edits_stay(agent, project):
    for name in "abc":
        (project / name).write_text("old")

    def edit_while_streaming(request):
        (project / "a").write_text("mine")
        return shell("echo new > b; echo new > c")

    turn(agent, shell("true"), edit_while_streaming, "Done.")
    (project / "b").write_text("mine too")
    moved = undo(agent)
    assert (moved.files, moved.kept) == (["c"], ["b"])
    assert [(project / name).read_text() for name in "abc"] == ["mine", "mine too", "old"]


def test_a_change_that_keeps_size_and_time_is_seen(agent, project):
    (project / "a").write_text("1")
    act(agent, python("import os; s = os.stat('a'); open('a', 'w').write('2'); os.utime('a', ns=(0, s.st_mtime_ns))"))
    undo(agent)
    assert (project / "a").read_text() == "1"


def test_a_turn_that_left_git_alone_is_undone_without_touching_the_repository(agent, project):
    sh("git init -q; echo one > a; git add a")
    before = tree(project / ".git")
    act(agent, shell("echo two > a"))
    undo(agent)
    assert tree(project / ".git") == before


def test_git_can_read_the_history(agent):
    sh("echo one > a")
    act(agent, shell("echo two > a"))
    assert "-one\n+two" in sh(f"git --git-dir {agent.session.folder('history.git')} log --all -p")


def test_a_copied_project_acts_on_the_copy(project, tmp_path, monkeypatch):
    agent = make_agent("data")
    act(agent, shell("mkdir sub; cd sub; here=$PWD; echo one > a"))
    act(agent, shell("echo two > a"))
    agent.close()
    shutil.copytree(project, tmp_path / "copy")
    agent = make_agent(tmp_path / "copy/data")
    undo(agent)
    act(agent, shell("echo three >> $here/a"))
    assert (project / "sub/a").read_text() == "two\n"
    assert (tmp_path / "copy/sub/a").read_text() == "one\nthree\n"


@pytest.mark.parametrize("workspace", [None, "data"])
def test_a_fork_is_independent(workspace, tmp_path, project):
    agent = make_agent(workspace)
    act(agent, python("items = list(range(999))"), shell("v=1"), text="plum")
    asyncio.run(agent.fork(tmp_path / "fork"))
    act(agent, python("items.clear()"))
    agent.close()
    shutil.rmtree("data", ignore_errors=True)
    fork = make_agent(tmp_path / "fork")
    assert (act(fork, python("len(items)")), act(fork, shell("echo $v $PWD"))) == ("999", f"1 {project}")
    assert "plum" in sent(fork)


def test_a_fork_does_not_replace_a_workspace(agent, tmp_path):
    asyncio.run(agent.fork(tmp_path / "fork"))
    with pytest.raises(WorkspaceError, match="already"):
        asyncio.run(agent.fork(tmp_path / "fork"))


class TestTheCommandsWithNoKey:
    @pytest.fixture(autouse=True)
    def made(self, agent):
        act(agent, shell("echo 1 > a"), text="make a")
        agent.close()

    def run(self, *arguments):
        return command(*arguments, "--workspace", "../workspace")

    def test_undo_names_what_it_removes(self):
        assert "history): a" in self.run("undo").stdout

    def test_undo_fails_when_no_turn_is_left(self):
        self.run("undo")
        assert self.run("undo").returncode == 1

    def test_log_leaves_out_an_undone_turn(self):
        self.run("undo")
        assert self.run("log").stdout == ""

    def test_redo_brings_the_file_back(self, project):
        self.run("undo")
        self.run("redo")
        assert (project / "a").exists()

    def test_fork_copies_the_conversation(self):
        self.run("fork", "../fork")
        assert "make a" in command("log", "--workspace", "../fork").stdout


def test_old_snapshots_are_bounded(tmp_path):
    agent = make_agent(tmp_path / "w", settings=replace(Settings(), snapshot_mb=2))
    for number in range(12):
        act(agent, python(f"import os; n = {number}; data = os.urandom(500_000); open('f', 'wb').write(data[::-1])"))
    assert (
        len(stored_bytes(tmp_path / "w/.generalagent/blobs") + stored_bytes(tmp_path / "w/.generalagent/history.git"))
        < 4.2e6
    )
    with pytest.raises(WorkspaceError, match="SNAPSHOT_MB"):
        for _ in range(12):
            undo(agent)
    assert act(agent, python("n < 11, open('f', 'rb').read() == data[::-1]")) == "(True, True)"


def test_a_file_that_was_moved_in_is_not_deleted(agent, project):
    (project.parent / "only-copy").write_text("1")
    (project / "inside").write_text("2")
    time.sleep(0.05)
    act(agent, shell("mv ../only-copy .; cp -p only-copy copy; mv inside renamed"))
    assert undo(agent).outside == ["only-copy"]
    assert set(tree(project)) == {"only-copy", "inside"}


def test_undo_leaves_nothing_behind_in_python(agent):
    act(agent, python("import string; gen = iter(lambda: 1, 2); gen = (n for n in gen)"))
    act(agent, python("string.mark = 1"))
    undo(agent)
    assert act(agent, python("hasattr(string, 'mark')")) == "False"
    assert "could not be kept: gen" in sent(agent)


def test_changes_that_could_not_be_recorded_are_recorded_later(agent, reopen, project):
    (project / "a").write_text("one")
    obstacle = agent.session.folder("history.git")
    obstacle.touch()
    with pytest.raises(WorkspaceError, match="Cannot write"):
        act(agent, shell("echo two > a"))
    obstacle.unlink()
    undo(reopen(agent))
    assert (project / "a").read_text() == "one"

"""Undo after crashes, with little room, with few rights, and with odd names."""

import ctypes
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from generalagent.workspace import reports
from generalagent.workspace.files import reasons
from generalagent.workspace.files.comparison import Comparison
from generalagent.workspace.files.git_store import GitStore
from generalagent.workspace.files.inotify import Inotify
from generalagent.workspace.files.lookout import Lookout
from generalagent.workspace.files.mirror import Mirror
from generalagent.workspace.files.survey import Survey
from tests.support import KEY, act, alive, command, eventually, make_agent, pid_in, python, shell, start
from tests.support.undoing import agent_with, bang, redo, restore, sh, tree, undo


class TestAfterKill9:
    @pytest.fixture
    def crash(self, server, tmp_path):
        """A block that has removed `gone` and changed `edited` is cut short. Then the user goes on working."""

        def run(afterwards, with_keeper=False):
            sh("echo old > gone; echo old > edited; echo old > other")
            server.say(shell("rm gone; echo new > edited; echo $$ > ../pid; sleep 100"))
            running = start("-y", "--workspace", tmp_path / "w", "go")
            pid_in("../pid")
            children = psutil.Process(running.pid).children()
            (keeper,) = [child for child in children if "files.keeper" in " ".join(child.cmdline())]
            if with_keeper:
                keeper.kill()
            running.kill()
            running.communicate()
            eventually(lambda: not alive(keeper.pid))
            sh(f"sleep 0.5; {afterwards}")
            return make_agent(tmp_path / "w")

        return run

    def test_a_removed_file_comes_back_though_its_folder_has_changed_since(self, crash):
        undo(crash("touch mine"))
        assert sh("cat gone") == "old"

    def test_a_file_that_the_user_removed_since_stays_away(self, crash):
        undo(crash("rm other"))
        assert not Path("other").exists()

    def test_the_old_version_of_a_file_that_has_changed_since_can_be_restored(self, crash):
        agent = crash("echo mine >> edited")
        undo(agent)
        restore(agent, "edited", 1)
        assert sh("cat edited") == "old"

    def test_a_removal_that_may_be_anyones_is_named(self, crash):
        assert undo(crash("touch mine", with_keeper=True)).earlier == ["gone"]


class TestAnActionThatFormat1WasWatching:
    @pytest.fixture(autouse=True)
    def collected(self, agent, project):
        sh("echo old > edited; echo old > gone; echo same > same; echo old > ../outside")
        self.old_mirror = agent.session.folder("") / "mirror.db"
        with closing(sqlite3.connect(self.old_mirror)) as database, database:
            database.execute("CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT, content BLOB)")
            for path in [project, *project.iterdir(), project.parent / "outside"]:
                status = path.stat()
                stamp = [True, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
                content = path.read_bytes() if path.is_file() else None
                database.execute("INSERT INTO files VALUES (?, ?, ?)", (bytes(path), json.dumps(stamp), content))
        sh("echo newer > edited; rm gone; touch made; echo newer > ../outside")
        self.record = agent.workspace.changes.collect()

    def test_its_changes_are_found(self):
        assert {Path(row[0]).name for row in self.record["files"]} == {"edited", "gone", "made", "outside"}

    def test_the_old_versions_are_stored(self, agent):
        store = agent.workspace.changes.store
        assert {store.open(before[1]).read() for _, before, _ in self.record["files"] if before} == {b"old\n"}

    def test_the_old_copies_go_once_that_is_committed(self, agent):
        agent.workspace.changes.release()
        eventually(lambda: not self.old_mirror.exists())


class TestAFileWhoseNewVersionCannotBeStored:
    @pytest.fixture
    def outgrown(self, tmp_path):
        sh("echo old > a")
        agent = agent_with(tmp_path / "w", undo_mb=1, snapshot_mb=0)
        act(agent, shell("head -c 200000 /dev/zero > a"))
        return agent

    def test_undo_says_where_the_old_one_is(self, outgrown):
        assert "has the version from before: a" in reports.describe_move(undo(outgrown), "undo")

    def test_the_old_one_can_be_restored(self, outgrown):
        undo(outgrown)
        restore(outgrown, "a", 1)
        assert sh("cat a") == "old"


def test_a_flood_of_new_files_leaves_room_for_an_edit(tmp_path):
    sh("echo old > z")
    agent = agent_with(tmp_path / "w", undo_mb=1)
    act(agent, shell("for n in $(seq 11); do head -c 100000 /dev/urandom > $n; done; echo new > z"))
    undo(agent)
    assert sh("cat z") == "old"


class Watching:
    """The keeper's parts, in this process."""

    def __init__(self, folder, keys=(), inotify=None):
        self.root = os.getcwd()
        self.store = GitStore(folder / "history.git")
        self.mirror = Mirror(folder, budget=10**9, largest=10**8)
        self.mirror.check_against(keys)
        self.lookout = Lookout(Survey(self.root, (), 1000), self.mirror.listing, inotify)
        differences = self.lookout.differences(self.root)
        self.mirror.update(differences, lambda folder: False, plan_anew=True)
        self.lookout.accepted(differences)

    def record(self):
        comparison = Comparison(self.mirror, self.store, {}, 0)
        comparison.compare(self.lookout.differences(self.root))
        return comparison.as_record(self.root)


def test_a_new_file_whose_copy_would_fill_the_disk_is_beyond_reach(tmp_path, monkeypatch):
    watching = Watching(tmp_path)
    sh("head -c 600000 /dev/zero > large; echo 1 > small")
    usage = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    assert watching.record()["outside"] == ["large"]


def test_a_copy_that_an_agent_with_no_keys_took_is_dropped_by_one_with_keys(tmp_path, project):
    Path("a").write_text(KEY)
    for keys in ([KEY.encode()], []):
        Watching(tmp_path, keys).mirror.close()
    assert not Watching(tmp_path, [KEY.encode()]).mirror.has_copy(str(project / "a"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_changes_are_found_when_inotify_has_no_watches_left(tmp_path, project):
    def refuse(*arguments):
        ctypes.set_errno(28)
        return -1

    inotify = Inotify.start(str(project))
    watching = Watching(tmp_path, inotify=inotify)
    inotify._add_watch = refuse
    os.mkdir("d")
    watching.record()
    sh("touch d/a")
    assert [row[0] for row in watching.record()["files"]] == ["d", "d/a"]


class TestWithoutRoot:
    @pytest.fixture(autouse=True)
    def bound_by_modes(self, tmp_path):
        (tmp_path / "closed").mkdir(0o500)
        if os.access(tmp_path / "closed", os.W_OK):
            pytest.skip("root may write anywhere, unless it runs under `setpriv --bounding-set=-all`")

    @pytest.mark.parametrize(
        ("before", "block"),
        [
            ("echo old > a; chmod 444 a", "chmod u+w a; echo new > a"),
            ("mkdir d; echo old > d/a; chmod 555 d", "echo new > d/a"),
            ("mkdir d; echo old > d/a; chmod 555 d", "chmod u+w d; rm -r d"),
            ("true", "mkdir -p d/e; touch d/e/a; chmod -R a-w d"),
            ("mkdir d; echo old > d/a", "chmod 0 d"),
        ],
    )
    def test_read_only_files_and_folders_go_back(self, agent, project, before, block):
        sh(before)
        expected = tree(project)
        act(agent, shell(block))
        undo(agent)
        assert tree(project) == expected

    def test_a_file_that_may_not_be_removed_is_named(self, agent):
        act(agent, shell("touch a"))
        sh("chmod 555 .")
        assert undo(agent).reasons == {"a": reasons.NOT_ALLOWED}

    def test_a_folder_that_hides_its_changes_is_named(self, agent):
        sh("mkdir d; echo old > d/a")
        act(agent, shell("echo new > d/a; chmod 0 d"))
        assert undo(agent).outside == ["d/"]


class TestOddNames:
    @pytest.fixture(autouse=True)
    def changed(self, agent, project):
        for name in ["a\nb", "-wal", "x-shm", "x" * 255, " ", "\x1b[2J", "a\\b", "*", "\udcff"]:
            if sys.platform == "linux" or name != "\udcff":
                Path(name).write_text("old")
        self.before = tree(project)
        act(agent, shell('for name in ./*; do echo new > "$name"; done'))

    def test_go_back(self, agent, project):
        undo(agent)
        assert tree(project) == self.before

    @pytest.mark.parametrize("since", ["true", 'for name in ./*; do echo mine > "$name"; done'])
    def test_are_printed_as_text(self, agent, since):
        agent.close()
        sh(since)
        assert "\x1b" not in command("undo", "--workspace", "../workspace", check=True).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="its paths are too long elsewhere")
def test_a_file_a_thousand_folders_deep_is_undone(agent):
    try:
        sh(f"mkdir -p {'a/' * 1100}")
        act(agent, shell(f"touch {'a/' * 1100}f"))
        assert len(undo(agent).removed) == 1
    finally:
        sh("rm -rf a")  # too deep for pytest to clear


def test_a_new_package_goes_with_its_compiled_files(agent):
    act(agent, shell("mkdir -p new/__pycache__; touch new/a.py new/__pycache__/a.pyc"))
    undo(agent)
    assert os.listdir() == []


def test_many_files_go_back_and_forth(agent, project):
    act(agent, python("for n in range(200): open(str(n), 'w').write(str(n))"))
    after = tree(project)
    undo(agent)
    redo(agent)
    assert tree(project) == after


def test_a_file_that_stayed_is_not_listed_as_taken_away(agent):
    act(agent, shell("touch a"))
    undo(agent)
    bang(agent, "touch mine")
    redo(agent)
    assert agent.history.taken_away() == ["a"]

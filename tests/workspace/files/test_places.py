"""Undo among hard links, renamed projects, disks that ignore case, and other agents."""

import os
import resource
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from generalagent.errors import WorkspaceError
from generalagent.workspace.files.identity import identity_of
from generalagent.workspace.files.stamps import ABSENT, Disk
from tests.support import act, eventually, make_agent, shell
from tests.support.undoing import keepers, redo, sh, undo


class TestHardLinks:
    @pytest.mark.parametrize("other", ["b", "../b"])
    def test_a_file_stays_linked(self, agent, other):
        sh(f"echo old > a; ln a {other}")
        act(agent, shell("echo new > a"))
        undo(agent)
        assert (os.path.samefile("a", other), sh(f"cat {other}")) == (True, "old")

    def test_a_file_blocks_change_is_undone_in_place(self, agent):
        sh("echo old > ../a; ln ../a ../b")
        act(agent, "```file write ../a\nnew\n```")
        undo(agent)
        assert sh("cat ../b") == "old"

    @pytest.mark.parametrize("change", ["rm b", "rm a b", "echo new > c; mv c b"])
    def test_a_link_that_the_turn_broke_is_made_again(self, agent, change):
        sh("echo old > a; ln a b")
        act(agent, shell(change))
        undo(agent)
        assert os.path.samefile("a", "b")

    def test_a_link_that_the_turn_made_is_not_written_through(self, agent):
        sh("echo one > a; echo two > b")
        act(agent, shell("ln -f a b"))
        undo(agent)
        assert sh("cat a b") == "one\ntwo"

    def test_a_duplicate_that_the_turn_replaced_with_a_link_is_named(self, agent):
        sh("echo same > a; echo same > b")
        act(agent, shell("ln -f a b"))
        assert undo(agent).outside == ["b"]

    def test_a_backup_that_was_linked_since_is_left_alone(self, agent):
        sh("echo old > a")
        act(agent, shell("echo new > a"))
        sh("ln a ../backup")
        undo(agent)
        assert sh("cat ../backup") == "new"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="it sets another process's limit")
@pytest.mark.parametrize("link", ["true", "ln a ../b"])
class TestAWriteThatFails:
    @pytest.fixture
    def keeper(self, agent, link):
        before = set(keepers())
        sh(f"head -c 200000 /dev/zero > a; {link}")
        act(agent, shell("echo new > a; touch made"))
        (keeper,) = set(keepers()) - before
        keeper.rlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        with pytest.raises(WorkspaceError, match=r"Cannot write .*/a: File too large"):
            undo(agent)
        return keeper

    def test_leaves_the_files_as_they_were(self, keeper):
        assert sh("cat a; ls -A") == "new\na\nmade"

    def test_can_be_tried_again(self, keeper, agent):
        keeper.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        assert undo(agent).files == ["a", "made"]


class TestARenamedProject:
    @pytest.fixture(autouse=True)
    def changed(self, agent, project):
        if identity_of(project) is None:
            pytest.skip("this file system does not know when a folder was made")
        sh("echo old > a; echo old > gone")
        act(agent, shell("echo new > a; rm gone"))

    def test_is_followed_while_the_agent_is_open(self, agent):
        sh("mv ../project ../renamed")
        undo(agent)
        assert sh("cat ../renamed/a") == "old"

    def test_is_found_beside_its_old_place(self, agent, reopen, monkeypatch):
        agent.close()
        sh("mv ../project ../renamed")
        monkeypatch.chdir("../home")
        undo(reopen(agent))
        assert sh("cat ../renamed/a") == "old"

    def test_is_found_from_inside_wherever_it_went(self, agent, reopen):
        agent.close()
        sh("mv ../project ../home/moved")
        undo(reopen(agent))
        assert sh("cat a") == "old"

    def test_is_said_to_be_gone_if_it_cannot_be_found(self, agent, reopen, project, monkeypatch):
        agent.close()
        monkeypatch.chdir("../tmp")
        sh("mv ../project ../home/moved")
        with pytest.raises(WorkspaceError, match="is gone"):
            undo(reopen(agent))
        assert not project.exists()

    def test_is_not_made_again_if_a_block_renamed_it(self, agent, project):
        act(agent, shell("mv ../project ../renamed"))
        undo(agent)
        assert not project.exists()

    def test_comes_back_if_a_block_deleted_it(self, agent, project):
        act(agent, shell("cd ..; rm -r project"))
        undo(agent)
        assert (project / "a").read_text() == "new\n"


def ignores_case(folder):
    (folder / "probe").touch()
    found = (folder / "PROBE").exists()
    (folder / "probe").unlink()
    return found


@pytest.fixture
def caseless(project, monkeypatch):
    """A project on a disk that ignores case. CASELESS_FOLDER names one, where the usual disk is not."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("CASELESS_FOLDER", project)) as folder:
        if not ignores_case(Path(folder)):
            pytest.skip("needs a disk that ignores case (CASELESS_FOLDER)")
        monkeypatch.chdir(folder)
        yield Path(folder)
        monkeypatch.chdir(project)


class TestADiskThatIgnoresCase:
    def test_a_folders_old_spelling_comes_back(self, caseless):
        sh("mkdir Src; echo 1 > Src/a")
        agent = make_agent()
        act(agent, shell("mv Src between; mv between src"))
        undo(agent)
        assert sh("ls; cat Src/a") == "Src\n1"

    def test_redo_spells_a_file_the_new_way_again(self, caseless):
        sh("echo 1 > Readme")
        agent = make_agent()
        act(agent, shell("mv Readme between; mv between README"))
        undo(agent)
        redo(agent)
        assert sh("ls; cat README") == "README\n1"

    def test_an_edit_under_the_new_spelling_is_not_overwritten(self, caseless):
        sh("mkdir Src; echo 1 > Src/a")
        agent = make_agent()
        act(agent, shell("mv Src between; mv between src"))
        sh("echo mine > src/a")
        undo(agent)
        assert sh("cat src/a") == "mine"

    def test_an_old_spelling_is_absent_though_lstat_finds_it(self, project, monkeypatch):
        sh("mkdir src; touch src/a")
        lstat = os.lstat
        start = len(str(project))
        monkeypatch.setattr(os, "lstat", lambda path: lstat(str(path)[:start] + str(path)[start:].lower()))
        assert [Disk().stamp(f"{project}/{name}") == ABSENT for name in ("Src/a", "src/a")] == [True, False]


class TestAnotherAgent:
    def during_a_block(self, agent, tmp_path, block, then="echo ours > ours.txt"):
        """The second agent runs `block`, and exits, while the first one's block waits."""

        def second():
            eventually((tmp_path / "started").exists)
            other = make_agent(tmp_path / "second")
            try:
                act(other, block)
            finally:
                other.close()
                (tmp_path / "finished").touch()

        thread = threading.Thread(target=second)
        thread.start()
        act(agent, shell(f"touch ../started; until [ -e ../finished ]; do sleep 0.02; done; {then}"))
        thread.join()

    @pytest.mark.parametrize(
        "block",
        [shell("echo 1 > theirs.txt"), shell("n=their; echo 1 > ${n}s.txt"), "```file write theirs.txt\n1\n```"],
    )
    def test_its_file_is_kept_and_named(self, agent, tmp_path, block):
        self.during_a_block(agent, tmp_path, block)
        moved = undo(agent)
        assert (moved.removed, moved.reasons) == (["ours.txt"], {"theirs.txt": "another agent may have changed them"})

    def test_it_can_undo_its_own_file(self, agent, tmp_path):
        self.during_a_block(agent, tmp_path, shell("echo 1 > theirs.txt"))
        assert undo(make_agent(tmp_path / "second")).removed == ["theirs.txt"]

    def test_a_file_that_both_changed_is_kept(self, agent, tmp_path):
        self.during_a_block(agent, tmp_path, shell("echo 1 >> both"), then="echo 2 >> both")
        assert undo(agent).kept == ["both"]

    @pytest.mark.parametrize("block", ["tar czf a.tgz data && rm -r data", "tar czf a.tgz d* && rm -r d*"])
    def test_files_or_their_archive_are_left_whoever_removed_them(self, agent, tmp_path, block):
        sh("mkdir data; echo only > data/file")
        other = make_agent(tmp_path / "second")
        waiting = shell("touch ../started; until [ -e ../finished ]; do sleep 0.02; done")
        thread = threading.Thread(target=act, args=(other, waiting))
        thread.start()
        eventually((tmp_path / "started").exists)
        act(agent, shell(block))
        (tmp_path / "finished").touch()
        thread.join()
        undo(agent)
        assert Path("data/file" if "data" in block else "a.tgz").exists()

    def test_a_file_that_it_removed_does_not_hold_undo_back(self, agent, tmp_path):
        sh("touch theirs.txt")
        self.during_a_block(agent, tmp_path, shell("rm theirs.txt"))
        undo(agent)
        assert os.listdir() == []

    def test_its_commit_is_kept(self, agent, tmp_path):
        commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m"
        sh(f"git init -q; {commit} first")
        self.during_a_block(agent, tmp_path, shell(f"{commit} theirs"))
        undo(agent)
        assert sh("git log -1 --format=%s") == "theirs"

    def test_nothing_of_their_meeting_is_left(self, agent, tmp_path):
        self.during_a_block(agent, tmp_path, shell("touch theirs"))
        agent.close()
        assert os.listdir(tmp_path / "tmp") == []

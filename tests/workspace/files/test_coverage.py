"""Which files undo covers, and what it does about those that it does not."""

import os
import shutil
from pathlib import Path

import pytest

from generalagent import events
from tests.support import KEY, act, make_agent, python, shell, stored_bytes
from tests.support.undoing import agent_with, sh, tree, undo

TOO_LARGE = "head -c 2000000 /dev/urandom"  # for `small_budget`


@pytest.fixture
def small_budget(tmp_path):
    agent = agent_with(tmp_path / "w", undo_mb=10)
    yield agent
    agent.close()


def notices(seen):
    return " ".join(event.text for event in seen if isinstance(event, events.Notice))


def test_ignored_data_that_was_archived_and_removed_comes_back(agent, project):
    sh("git init -q; echo data/ > .gitignore; mkdir data; echo 1 > data/a; head -c 3000000 /dev/urandom > data/b")
    before = tree(project)
    act(agent, shell("tar czf d.tgz data && rm -r data"))
    undo(agent)
    assert tree(project) == before


class TestWhatCannotBePutBack:
    @pytest.fixture
    def moved(self, small_budget):
        sh(f"mkdir data; echo 1 > data/small; {TOO_LARGE} > data/large; echo old > notes")
        act(small_budget, shell("tar cf - data | head -c 1000 > d.tar && rm -r data; echo new > notes"))
        return undo(small_budget)

    def test_what_the_turn_made_stays(self, moved):
        assert Path("d.tar").exists()

    def test_the_reason_is_given(self, moved):
        assert moved.reasons == {"d.tar": "something that the turn removed cannot be put back"}

    def test_the_lost_file_is_named(self, moved):
        assert moved.outside == ["data/large"]

    def test_the_rest_goes_back(self, moved):
        assert sh("cat data/small notes") == "1\nold"


def test_what_a_turn_made_stays_if_it_emptied_a_file_that_is_not_covered(small_budget):
    sh(f"{TOO_LARGE} > large")
    act(small_budget, shell("head -c 10 large > part; : > large"))
    assert undo(small_budget).kept == ["part"]


def test_what_a_turn_made_stays_if_the_place_of_what_it_removed_is_taken(agent):
    sh("echo precious > a")
    act(agent, shell("mv a b"))
    sh("echo mine > a")
    undo(agent)
    assert sh("cat a b") == "mine\nprecious"


def test_removing_what_can_be_rebuilt_does_not_hold_undo_back(agent):
    sh("mkdir node_modules; touch node_modules/x")
    act(agent, shell("rm -r node_modules; touch made"))
    assert undo(agent).removed == ["made"]


@pytest.mark.parametrize("mark", ["node_modules/x", "env/pyvenv.cfg", "env/conda-meta/x", "target/CACHEDIR.TAG"])
def test_what_can_be_rebuilt_is_named_and_left(agent, mark):
    act(agent, shell(f"mkdir -p {os.path.dirname(mark)}; touch {mark}"))
    moved = undo(agent)
    assert (moved.outside, moved.files) == ([mark.split("/")[0] + "/"], [])


def test_files_in_a_folder_that_becomes_a_virtualenv_are_not_taken_for_removed(agent):
    sh("mkdir d; echo old > d/a; echo same > d/b")
    act(agent, shell("touch d/pyvenv.cfg; echo new > d/a"))
    assert undo(agent).files == ["d/a"]


def test_files_in_a_folder_that_stops_being_a_virtualenv_are_not_taken_for_new(agent):
    sh("mkdir d; touch d/pyvenv.cfg d/a")
    act(agent, shell("rm d/pyvenv.cfg"))
    undo(agent)
    assert Path("d/a").exists()


class TestOverBudget:
    @pytest.fixture
    def seen(self, small_budget):
        sh("echo data/ > .gitignore; mkdir data; head -c 250000 /dev/urandom > source")
        sh("for n in $(seq 60); do head -c 200000 /dev/urandom > data/$n; done")
        seen = []
        act(small_budget, shell("echo new > source; echo new > made"), events=seen)
        return seen

    def test_the_user_is_told(self, seen):
        assert "GENERALAGENT_UNDO_MB" in notices(seen)

    def test_ignored_files_make_way_for_the_others(self, seen, small_budget):
        assert undo(small_budget).files == ["made", "source"]

    def test_the_copies_keep_to_it(self, seen, small_budget):
        small_budget.close()
        assert len(stored_bytes(Path.home() / ".cache")) < 11_000_000


class TestPastTheLimitOfEntries:
    @pytest.fixture
    def seen(self, agent, monkeypatch):
        monkeypatch.setattr("generalagent.workspace.files.changes.MOST_ENTRIES", 35)
        sh("echo d0 > .gitignore; for n in $(seq 0 99); do mkdir -p d$((n % 10)); echo old > d$((n % 10))/$n; done")
        seen = []
        act(agent, shell("cd d7"), shell("echo new > 7; rm -r ../d0; echo new > ../.gitignore"), events=seen)
        return seen

    def test_the_user_is_told(self, seen):
        assert "large folder" in notices(seen)

    def test_the_working_directory_and_the_top_are_covered(self, seen, agent):
        assert undo(agent).files == [".gitignore", "d7/7"]

    def test_an_ignored_folder_is_not_and_is_named(self, seen, agent):
        assert undo(agent).outside == ["d0/"]


def test_a_home_folder_keeps_its_low_limit(monkeypatch):
    monkeypatch.chdir(Path.home())
    sh("mkdir many; cd many; touch $(seq 2001)")
    agent = make_agent()
    act(agent, shell("rm many/1"))
    assert undo(agent).outside == ["many/"]


@pytest.mark.parametrize("path", [".ssh/id_ed25519", "backup/.aws/credentials", ".netrc", "me/.docker/config.json"])
class TestACredentialStore:
    @pytest.fixture(autouse=True)
    def store(self, project, path):
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text("open sesame\n")

    def test_is_not_copied_when_a_block_changes_it(self, agent, path):
        act(agent, shell(f"echo more >> {path}"))
        assert b"open sesame" not in stored_bytes(Path.home())

    def test_the_preview_of_a_file_block_warns(self, agent, path):
        seen = []
        act(agent, f"```file append {path}\nmore\n```", events=seen)
        assert "cannot be undone" in next(event.preview for event in seen if event.type == "action_proposed")

    def test_is_named_when_a_file_block_changes_it(self, agent, path):
        act(agent, f"```file append {path}\nmore\n```")
        moved = undo(agent)
        assert (moved.files, path in moved.outside) == ([], True)


def test_nothing_is_copied_when_the_project_is_in_a_credential_store(tmp_path, monkeypatch):
    sh("mkdir -p .ssh/old; echo 'open sesame' > .ssh/old/key")
    monkeypatch.chdir(".ssh/old")
    act(make_agent(tmp_path / "w"), shell("true"))
    assert b"open sesame" not in stored_bytes(Path.home())


@pytest.mark.parametrize("size", [0, 1_048_560])
def test_a_file_that_holds_a_key_is_not_copied(tmp_path, size):
    Path("config").write_bytes(b"x" * size + KEY.encode())
    act(agent_with(tmp_path / "w", openai_key=KEY), shell("true"))
    assert KEY.encode() not in stored_bytes(Path.home())


def test_a_copy_is_dropped_when_its_content_turns_out_to_be_a_key(agent, tmp_path):
    Path("config").write_text(KEY)
    act(agent, shell("true"))
    agent.close()
    act(agent_with(tmp_path / "w", openai_key=KEY), shell("true"))
    assert KEY.encode() not in stored_bytes(Path.home())


def test_a_write_through_a_hard_link_elsewhere_is_undone(agent):
    sh("echo old > a; sleep 0.1")
    act(agent, shell("ln a ../other; echo new > ../other"))
    undo(agent)
    assert sh("cat a") == "old"


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="only Linux tells what a process has mapped")
def test_each_turns_write_through_an_open_map_is_undone(agent):
    sh("printf old > a")
    act(agent, python("import mmap\nwith open('a', 'r+b') as f: view = mmap.mmap(f.fileno(), 0)\nview[:] = b'one'"))
    act(agent, python("import time; time.sleep(0.1)"))
    act(agent, python("view[:] = b'two'"))
    undo(agent)
    assert sh("cat a") == "one"


def test_more_changes_than_the_kernel_can_queue_are_undone(agent, project):
    act(agent, python("for n in range(6000): open(str(n), 'w').write('x')"))
    undo(agent)
    assert tree(project) == {}


def test_undo_works_after_the_cache_is_deleted(agent):
    sh("echo one > a")
    act(agent, shell("true"))
    shutil.rmtree(Path.home() / ".cache")
    act(agent, shell("echo two > a"))
    undo(agent)
    assert sh("cat a") == "one"


def test_undo_works_when_there_can_be_no_cache(agent):
    sh("echo one > a; touch ~/.cache")
    act(agent, shell("echo two > a"))
    undo(agent)
    assert sh("cat a") == "one"

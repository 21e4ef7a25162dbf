"""The copies that undo keeps between runs."""

from pathlib import Path

import pytest

from generalagent.settings import copies_folder
from generalagent.workspace.files import slots
from generalagent.workspace.files.inotify import is_on_shared_disk
from tests.support import act, eventually, make_agent, python, shell, stored_bytes
from tests.support.undoing import agent_with, chat, keepers, sh, undo


def work_in(folder, monkeypatch, **settings):
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    sh(f"(echo name-{folder.name}; head -c 900000 /dev/urandom) > data")
    agent = agent_with(folder.with_suffix(".workspace"), **settings)
    act(agent, shell("true"))
    agent.close()


def test_the_project_unused_for_longest_makes_way(tmp_path, monkeypatch):
    for name in ("a", "b", "c"):
        work_in(tmp_path / name, monkeypatch, cache_mb=2)
    cached = stored_bytes(copies_folder())
    assert [name for name in "abc" if f"name-{name}".encode() in cached] == ["b", "c"]


def test_the_copies_of_a_deleted_project_go(tmp_path, monkeypatch):
    work_in(tmp_path / "a", monkeypatch)
    sh(f"rm -r {tmp_path}/a")
    work_in(tmp_path / "b", monkeypatch)
    assert b"name-a" not in stored_bytes(copies_folder())


def test_only_the_user_can_read_them(agent):
    act(agent, shell("true"))
    assert copies_folder().stat().st_mode & 0o077 == 0


def test_a_temporary_agent_leaves_nothing(tmp_path):
    agent = make_agent()
    act(agent, shell("echo 1 > a"), shell("echo 2 > a"))
    agent.close()
    assert [*Path.home().rglob("*"), *(tmp_path / "tmp").rglob("*")] == []


def test_an_edit_between_two_runs_is_what_undo_goes_back_to(agent, reopen):
    sh("echo one > a")
    act(agent, shell("true"))
    agent.close()
    sh("echo two > a")
    agent = reopen(agent)
    act(agent, shell("echo six > a"))
    undo(agent)
    assert sh("cat a") == "two"


def test_a_damaged_cache_is_made_again(agent, reopen):
    sh("echo one > a")
    act(agent, shell("true"))
    agent.close()
    (mirror,) = copies_folder().rglob("mirror.db")
    mirror.write_bytes(b"junk" * 2000)
    agent = reopen(agent)
    act(agent, shell("echo two > a"))
    undo(agent)
    assert sh("cat a") == "one"


def test_the_slot_of_a_crashed_action_is_kept_for_its_workspace(project, tmp_path):
    crashed = slots.take_free(tmp_path / "cache", project, str(tmp_path))
    crashed.note_action({"workspace": str(tmp_path), "began": 1e12})
    crashed.close()
    slots.trim(tmp_path / "cache", 0)
    other = slots.take_free(tmp_path / "cache", project, "another")
    assert slots.take_back(tmp_path / "cache", project, str(tmp_path)).folder != other.folder


def test_a_block_that_kills_the_keeper_can_be_undone(agent):
    sh("echo one > a")
    before = set(keepers())
    act(agent, shell("true"))
    (keeper,) = set(keepers()) - before
    act(agent, shell(f"echo two > a; kill -9 {keeper.pid}"))
    undo(agent)
    assert sh("cat a") == "one"


def test_the_keeper_ends_with_the_agent(agent):
    before = set(keepers())
    act(agent, python("1"))
    (keeper,) = set(keepers()) - before
    agent.close()
    assert eventually(lambda: not keeper.is_running())


def test_a_turn_with_no_action_starts_no_keeper(agent):
    before = set(keepers())
    chat(agent)
    assert set(keepers()) <= before


MOUNTS = "/dev/a / ext4 rw 0 0\nhost:/x /mnt/my\\040share nfs4 rw 0 0\ntmpfs /mnt/my\\040share/local tmpfs rw 0 0\n"


@pytest.mark.parametrize(
    ("root", "is_shared"),
    [("/home", False), ("/mnt", True), ("/mnt/my share/project", True), ("/mnt/my share/local/project", False)],
)
def test_a_network_disk_is_recognised(root, is_shared):
    assert is_on_shared_disk(root, MOUNTS) == is_shared

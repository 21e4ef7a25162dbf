"""What pruning must leave. The store's limit is 1 MB, and is passed by every test."""

import asyncio
import hashlib
import os
import random
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from generalagent.errors import WorkspaceError
from generalagent.interpreter import Interpreter
from generalagent.settings import Settings
from generalagent.workspace.pruning import prune
from tests.support import act, make_agent, python, shell, stored_bytes, turn

LARGE = 1_500_000
BLOBS = Path("../w/.generalagent/blobs")


class Bytes(Interpreter):
    """Its state is so many random bytes, so that a test decides exactly what is stored."""

    match_template = r"<bytes \d+ \d+>"
    data = b""

    def parse(self, string):
        seed, size = map(int, string.strip("<>").split()[1:])
        self.data = noise(seed, size)
        return "", False

    def save_state(self):
        return self.data

    def load_state(self, state):
        self.data = state


def noise(seed, size):
    return random.Random(seed).randbytes(size)


def hold(seed, size=LARGE):
    return f"<bytes {seed} {size}>"


def write(seed):
    return python(f"import random; open('file', 'wb').write(random.Random({seed}).randbytes({LARGE}))")


def long_output(letter, length):
    return python(f"print({letter!r} * {length})")


def opened(workspace="../w"):
    return make_agent(workspace, output_interpreters=[Bytes()], settings=replace(Settings(), snapshot_mb=1))


def held(agent):
    return next(each for each in agent.interpreters if isinstance(each, Bytes)).data


def undo(agent, times=1):
    for _ in range(times):
        asyncio.run(agent.undo())


@pytest.fixture
def agent():
    made = opened()
    yield made
    made.close()


def restarted(agent):
    """A copy of the workspace as it stands. Closing it would write missing blobs again, and so hide their loss."""
    copy = agent.workspace.directory.with_name("copy")
    shutil.copytree(agent.workspace.directory, copy)
    return opened(copy)


def test_the_present_state_stays_though_it_is_over_the_limit(agent):
    act(agent, hold(1))
    assert held(restarted(agent)) == noise(1, LARGE)


def test_the_starting_folder_is_not_forgotten(agent, project, tmp_path, monkeypatch):
    for seed in range(4):
        act(agent, hold(seed))
    monkeypatch.chdir(tmp_path / "home")
    assert restarted(agent).workspace.root == project


def test_the_state_before_the_last_turn_stays(agent):
    act(agent, hold(1))
    act(agent, hold(2))
    agent = restarted(agent)
    undo(agent)
    assert held(agent) == noise(1, LARGE)


def test_the_last_turns_file_history_stays(agent, project):
    (project / "file").write_bytes(noise(0, LARGE))
    act(agent, write(1), write(2))
    undo(agent)
    assert (project / "file").read_bytes() == noise(0, LARGE)


def test_chunks_that_only_a_large_manifest_names_stay(agent):
    act(agent, python(f"import os; data = os.urandom({LARGE})\n" + "\n".join(f"name_{n} = [{n}]" for n in range(300))))
    assert act(restarted(agent), python("len(data)")) == str(LARGE)


def test_older_states_that_fit_stay(agent):
    for seed, size in enumerate([300_000, 300_000, LARGE, LARGE]):
        act(agent, hold(seed, size))
    undo(agent, 3)
    assert held(agent) == noise(0, 300_000)


def test_older_states_that_do_not_fit_go(agent):
    for seed in range(4):
        act(agent, hold(seed, 600_000))
    assert noise(0, 600_000) not in stored_bytes(BLOBS)


def test_undo_refuses_to_go_to_a_state_that_is_gone(agent):
    for seed in range(3):
        act(agent, hold(seed))
    undo(agent)
    with pytest.raises(WorkspaceError, match="SNAPSHOT_MB"):
        undo(agent)


def test_undo_refuses_a_turn_whose_file_history_is_gone(agent):
    act(agent, shell(f"head -c {LARGE} /dev/urandom > file"))
    act(agent, shell("true"))
    undo(agent)
    with pytest.raises(WorkspaceError, match="SNAPSHOT_MB"):
        undo(agent)


def test_states_older_than_one_that_does_not_fit_go_with_it(agent):
    act(agent, hold(0, 1000))
    act(agent, hold(1, 600_000), hold(2))
    act(agent, hold(3, 600_000), hold(4))
    undo(agent)
    with pytest.raises(WorkspaceError, match="SNAPSHOT_MB"):
        undo(agent)


def test_data_that_the_present_shares_is_not_charged_to_an_older_state(agent):
    act(agent, hold(1))
    for number in range(3):
        act(agent, shell(f"x={number}"))
    undo(agent, 3)
    assert held(agent) == noise(1, LARGE)


def test_states_that_need_no_more_room_stay_when_there_is_none(agent):
    for number in range(3):
        act(agent, shell(f"x={number}"))
    act(agent, shell("head -c 3000000 /dev/zero | tr '\\0' a"))
    undo(agent, 3)
    assert act(agent, shell("echo $x")) == "0"


def test_a_failed_prune_leaves_no_state_without_its_data(agent, monkeypatch):
    def full(*arguments):
        raise WorkspaceError("The disk is full.")

    act(agent, hold(0))
    act(agent, hold(1))
    monkeypatch.setattr("generalagent.workspace.records.Records.remove", full)
    with pytest.raises(WorkspaceError):
        act(agent, hold(2))
    undo(agent, 2)
    assert held(agent) == noise(0, LARGE)


def test_nothing_is_deleted_while_the_store_is_under_its_limit(agent):
    for letter in "ab":
        act(agent, long_output(letter, 200_000))
    assert len(list(agent.session.folder("outputs").iterdir())) == 2


def test_the_newest_long_output_stays_whatever_its_size(agent):
    act(agent, long_output("a", LARGE))
    assert b"a" * LARGE in stored_bytes(agent.session.folder("outputs"))


def test_older_long_outputs_get_a_tenth_of_the_limit(agent):
    for age, letter in enumerate("abc"):
        act(agent, long_output(letter, 40_000))
        os.utime(max(agent.session.folder("outputs").iterdir(), key=os.path.getmtime), (age, age))
    act(agent, hold(1))
    assert sorted(path.read_text()[0] for path in agent.session.folder("outputs").iterdir()) == ["b", "c"]


def test_long_outputs_count_against_the_limit(agent):
    for seed in range(2):
        act(agent, hold(seed, 300_000))
    act(agent, hold(2, 300_000), long_output("a", 900_000))
    assert noise(0, 300_000) not in stored_bytes(BLOBS)


def test_a_strangers_workspace_is_not_pruned(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))
        theirs = opened()
        act(theirs, hold(1))
        theirs.close()
    agent = opened()
    for number in range(3):
        act(agent, shell(f"x={number}"))
    assert noise(1, LARGE) in stored_bytes(BLOBS)


def test_a_damaged_commit_does_not_cost_the_versions_that_it_names(agent, project):
    def damage_the_commit(request):
        history = agent.session.folder("history.git")
        name = next(history.glob("refs/steps/*")).read_text().strip()
        (history / "objects" / name[:2] / name[2:]).unlink()
        return "Done."

    (project / "file").write_bytes(noise(0, LARGE))
    turn(agent, write(1), damage_the_commit)
    undo(agent)
    assert (project / "file").read_bytes() == noise(0, LARGE)


def test_the_users_own_git_packs_stay(agent):
    act(agent, shell("echo one > a"))
    history = agent.session.folder("history.git")
    subprocess.run(["git", "--git-dir", history, "repack", "-adq"], check=True)
    packs = sorted(history.glob("objects/pack/*"))
    act(agent, hold(1))
    assert [path for path in packs if path.exists()] == packs != []


@pytest.mark.parametrize("link", ["outputs", "blobs/more"])
def test_what_a_link_in_the_store_leads_to_stays(agent, tmp_path, link):
    act(agent, hold(0, 10))
    mine = tmp_path / "mine"
    mine.mkdir()
    for name in "ab":
        (mine / name).write_bytes(bytes(LARGE))
    agent.session.folder(link).symlink_to(mine)
    act(agent, hold(1))
    assert sorted(path.name for path in mine.iterdir()) == ["a", "b"]


def test_a_broken_link_in_the_store_does_not_stop_pruning(agent):
    act(agent, long_output("a", 40_000))
    agent.session.folder("outputs/link").symlink_to("nowhere")
    for seed in range(3):
        act(agent, hold(seed))
    assert noise(0, LARGE) not in stored_bytes(BLOBS)


def test_an_older_state_whose_blob_is_missing_does_not_stop_pruning(agent):
    act(agent, hold(0, 10))
    (blob,) = BLOBS.iterdir()
    for seed in (1, 2):
        act(agent, hold(seed, 20))
    blob.unlink()
    for seed in (3, 4, 5):
        act(agent, hold(seed))
    assert noise(3, LARGE) not in stored_bytes(BLOBS)


def test_every_state_that_loses_its_data_is_dropped(agent):
    for seed in range(3):
        act(agent, hold(seed, 1000))
    act(agent, long_output("a", LARGE))
    undo(agent)
    with pytest.raises(WorkspaceError, match="SNAPSHOT_MB"):
        undo(agent)


def test_a_file_that_is_deleted_meanwhile_is_no_error(agent, monkeypatch):
    for seed in range(2):
        act(agent, hold(seed))
    oldest = BLOBS / hashlib.sha256(noise(0, LARGE)).hexdigest()
    monkeypatch.setattr("generalagent.workspace.records.Records.remove", lambda *arguments: oldest.unlink())
    assert turn(agent, hold(2), "Done.").stop_reason == "done"


def test_a_file_that_cannot_be_deleted_gives_a_clear_error(agent, monkeypatch):
    def refuse(*arguments):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("generalagent.workspace.pruning._make_room", refuse)
    with pytest.raises(WorkspaceError, match="Permission denied"):
        for seed in range(3):
            act(agent, hold(seed))


def test_an_empty_workspace_can_be_pruned(agent):
    prune(agent.workspace, 0)
    assert agent.workspace.trusted

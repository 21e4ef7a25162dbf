"""A workspace whose folder is deleted while it is open."""

import asyncio
import shutil
import subprocess

import psutil
import pytest

from generalagent.errors import WorkspaceError
from tests.support import act, command, make_agent, python, sent, shell, turn
from tests.support.saving import COUNT, Counter, run_program, warnings_in

VALUES = "import random; big = random.Random(0).randbytes(5_000_000); small = 'plum' * 500"
CHECK = "import random; big == random.Random(0).randbytes(5_000_000), len(small)"
KEPT = "(True, 2000)"


@pytest.fixture
def agent():
    """Just restarted, so that Python has loaded nothing."""
    subprocess.run(["git", "init", "-q"], check=True)
    first = make_agent("data")
    act(first, python(VALUES), text="Make the values.")
    first.close()
    second = make_agent("data")
    yield second
    second.close()


def clean():
    subprocess.run(["git", "clean", "-fdxq"], check=True)


def test_after_a_block_deletes_it_the_values_load(agent):
    assert act(agent, shell("git clean -fdx"), python(CHECK)) == KEPT


def test_after_a_block_deletes_it_the_values_outlast_a_restart(agent, reopen):
    act(agent, shell("git clean -fdx"))
    assert act(reopen(agent), python(CHECK)) == KEPT


def test_after_a_python_block_deletes_it_the_values_outlast_a_restart(agent, reopen):
    act(agent, python("import shutil; shutil.rmtree('data')"))
    assert act(reopen(agent), python(CHECK)) == KEPT


def test_after_the_user_deletes_it_the_values_load(agent):
    clean()
    assert act(agent, python(CHECK)) == KEPT


def test_an_exit_straight_after_keeps_the_values(agent, reopen):
    clean()
    assert act(reopen(agent), python(CHECK)) == KEPT


def test_an_exit_straight_after_is_told_at_the_resume(agent, reopen):
    clean()
    seen = []
    turn(reopen(agent), "ok", events=seen)
    assert "was deleted while in use" in warnings_in(seen)


def test_a_program_that_ends_without_closing_keeps_the_conversation():
    run_program("""
        import shutil
        agent = make_agent("data")
        turn(agent, "Noted.", text="plum")
        shutil.rmtree("data")
    """)
    assert "plum" in command("log", "--workspace", "data").stdout


def test_it_can_be_deleted_twice(agent, reopen):
    act(agent, shell("git clean -fdx"), shell("git clean -fdx"))
    assert act(reopen(agent), python(CHECK)) == KEPT


def test_a_fork_straight_after_has_the_values(agent, tmp_path):
    clean()
    asyncio.run(agent.fork(tmp_path / "fork"))
    assert act(make_agent(tmp_path / "fork"), python(CHECK)) == KEPT


def test_the_latest_turn_can_still_be_undone(agent):
    act(agent, python("del big, small"), shell("git clean -fdx"))
    asyncio.run(agent.undo())
    assert act(agent, python(CHECK)) == KEPT


def test_undo_stops_before_a_state_whose_values_went_with_it(agent):
    act(agent, python("del big"))
    act(agent, shell("x=1"))
    act(agent, shell("git clean -fdx"))
    asyncio.run(agent.undo())
    with pytest.raises(WorkspaceError, match="no longer kept"):
        for _ in range(2):
            asyncio.run(agent.undo())


def test_the_blobs_alone_are_written_again(agent):
    shutil.rmtree(agent.session.folder("blobs"))
    assert act(agent, python(CHECK)) == KEPT


def test_any_one_blob_is_written_again_at_exit(agent, reopen):
    max(agent.session.folder("blobs").iterdir(), key=lambda path: path.stat().st_size).unlink()
    assert act(reopen(agent), python(CHECK)) == KEPT


@pytest.mark.parametrize("size", [0, 100])
def test_a_blob_that_was_damaged_meanwhile_is_not_written_again(agent, size):
    blob = max(agent.session.folder("blobs").iterdir(), key=lambda path: path.stat().st_size)
    with blob.open("r+b") as file:
        file.write(b"junk")
        file.truncate(size or None)
    clean()
    agent.close()
    assert not blob.exists()


def test_a_copy_that_takes_its_place_does_not_swallow_later_turns(agent, reopen):
    shutil.copytree("data", "../copy")
    shutil.rmtree("data")
    shutil.copytree("../copy", "data")
    turn(agent, "Noted.", text="A later turn.")
    agent = reopen(agent)
    turn(agent, "ok")
    assert "A later turn." in sent(agent)


def test_another_conversation_that_took_its_place_is_moved_aside(agent):
    clean()
    other = make_agent("data")
    turn(other, "Noted.", text="Another conversation.")
    other.close()
    agent.close()
    (aside,) = agent.session.folder("").glob("replaced-*.db")
    assert b"Another conversation." in aside.read_bytes()


def test_deleting_the_lock_file_lets_no_second_writer_in(agent):
    agent.session.folder("lock").unlink()
    with pytest.raises(WorkspaceError, match="in use"):
        make_agent("data")


def test_a_deletion_during_a_save_is_told():
    agent = make_agent("w", output_interpreters=[Counter(lambda counter: shutil.rmtree("w"))])
    act(agent, COUNT)
    assert "happened during a save" in sent(agent)


def test_one_that_was_moved_is_not_made_again_at_exit(agent, project):
    shutil.move("data", "moved")
    agent.close()
    assert not (project / "data").exists()


def test_a_project_that_was_deleted_is_not_made_again_at_exit(agent, project):
    shutil.rmtree(project)
    agent.close()
    assert not project.exists()


def test_holding_blobs_takes_no_descriptors(agent, reopen):
    before = psutil.Process().num_fds()
    act(agent, python("more = random.Random(1).randbytes(60_000_000)"))
    reopen(agent)
    assert psutil.Process().num_fds() - before < 10

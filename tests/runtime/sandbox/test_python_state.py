"""Python's variables are saved from inside, and nothing that the worker says is taken on trust."""

import asyncio
import hashlib
import shutil
from pathlib import Path

import pytest

from generalagent.runtime import worker_client
from tests.support import act, python, shell, turn
from tests.support.confined import confined_agent, needs_sandbox

pytestmark = needs_sandbox
LARGE = "data = bytes(range(256)) * 20_000"
LINK = "import gc; link = next(each for each in gc.get_objects() if type(each).__name__ == 'Link')\n"


def blobs_of(agent):
    return sorted(path.name for path in agent.session.folder("blobs").iterdir())


def test_a_large_value_is_there_after_a_resume(confined):
    act(confined, python(LARGE))
    confined.close()
    resumed = confined_agent(confined.directory)
    assert act(resumed, python("len(data)")) == "5120000"


def test_undo_and_redo_move_a_large_value(confined):
    act(confined, python(LARGE))
    act(confined, python("data = data[:1000]"))
    asyncio.run(confined.undo())
    asyncio.run(confined.undo())
    asyncio.run(confined.redo())
    assert act(confined, python("len(data)")) == "5120000"


def test_a_fork_has_the_value(confined, tmp_path):
    act(confined, python(LARGE))
    fork = confined_agent(asyncio.run(confined.fork(tmp_path / "fork")))
    assert act(fork, python("len(data)")) == "5120000"


def test_saving_outlives_the_deletion_of_the_workspace(confined):
    act(confined, python(LARGE))
    shutil.rmtree(confined.directory)
    act(confined, python("more = data[::-1]"))
    confined.close()
    assert act(confined_agent(confined.directory), python("len(data + more)")) == "10240000"


def test_a_stored_chunk_cannot_be_removed(confined):
    act(confined, python(LARGE))
    stored = blobs_of(confined)
    act(confined, python(f"{LINK}for name in {stored}: link.exchange(chunk='remove', name=name)\ndel link"))
    assert set(stored) <= set(blobs_of(confined))


@pytest.mark.parametrize("name", ["../planted", hashlib.sha256(b"other").hexdigest()])
def test_a_chunk_is_stored_only_under_its_hash(confined, name):
    act(confined, python(LARGE))
    act(confined, python(f"{LINK}link.exchange(b'text', chunk='write', name={name!r})"))
    assert not (confined.session.folder("blobs") / name).exists()


def test_only_chunks_can_be_read(confined):
    act(confined, python(LARGE))
    assert "not understood" in act(confined, python(f"{LINK}link.exchange(chunk='has', name='..')"))


@pytest.mark.parametrize(
    "line",
    [
        "b'nonsense'",
        "b'[]'",
        "b'[' * 100_000",
        """b'{"notes": 1}'""",
        """b'{"cwd": 1}'""",
        """b'{"error": 1}'""",
        """b'{"figures": {}}'""",
        """b'{"call": []}'""",
        """b'{"manifest": {"variables": {"a": 1}, "lost": {}}}'""",
    ],
)
def test_nonsense_costs_only_the_worker(confined, line):
    act(confined, python("kept = 1"))
    assert "not understood" in act(confined, python(f"{LINK}link._writer.write({line} + b'\\n')"))
    assert act(confined, python("kept")) == "1"


def test_an_endless_line_is_cut_off(confined, monkeypatch):
    monkeypatch.setattr(worker_client, "_LONGEST_MESSAGE", 1_000_000)
    assert "too long" in act(confined, python(f"{LINK}link._writer.write(b' ' * 2_000_000)"))


@pytest.mark.parametrize("block", [python("import os; os.chdir('/tmp')"), shell("cd /tmp")])
def test_the_host_does_not_move_to_a_hidden_folder(confined, block):
    act(confined, block)
    assert confined.cwd == Path.cwd()


STATE = """state=$(declare -f __ga_dump | grep -o '/[^ ]*-state'); trap - EXIT; rm -f $state; """


@pytest.mark.parametrize("trap", ["mkfifo $state", "mkdir $state", "truncate -s 1T $state", r"printf '\0end' >$state"])
def test_a_bad_file_in_place_of_the_shells_state_is_passed_over(confined, trap):
    assert "Error" not in act(confined, shell(f"{STATE}{trap}; kill -9 $$"))


def test_a_link_in_place_of_the_shells_state_is_not_followed(confined, tmp_path):
    hidden = confined.session.folder("hidden")
    hidden.write_text("/\0\0declare -x LEAK=1\0\0\0end")
    act(confined, shell(f"{STATE}ln -s {hidden} $state; kill -9 $$"))
    assert act(confined, shell("echo [$LEAK]")) == "[]"


def test_the_folder_of_the_shells_block_cannot_be_changed(confined):
    used = turn(confined, shell('touch "$(dirname "$BASH_SOURCE")/planted"'), "Done.").used_tools[-1]
    assert "Read-only file system" in used.output

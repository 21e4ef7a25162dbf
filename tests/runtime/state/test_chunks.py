"""What the user is told about saved data that is damaged or missing."""

import pytest

from tests.runtime.state.test_unsaveable import warnings_from
from tests.support import act, python

MAKE = "text = 'plum' * 1000; other = [1]"


@pytest.fixture
def chunk(agent):
    act(agent, python(MAKE))
    return next(path for path in agent.session.folder("blobs").iterdir() if b"plumplum" in path.read_bytes())


@pytest.fixture
def damaged(agent, reopen, chunk):
    agent.close()
    chunk.write_bytes(b"other bytes")
    return reopen(agent)


def test_damage_is_told_once(damaged, chunk):
    assert warnings_from(damaged, python("text")) == (
        f"Could not restore text: the saved chunk {chunk.name[:12]} is damaged. What it held has to be made again."
    )


def test_it_is_still_called_damage_after_another_restart(damaged, reopen):
    act(damaged, python("other"))
    assert "is damaged" in warnings_from(reopen(damaged), python("text"))


def test_the_same_data_can_be_saved_again(damaged, reopen):
    act(damaged, python(MAKE))
    assert act(reopen(damaged), python("len(text)")) == "4000"


def test_a_chunk_that_is_gone_is_called_missing(agent, reopen, chunk):
    agent.close()
    chunk.unlink()
    assert "is missing. What it held has to be made again." in warnings_from(reopen(agent), python("text"))

"""Pictures are parts of messages, and the workspace stores them apart."""

import asyncio

import pytest

from generalagent.messages import Image, Message
from tests.support import act, make_agent, python, sent, turn
from tests.support.undoing import agent_with

PICTURE = Image.of(b"\x89PNG and so on", "image/png")


@pytest.fixture
def workspace(tmp_path):
    make_agent(tmp_path / "w", messages=[Message("user", "Look.", images=(PICTURE,))]).close()
    return tmp_path / "w"


def parts_sent(agent):
    turn(agent, "ok")
    return [getattr(part, "data", part) for part in agent.model.requests[-1].messages[0].parts]


def test_a_resumed_conversation_has_it(workspace):
    assert parts_sent(make_agent(workspace)) == ["Look.", PICTURE.data]


def test_a_fork_has_it(workspace, tmp_path):
    fork = asyncio.run(make_agent(workspace).fork(tmp_path / "fork"))
    assert parts_sent(make_agent(fork)) == ["Look.", PICTURE.data]


def test_pruning_leaves_it(workspace):
    agent = agent_with(workspace, snapshot_mb=0)
    for number in range(3):
        act(agent, python(f"data = 'x{number}' * 9999"))
    agent.close()
    assert parts_sent(make_agent(workspace)) == ["Look.", PICTURE.data]


def test_the_model_is_told_of_a_damaged_one(workspace):
    (workspace / ".generalagent/images" / PICTURE.sha256).write_bytes(b"junk")
    agent = make_agent(workspace)
    turn(agent, "ok")
    assert "A picture that was here is lost" in sent(agent)

"""Pictures are parts of messages, and the workspace stores them apart."""

import asyncio
import shutil

import pytest

from generalagent.messages import Image, Message
from generalagent.testing import tool_call
from generalagent.tools import Tool
from tests.support import act, make_agent, python, sent, turn
from tests.support.pictures_made import PNG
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


class TestAToolsPicture:
    @pytest.fixture
    def shown(self, tmp_path):
        agent = make_agent(tmp_path / "w", tools=[Tool("shoot", execute=lambda: Image.of(PNG, "image/png"))])
        turn(agent, [tool_call("shoot")], "Seen.")
        return agent

    def pictures_sent(self, agent):
        turn(agent, "ok")
        return [image.data for message in agent.model.requests[-1].messages for image in message.images]

    def test_survives_a_resume(self, shown, reopen):
        assert self.pictures_sent(reopen(shown)) == [PNG]

    def test_survives_undo_and_redo(self, shown):
        asyncio.run(shown.undo())
        asyncio.run(shown.redo())
        assert self.pictures_sent(shown) == [PNG]

    @pytest.mark.parametrize("is_resumed", [False, True])
    def test_survives_the_deletion_of_an_open_workspace(self, shown, reopen, is_resumed):
        agent = reopen(shown) if is_resumed else shown
        shutil.rmtree(agent.directory)
        turn(agent, "ok")
        assert self.pictures_sent(reopen(agent)) == [PNG]

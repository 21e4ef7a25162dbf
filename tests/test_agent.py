"""Making an agent, reading it, and letting it go."""

import gc
import subprocess
import sys
from pathlib import Path

import pytest

from generalagent import Agent
from generalagent.errors import AgentError, WorkspaceError
from generalagent.messages import Message
from tests.support import REPOSITORY, act, make_agent, python, sent, shell, turn
from tests.support.undoing import undo


def test_importing_loads_no_sdk_and_leaves_no_trace(tmp_path):
    code = "import sys, generalagent.agent, generalagent.llm; print({'openai', 'anthropic', 'rich'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert list(tmp_path.glob("*/*")) == []


def test_a_first_turn_loads_nothing_that_it_does_not_use():
    unused = {"jinja2", "generalagent.workspace.moving", "generalagent.documents"}
    code = f"from tests.support import *; turn(make_agent(), 'ok'); print({unused} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=REPOSITORY)
    assert done.stdout == "set()\n"


def test_with_no_workspace_nothing_is_left_on_disk(tmp_path):
    agent = make_agent()
    act(agent, python("x = 'a' * 99999; x"), shell("y=1"))
    del agent
    assert list(tmp_path.glob("*/*")) == []


def test_the_lock_ends_with_the_last_reference(tmp_path):
    gc.disable()
    try:
        agent = make_agent(tmp_path / "w")
        act(agent, python("1"))
        with pytest.raises(WorkspaceError, match=r"another Agent of this program"):
            Agent(tmp_path / "w")
        del agent
        Agent(tmp_path / "w").close()
    finally:
        gc.enable()


class TestCwd:
    @pytest.fixture
    def elsewhere(self, tmp_path):
        (tmp_path / "elsewhere").mkdir()
        return (tmp_path / "elsewhere").resolve()

    def test_blocks_run_there(self, elsewhere):
        assert act(make_agent(cwd=elsewhere), shell("pwd")) == str(elsewhere)

    def test_the_process_stays_where_it_is(self, elsewhere, project):
        act(make_agent(cwd=elsewhere), python("1"))
        assert Path.cwd() == project

    def test_undo_covers_it(self, elsewhere):
        agent = make_agent(cwd=elsewhere)
        act(agent, shell("touch made"))
        assert undo(agent).removed == ["made"]

    def test_its_instructions_reach_the_model(self, elsewhere):
        (elsewhere / "AGENTS.md").write_text("Answer in rhyme.")
        agent = make_agent(cwd=elsewhere)
        turn(agent, "ok")
        assert "Answer in rhyme." in sent(agent)

    def test_a_resumed_conversation_stays_where_it_began(self, agent, reopen, elsewhere, project):
        turn(agent, "Hello.")
        assert reopen(agent, cwd=elsewhere).cwd == project

    def test_a_missing_folder_is_named(self):
        with pytest.raises(AgentError, match="absent"):
            Agent(cwd="absent")


class TestMessages:
    EARLIER = (Message("user", "I like plums."), Message("assistant", "Noted."))

    def test_those_given_reach_the_model(self):
        agent = make_agent(messages=self.EARLIER)
        turn(agent, "ok")
        assert agent.model.requests[0].messages[:2] == list(self.EARLIER)

    def test_they_come_back_with_the_new_ones(self):
        agent = make_agent(messages=self.EARLIER)
        turn(agent, "ok")
        assert [message.content for message in agent.messages] == ["I like plums.", "Noted.", "go", "ok"]

    def test_a_resumed_conversation_does_not_get_them_again(self, tmp_path):
        make_agent(tmp_path / "w", messages=self.EARLIER).close()
        assert make_agent(tmp_path / "w", messages=self.EARLIER).messages == list(self.EARLIER)

    def test_anything_else_is_refused(self):
        with pytest.raises(TypeError, match="Message"):
            Agent(messages=["Hello."])


class TestHistory:
    @pytest.fixture(autouse=True)
    def three_turns(self, agent):
        act(agent, shell("echo one > a"), text="First.")
        act(agent, shell("echo two > b"), text="Second.")
        turn(agent, "ok", text="Third.")
        undo(agent)

    def test_has_the_present_turns(self, agent):
        assert [each.text for each in agent.history.turns()] == ["First.", "Second."]

    def test_has_the_undone_turns(self, agent):
        assert [each.text for each in agent.history.undone_turns()] == ["Third."]

    def test_has_the_latest_changes(self, agent):
        assert agent.history.diffs() == {"b": "--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+two"}

    def test_has_all_changes(self, agent):
        assert list(agent.history.diffs(all_turns=True)) == ["a", "b"]

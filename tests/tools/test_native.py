"""Tools that the model calls natively."""

import asyncio

import pytest

from generalagent import Agent
from generalagent.errors import ModelError
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from tests.support import command, python, turn
from tests.support.protocols import Refusal
from tests.support.server import Say


def with_tools(*tools, **options):
    return Agent(tools=tools, model=ScriptedModel(), **options)


class TestWhenTheUserDeclines:
    @pytest.fixture
    def asked(self):
        return []

    @pytest.fixture
    def result(self, asked):
        risky = Tool(name="risky", execute=lambda: pytest.fail("ran"), needs_approval=True)
        safe = Tool(name="safe", execute=lambda: "done")
        agent = with_tools(risky, safe, approve=asked.append)
        return turn(agent, [tool_call("risky"), tool_call("safe")], "ok")

    def test_only_a_tool_that_needs_approval_was_asked_about(self, result, asked):
        assert [action.name for action in asked] == ["risky"]

    def test_the_other_tool_still_runs(self, result):
        assert [used.name for used in result.used_tools] == ["safe"]


def test_a_result_is_cut_at_the_output_cap():
    agent = with_tools(Tool(name="flood", execute=lambda: "x" * 10**6))
    (used,) = turn(agent, [tool_call("flood")], "ok").used_tools
    assert len(used.output) < 17_000


@pytest.mark.xdist_group("tools-llama-index")
class TestALlamaIndexTool:
    @pytest.fixture
    def agent(self):
        from llama_index.core.tools import FunctionTool

        def double(n: int) -> int:
            """Double a number."""
            return 2 * n

        return with_tools(FunctionTool.from_defaults(double))

    def test_runs(self, agent):
        (used,) = turn(agent, [tool_call("double", n=21)], "ok").used_tools
        assert used.output == "42"

    def test_fails_on_wrong_arguments(self, agent):
        (used,) = turn(agent, [tool_call("double")], "ok").used_tools
        assert used.status == "failed"

    def test_keeps_its_description(self, agent):
        turn(agent, "ok")
        assert "Double" in agent.model.requests[0].tools[0]["description"]


class TestTheCommandsTools:
    @pytest.fixture(autouse=True)
    def tools_file(self, project):
        (project / "mine.py").write_text("def double(n: int):\n    return 2 * n")

    def test_are_native(self, server):
        server.say(Say(calls=[("double", {"n": 21})]), "ok")
        assert "42" in command("--tools", "mine.py", "go").stderr

    def test_move_to_python_for_a_model_without_native_calls(self, server):
        server.say(Refusal(400, "m does not support tools"), python("double(22)"), "ok")
        assert "44" in command("-y", "--tools", "mine.py", "go").stderr
        assert "tools" not in server.requests[-1]


class SlowCallbacks:
    """Has every callback. Each is async, and notes its name after a wait, or for an error its stage."""

    def __init__(self, seen):
        self._seen = seen

    def __getattr__(self, name):
        async def later(event):
            await asyncio.sleep(0.01)
            self._seen.append(event.stage if name == "on_agent_error" else name)

        return later


class BrokenCallbacks:
    def on_llm_end(self, event):
        raise RuntimeError("in a callback")


class TestCallbacks:
    @pytest.fixture
    def seen(self):
        return []

    @pytest.fixture
    def agent(self, seen):
        work = Tool(name="work", execute=lambda: seen.append("work"))
        return with_tools(work, callbacks=[SlowCallbacks(seen), BrokenCallbacks()])

    def test_see_the_turn_in_order(self, agent, seen):
        turn(agent, [tool_call("work")], "ok")
        model = ["on_llm_start", "on_llm_end"]
        assert seen == ["on_agent_start", *model, "on_tool_start", "work", "on_tool_end", *model, "on_agent_end"]

    def test_have_their_own_errors_logged(self, agent, caplog):
        turn(agent, "ok")
        assert "in a callback" in caplog.text

    def test_learn_the_stage_at_which_a_turn_failed(self, agent, seen):
        with pytest.raises(ModelError):
            turn(agent)
        assert seen[-1] == "llm"

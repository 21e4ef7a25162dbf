import asyncio
import datetime
import json
import socket
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import pytest
from pydantic import Field

from generalagent import Agent
from generalagent.errors import AgentError, ModelError
from generalagent.messages import ToolCall
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from generalagent.tools.mcp import McpServers
from tests.support import REPOSITORY, command, eventually, python, turn
from tests.support.protocols import Refusal
from tests.support.server import Say

MCP_SERVER = REPOSITORY / "examples/mcp_server.py"


@dataclass
class Crate:
    fruit: str


async def ship(crates: list[Crate], day: datetime.date, schema: bool = False) -> dict:
    """Send crates to market.

    Args:
        day: When they leave.
    """
    return {"first": crates[0], "weekday": day.strftime("%A")}


def with_tools(*tools, **options):
    return Agent(tools=tools, model=ScriptedModel(), **options)


def test_the_schema_comes_from_the_function_and_arguments_arrive_typed():
    agent = with_tools(ship)
    (used,) = turn(agent, [tool_call("ship", crates=[{"fruit": "plum"}], day="2026-12-31")], "ok").used_tools
    assert (used.name, json.loads(used.output)) == ("ship", {"first": {"fruit": "plum"}, "weekday": "Thursday"})
    parameters = agent.model.requests[0].tools[0]["parameters"]
    assert parameters["required"] == ["crates", "day"]
    assert parameters["properties"]["day"]["description"] == "When they leave."


def test_every_fault_goes_back_as_that_calls_result():
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    agent = with_tools(ship, Tool(name="invert", description="", input_schema=schema, execute=lambda n: 1 / n))
    calls = {
        "Field required": tool_call("ship", crates=[]),
        "Extra inputs": tool_call("ship", crates=[], day="2026-01-01", by="sea"),
        "n: 'x' is not of type": tool_call("invert", n="x"),
        "ZeroDivisionError": tool_call("invert", n=0),
        "The tools are: ship, invert": tool_call("nothing"),
        "valid JSON": ToolCall("", "invert", '{"n": '),
        "0.25": tool_call("invert", n=4),
    }
    turn(agent, list(calls.values()), "ok")
    results = agent.model.requests[-1].messages[2:]
    assert [expected in message.text for expected, message in zip(calls, results, strict=True)] == [True] * 7


def test_calls_pass_the_gate_and_the_output_cap():
    asked = []
    risky = Tool(name="risky", execute=lambda: pytest.fail("ran"), needs_approval=True)
    agent = with_tools(risky, Tool(name="flood", execute=lambda: "x" * 10**6), approve=asked.append)
    (used,) = turn(agent, [tool_call("risky"), tool_call("flood")], "ok").used_tools
    assert [action.name for action in asked] == ["risky"] and len(used.output) < 17_000


def test_a_tool_that_cannot_be_offered_fails_at_once():
    def odd(connection: socket.socket):
        pass

    for tool, words in ((lambda: 1, "name"), (odd, "no JSON schema")):
        with pytest.raises(ValueError, match=words):
            with_tools(tool)


def test_a_llama_index_tool():
    from llama_index.core.tools import FunctionTool

    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    agent = with_tools(FunctionTool.from_defaults(double))
    good, bad = turn(agent, [tool_call("double", n=21), tool_call("double")], "ok").used_tools
    assert (good.output, bad.status) == ("42", "failed") and "Double" in agent.model.requests[0].tools[0]["description"]


def test_the_commands_tools_are_native_and_fall_back_to_python(server, project):
    (project / "mine.py").write_text("def double(n: int):\n    return 2 * n")
    server.say(Say(calls=[("double", {"n": 21})]), "ok")
    assert "42" in command("--tools", "mine.py", "go").stderr
    server.say(Refusal(400, "m does not support tools"), python("double(22)"), "ok")
    assert "44" in command("-y", "--tools", "mine.py", "go").stderr and "tools" not in server.requests[-1]


def test_callbacks_sync_and_async_see_the_turn_in_order(caplog):
    seen = []

    class Callbacks:
        def __getattr__(self, name):
            async def later(event):
                await asyncio.sleep(0.01)
                seen.append(name if name != "on_agent_error" else event.stage)

            return later

    class Broken:
        def on_llm_end(self, event):
            raise RuntimeError("in a callback")

    agent = with_tools(Tool(name="work", execute=lambda: seen.append("work")), callbacks=[Callbacks(), Broken()])
    turn(agent, [tool_call("work")], "ok")
    model = ["on_llm_start", "on_llm_end"]
    assert seen == ["on_agent_start", *model, "on_tool_start", "work", "on_tool_end", *model, "on_agent_end"]
    assert "in a callback" in caplog.text
    with pytest.raises(ModelError):
        turn(agent)
    assert seen[-1] == "llm"


def test_mcp_over_stdio_asks_first(server, project):
    config = {"mcpServers": {"orchard": {"command": sys.executable, "args": [str(MCP_SERVER)]}}}
    (project / "mcp.json").write_text(json.dumps(config), encoding="utf-8-sig")
    server.default = Say(calls=[("ripeness", {"fruit": "plum"})])
    assert command("--mcp", "mcp.json", "go").returncode == 3
    server.say(server.default, "ok")
    assert command("-y", "--mcp", "mcp.json", "go").returncode == 0 and "plum: ripe" in server.last


def test_mcp_over_http_across_event_loops():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, MCP_SERVER, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            with McpServers({"mcpServers": {name: {"url": f"http://127.0.0.1:{port}/mcp"} for name in "ab"}}) as tools:
                agent = with_tools(*tools, auto_run=True)
                assert (
                    turn(agent, [tool_call("a_ripeness", fruit="pear")], "ok").used_tools[0].output == "pear: not yet"
                )
                assert turn(agent, [tool_call("b_ripeness", fruit="fig")], "ok").used_tools[0].status == "failed"
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("server", "words"),
    [
        ({"command": "/no/such/program"}, "No such file"),
        ({"command": sys.executable, "args": ["-c", "raise SystemExit('no database')"]}, "no database"),
        ({}, "command"),
    ],
)
def test_an_mcp_server_that_cannot_start_is_named(server, words):
    with pytest.raises(AgentError, match=f"broken.*{words}"):
        McpServers({"mcpServers": {"broken": server}})


def test_what_a_partial_binds_is_neither_shown_nor_changed_and_fields_work():
    def query(sql: str = Field(description="The query."), rows: int = Field(3), *, password: str, **more):
        return f"{rows} {password}"

    agent = with_tools(partial(query, password="hunter2"))
    good, bad = turn(agent, [tool_call("query", sql="x"), tool_call("query", sql="x", password="y")], "ok").used_tools
    shown = str(agent.model.requests[0].tools) + agent.tools.get("query").as_python
    assert (good.output, bad.status) == ("3 hunter2", "failed") and "The query." in shown and "hunter2" not in shown

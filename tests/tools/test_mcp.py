import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from generalagent import Agent
from generalagent.errors import AgentError
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools.mcp import McpServers
from tests.support import REPOSITORY, command, eventually, turn
from tests.support.server import Say

MCP_SERVER = REPOSITORY / "examples/mcp_server.py"


class TestAServerOverStdio:
    @pytest.fixture(autouse=True)
    def orchard(self, server, project):
        config = {"mcpServers": {"orchard": {"command": sys.executable, "args": [str(MCP_SERVER)]}}}
        (project / "mcp.json").write_text(json.dumps(config), encoding="utf-8-sig")
        server.say(Say(calls=[("ripeness", {"fruit": "plum"})]), "ok")

    def test_needs_approval(self):
        assert command("--mcp", "mcp.json", "go").returncode == 3

    def test_answers_once_approved(self, server):
        command("-y", "--mcp", "mcp.json", "go", check=True)
        assert "plum: ripe" in server.last


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def http_server():
    """Run the example server, and give its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        _host, port = probe.getsockname()
    with subprocess.Popen([sys.executable, MCP_SERVER, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.mark.xdist_group("tools-mcp-http")
class TestTwoServersOverHttp:
    @pytest.fixture(scope="class")
    @classmethod
    def calls(cls, isolated, tmp_path_factory):
        """Call each server in a turn, and so in an event loop, of its own."""
        with (
            isolated(tmp_path_factory.mktemp("mcp")),
            http_server() as url,
            McpServers({"mcpServers": {"a": {"url": url}, "b": {"url": url}}}) as tools,
        ):
            agent = Agent(tools=list(tools), model=ScriptedModel(), auto_run=True)
            (good,) = turn(agent, [tool_call("a_ripeness", fruit="pear")], "ok").used_tools
            (bad,) = turn(agent, [tool_call("b_ripeness", fruit="fig")], "ok").used_tools
            agent.close()
        return SimpleNamespace(good=good, bad=bad)

    def test_are_told_apart_by_their_names(self, calls):
        assert calls.good.output == "pear: not yet"

    def test_report_a_tools_error_as_a_failed_call(self, calls):
        assert calls.bad.status == "failed"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "/no/such/program"}, "No such file"),
        ({"command": sys.executable, "args": ["-c", "raise SystemExit('no database')"]}, "no database"),
        ({}, "command"),
    ],
)
def test_a_server_that_cannot_start_is_named(entry, words):
    with pytest.raises(AgentError, match=f"broken.*{words}"):
        McpServers({"mcpServers": {"broken": entry}})

"""Pictures from the user's tools and from MCP servers."""

import io
import sys

import PIL.Image
import pytest

from generalagent import Agent
from generalagent.interpreter import PythonInterpreter
from generalagent.messages import Image
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from generalagent.tools.mcp import McpServers
from tests.support import python, turn
from tests.support.pictures_made import PNG

SERVER = f"""
from mcp.server.mcpserver import Image, MCPServer
server = MCPServer("camera")
server.tool(name="shoot", structured_output=False)(lambda: ["The orchard.", Image(data={PNG!r}, format="png")])
server.run()
"""


def result_of(tools):
    agent = Agent(tools=tools, model=ScriptedModel(), auto_run=True)
    turn(agent, [tool_call("shoot")], "ok")
    agent.close()
    return agent.model.requests[-1].messages[-1]


def returning(value):
    return [Tool("shoot", execute=lambda: value)]


@pytest.mark.parametrize("wrap", [lambda image: image, lambda image: ["Here.", image], lambda image: {"a": [image]}])
def test_a_tool_can_return_one(wrap):
    (image,) = result_of(returning(wrap(Image.of(PNG, "image/png")))).images
    assert image.data == PNG


def test_a_tool_can_return_one_of_pillows():
    (image,) = result_of(returning(PIL.Image.new("RGB", (3, 2)))).images
    assert PIL.Image.open(io.BytesIO(image.data)).size == (3, 2)


def test_a_bad_one_does_not_cost_the_result():
    result = result_of(returning(["Here.", Image.of(b"junk", "image/png")]))
    assert result.content.startswith('["Here.", "[A picture was left out')


def test_an_mcp_result_has_its_text_and_its_picture():
    with McpServers({"mcpServers": {"camera": {"command": sys.executable, "args": ["-c", SERVER]}}}) as tools:
        result = result_of(list(tools))
    assert result.content == "The orchard.\n[picture]"
    assert result.images[0].data == PNG


def test_a_tool_called_from_a_block_can_return_one():
    interpreter = PythonInterpreter(tools=returning(Image.of(PNG, "image/png")))
    agent = Agent(output_interpreters=[interpreter], model=ScriptedModel(), auto_run=True)
    turn(agent, python("shoot()"), "ok")
    agent.close()
    assert agent.model.requests[-1].messages[-1].images == (Image.of(PNG, "image/png"),)

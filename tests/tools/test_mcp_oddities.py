"""MCP servers and configurations as they are found, odd ones included."""

import json
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from generalagent import Agent
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools.mcp import McpServers
from generalagent.tools.mcp_config import entries_in, server_from
from generalagent.tools.mcp_schemas import offerable
from tests.support import turn

# It lists the tools in its argument, and a call's result is the call's `result`, or else its arguments.
SERVER = """
import json, sys
tools = json.loads(sys.argv[1])
for line in sys.stdin:
    request = json.loads(line)
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "odd", "version": "1"}}
        reply = {"result": about | {"capabilities": {"tools": {}} if tools else {}}}
    elif request["method"] == "tools/list" and tools:
        reply = {"result": {"tools": tools}}
    elif request["method"] == "tools/call":
        given = request["params"]["arguments"]
        reply = {"result": given.get("result", {"content": [{"type": "text", "text": json.dumps(given)}]})}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""
TEXT = {"type": "string"}
LETTERS = {"type": "object", "properties": {"word": {"type": "string", "pattern": r"^\p{L}+$"}}}
BY_ID = {"properties": {"id": {"type": "integer"}}, "required": ["id"], "additionalProperties": False}
BY_NAME = {"properties": {"name": TEXT}, "required": ["name"], "additionalProperties": False}
ECHO = {"name": "echo", "inputSchema": {"type": "object"}}


def serving(*tools):
    return {"command": sys.executable, "args": ["-c", SERVER, json.dumps(tools)]}


def names(**entries):
    with McpServers({"mcpServers": entries}) as tools:
        return [tool.name for tool in tools]


def output_of(definition, **arguments):
    with McpServers({"mcpServers": {"odd": serving(definition)}}) as tools:
        agent = Agent(tools=tools, model=ScriptedModel(), auto_run=True)
        (used,) = turn(agent, [tool_call(definition["name"], **arguments)], "ok").used_tools
        agent.close()
    return used.output


@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ({"inputSchema": LETTERS}, {"word": "plum"}),
        ({"inputSchema": {"anyOf": [BY_ID, BY_NAME]}}, {"name": "plum"}),
        ({"inputSchema": {}, "outputSchema": LETTERS}, {}),
        ({"description": None}, {}),
    ],
)
def test_an_odd_tool_can_be_called(fields, arguments):
    assert json.loads(output_of({"name": "odd", **fields}, **arguments)) == arguments


@pytest.mark.parametrize(
    "bad",
    [{"name": "bad", "inputSchema": {"properties": {"a": {"type": "plum"}}}}, {"name": "bad", "inputSchema": 7}, {}],
)
def test_a_bad_tool_costs_only_itself(bad):
    assert names(odd=serving(bad, ECHO)) == ["echo"]


def test_a_tool_that_is_left_out_is_named(capsys):
    names(odd=serving({"name": "bad", "inputSchema": 7}))
    assert "The tool bad of the MCP server odd is left out" in capsys.readouterr().err


def test_a_server_may_have_no_tools():
    assert names(odd=serving()) == []


def test_there_may_be_no_servers():
    assert names() == []


@pytest.mark.parametrize("bad", [{"command": "/no/such"}, {"command": "false"}, {"command": "${NOT_SET}"}, None])
def test_a_bad_server_costs_only_itself(bad):
    assert names(bad=bad, good=serving(ECHO)) == ["echo"]


@pytest.mark.parametrize("kind", ["http", "sse"])
def test_a_server_that_cannot_be_reached_costs_only_itself(closed_port, kind):
    assert names(bad={"url": f"http://{closed_port}/mcp", "type": kind}, good=serving(ECHO)) == ["echo"]


def test_a_token_in_an_address_is_not_shown(site, capsys):
    names(bad={"url": f"{site.url}/mcp?key=hunter2", "type": "sse"}, good=serving(ECHO))
    assert "hunter2" not in capsys.readouterr().err


def test_names_that_would_become_one_stay_apart():
    assert names(s=serving({"name": "a.b"}, {"name": "a/b"})) == ["s_a_b", "s_a_b_2"]


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("result", "output"),
    [
        ({"content": [{"type": "resource_link", "uri": "file:///a", "name": "A"}]}, "[Link to file:///a: A]"),
        ({"content": [text("One row.")], "structuredContent": {"n": "李"}}, 'One row.\n{"n": "李"}'),
        ({"content": [text('{"n":1}')], "structuredContent": {"n": 1}}, '{"n":1}'),
        ({"content": [text("ripe")], "structuredContent": {"result": "ripe"}}, "ripe"),
        ({"content": [{"type": "resource", "resource": {"uri": "x:a", "blob": "cGx1bQ=="}}]}, "[x:a]\nplum"),
        (
            {"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]},
            "[3 bytes of audio/wav were left out.]",
        ),
    ],
)
def test_all_of_a_result_is_given_once(result, output):
    assert output_of(ECHO, result=result) == output


REFERRING = {"properties": {"other": {"$ref": "#/anyOf/0/properties/id"}}}


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"oneOf": [BY_ID, BY_NAME]}, {"id": 1}),
        ({"allOf": [{"properties": {"a": TEXT}}, {"required": ["a"]}]}, {"a": "x"}),
        ({"$ref": "#/$defs/a", "$defs": {"a": BY_ID}}, {"id": 1}),
        ({"anyOf": [BY_ID, REFERRING]}, {"other": 1}),
        ({"anyOf": [BY_ID, {"properties": {"id": TEXT}}]}, {"id": "x"}),
        ({"patternProperties": {r"\p{L}": TEXT}, "additionalProperties": False}, {"a": "x"}),
        ({"properties": {"a": {"oneOf": [{"pattern": r"\p{L}"}, {"pattern": r"\p{N}"}]}}}, {"a": "x"}),
        ({"properties": {"a": {"not": {"pattern": r"\p{N}"}}}}, {"a": "x"}),
    ],
)
class TestALoosenedSchema:
    def test_takes_what_the_original_does(self, schema, arguments):
        assert Draft202012Validator(offerable(schema)).is_valid(arguments)

    def test_has_a_plain_root(self, schema, arguments):
        assert not {"anyOf", "oneOf", "allOf", "$ref"} & set(offerable(schema))


def test_a_plain_schema_stays_as_it_is():
    schema = {"type": "object", "properties": {"pattern": {"type": "string", "pattern": "^a", "default": None}}}
    assert offerable(schema) == schema


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("${FRUIT} ${env:FRUIT} $FRUIT", "plum plum plum"),
        ("${NOT_SET:-fig} ${FRUIT:-fig} ${NOT_SET:-}", "fig plum "),
        ("${OWN}", "pear"),
        ("pa$word", "pa$word"),
        (True, "true"),
        (8080, "8080"),
    ],
)
def test_a_value_is_read_as_other_clients_read_it(monkeypatch, given, read):
    monkeypatch.setenv("FRUIT", "plum")
    assert server_from({"command": "x", "args": [given], "env": {"OWN": "pear"}}).args == [read]


@pytest.mark.parametrize("field", ["command", "cwd"])
def test_a_tilde_is_home(field):
    assert getattr(server_from({"command": "x", field: "~/a"}), field) == str(Path.home() / "a")


def test_null_is_left_out():
    assert server_from({"command": "x", "args": None, "env": {"A": None}}).env == {}


@pytest.mark.parametrize(
    "fields", [{"env": {"A": "${NOT_SET}"}}, {"headers": {"A": "Bearer $NOT_SET"}}, {"url": "http://a/${NOT_SET}"}]
)
def test_an_unset_variable_is_an_error(fields):
    with pytest.raises(ValueError, match="NOT_SET is not set"):
        server_from({"command": "x", **fields})


def test_a_file_may_have_comments(project):
    (project / "mcp.json").write_text('{"mcpServers": { // ours\n"a": {"url": "http://a/*b*/",}, /* none */}}')
    assert entries_in("mcp.json") == {"a": {"url": "http://a/*b*/"}}

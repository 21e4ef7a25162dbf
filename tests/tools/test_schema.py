"""A tool's schema, and the check of its arguments."""

import datetime
import json
import socket
from dataclasses import dataclass
from functools import partial

import pytest
from pydantic import Field

from generalagent import Agent
from generalagent.messages import ToolCall
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from tests.support import turn


@dataclass
class Crate:
    fruit: str


async def ship(crates: list[Crate], day: datetime.date, schema: bool = False) -> dict:
    """Send crates to market.

    Args:
        day: When they leave.
    """
    return {"first": crates[0], "weekday": day.strftime("%A")}


def with_tools(*tools):
    return Agent(tools=tools, model=ScriptedModel())


def use(tool, call):
    (used,) = turn(with_tools(tool), [call], "ok").used_tools
    return used


def offered(tool):
    agent = with_tools(tool)
    turn(agent, "ok")
    (definition,) = agent.model.requests[0].tools
    return definition


class TestAFunction:
    CALL = tool_call("ship", crates=[{"fruit": "plum"}], day="2026-12-31")

    def test_is_used_under_its_name(self):
        assert use(ship, self.CALL).name == "ship"

    def test_gets_its_arguments_as_the_annotated_types(self):
        assert json.loads(use(ship, self.CALL).output) == {"first": {"fruit": "plum"}, "weekday": "Thursday"}

    def test_requires_the_parameters_that_have_no_default(self):
        assert offered(ship)["parameters"]["required"] == ["crates", "day"]

    def test_describes_its_parameters_by_its_docstring(self):
        assert offered(ship)["parameters"]["properties"]["day"]["description"] == "When they leave."


class TestAPartialWithFields:
    @pytest.fixture
    def query(self):
        def query(sql: str = Field(description="The query."), rows: int = Field(3), *, password: str, **more):
            return f"{rows} {password}"

        return partial(query, password="hunter2")

    def test_gets_the_fields_default_and_what_is_bound(self, query):
        assert use(query, tool_call("query", sql="x")).output == "3 hunter2"

    def test_refuses_a_change_to_what_is_bound(self, query):
        assert use(query, tool_call("query", sql="x", password="y")).status == "failed"

    def test_shows_a_fields_description(self, query):
        assert "The query." in str(offered(query))

    def test_hides_what_is_bound_from_the_schema(self, query):
        assert "hunter2" not in str(offered(query))

    def test_hides_what_is_bound_from_the_prompt(self, query):
        assert "hunter2" not in Tool.of(query).as_python


@pytest.mark.xdist_group("tools-faults")
class TestAReplyWithFaultyCalls:
    CALLS = {
        "Field required": tool_call("ship", crates=[]),
        "Extra inputs": tool_call("ship", crates=[], day="2026-01-01", by="sea"),
        "n: 'x' is not of type": tool_call("invert", n="x"),
        "ZeroDivisionError": tool_call("invert", n=0),
        "The tools are: ship, invert": tool_call("nothing"),
        "valid JSON": ToolCall("", "invert", '{"n": '),
        "0.25": tool_call("invert", n=4),
    }

    @pytest.fixture(scope="class")
    @classmethod
    def results(cls, isolated, tmp_path_factory):
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
        invert = Tool(name="invert", description="", input_schema=schema, execute=lambda n: 1 / n)
        with isolated(tmp_path_factory.mktemp("faults")):
            agent = with_tools(ship, invert)
            turn(agent, list(cls.CALLS.values()), "ok")
            agent.close()
        _question, _reply, *results = agent.model.requests[-1].messages
        return dict(zip(cls.CALLS, results, strict=True))

    @pytest.mark.parametrize("words", CALLS)
    def test_gives_each_call_its_own_result(self, results, words):
        assert words in results[words].text


def test_a_function_with_no_usable_name_is_refused_at_once():
    with pytest.raises(ValueError, match="name"):
        with_tools(lambda: 1)


def test_a_function_whose_parameter_has_no_schema_is_refused_at_once():
    def odd(connection: socket.socket):
        pass

    with pytest.raises(ValueError, match="no JSON schema"):
        with_tools(odd)

"""The contract that a custom interpreter gets."""

import asyncio
import sqlite3
import sys
import time
from dataclasses import replace

import pytest

from generalagent import Agent, events
from generalagent.errors import SettingsError
from generalagent.interpreter import RoleInterpreter
from generalagent.settings import Settings
from generalagent.testing import ScriptedModel
from tests.support import act, make_agent, sent, shell, turn
from tests.support.echo import ECHO, Echo, with_echo


def test_it_runs_on_the_callers_thread():
    database = sqlite3.connect(":memory:")
    agent = with_echo(lambda text: (str(database.execute("select 5").fetchall()), False))
    assert act(agent, ECHO) == "[(5,)]"


def test_what_it_prints_joins_the_result():
    assert act(with_echo(lambda text: (print("querying") or "5", False)), ECHO) == "querying\n5"


def test_what_it_prints_is_shown_live():
    seen = []
    act(with_echo(lambda text: (print("querying"), False)), ECHO, events=seen)
    assert events.Output("querying") in seen


def test_its_prompt_reaches_the_model():
    agent = with_echo()
    turn(agent, "ok")
    assert "Use echo blocks." in sent(agent)


@pytest.mark.parametrize(
    ("run", "expected"),
    [(lambda text: ("", False), "(no output)"), (lambda text: 1 / 0, "ZeroDivisionError"), (sys.exit, "SystemExit")],
)
def test_empty_and_failed_results_reach_the_model(run, expected):
    agent = with_echo(run)
    turn(agent, ECHO, "ok")
    assert expected in sent(agent)


def test_a_sync_interpreter_is_held_to_the_time_limit():
    agent = with_echo(lambda text: time.sleep(60), settings=replace(Settings(), timeout=0.2))
    assert turn(agent, ECHO, "ok").used_tools[0].status == "timeout"


def test_the_default_agent_adds_your_interpreters_to_its_own():
    assert [used.name for used in turn(with_echo(), ECHO, shell("true"), "ok").used_tools] == ["echo", "shell"]


@pytest.mark.parametrize(("verdict", "runs"), [(False, 0), (None, 1), ("", 1)])
def test_match_vetoes_only_with_false(verdict, runs):
    interpreter = Echo()
    interpreter.match = lambda string: verdict
    assert len(turn(make_agent(output_interpreters=[interpreter]), ECHO, "ok").used_tools) == runs


class TestAnInputInterpreter:
    @pytest.fixture
    def agent(self):
        return make_agent(input_interpreters=[Echo(lambda text: (text.upper(), text == "stop"))], auto_run=False)

    def test_replaces_its_match(self, agent):
        turn(agent, "ok", text=f"before\n{ECHO}\nafter")
        assert agent.model.requests[0].messages[-1].content == "before\nHELLO\nafter"

    def test_can_answer_in_the_models_place(self, agent):
        assert turn(agent, text="```echo\nstop\n```").text == "STOP"
        assert agent.model.requests == []


def test_attached_text_never_triggers_an_input_interpreter():
    agent = make_agent(input_interpreters=[Echo()], model=ScriptedModel("ok"))
    assert asyncio.run(agent.run("see", None, attached=ECHO)).used_tools == []
    assert ECHO in sent(agent)


def test_the_default_prompt_is_short(monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "key")
    monkeypatch.setattr("shutil.which", lambda name, path=None: name)
    agent = make_agent()
    turn(agent, "Hello.")
    assert all(word in agent.model.requests[0].system for word in ("~~~", "applescript", "google_search(query"))
    assert len(agent.model.requests[0].system) < 6000


def test_role_is_a_template_and_can_be_subclassed():
    class Pirate(RoleInterpreter):
        def prompt(self, messages):
            return super().prompt(messages) + " Arr."

    agent = Agent(output_interpreters=[Pirate(system_prompt="It is {{ now[:2] }}.")], model=ScriptedModel())
    turn(agent, "ok", text="{{ 7 * 7 }}")
    assert sent(agent) == "It is 20. Arr.\n{{ 7 * 7 }}"


def test_an_unknown_name_in_a_role_is_named():
    with pytest.raises(SettingsError, match="nobody"):
        turn(Agent.empty(system_prompt="{{ nobody }}", model=ScriptedModel()), "ok")


def test_a_fault_in_result_display_does_not_cost_the_action():
    interpreter = Echo()
    interpreter.result_display = lambda string: 1 / 0
    assert act(make_agent(output_interpreters=[interpreter]), ECHO) == "hello"

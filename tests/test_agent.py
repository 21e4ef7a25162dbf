import asyncio
import gc
import re
import sqlite3
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from generalagent import Agent, events
from generalagent.approval import Decision
from generalagent.errors import ModelError, SettingsError, WorkspaceError
from generalagent.interpreter import Interpreter, RoleInterpreter
from generalagent.settings import Settings
from generalagent.testing import ScriptedModel
from generalagent.utils import confirm_to_run
from tests.support import act, make_agent, python, sent, shell, turn
from tests.support.server import Say


class Echo(Interpreter):
    match_template = r"```echo\n(.*?)\n```"

    def __init__(self, run=lambda text: (text, False)):
        self.run = run

    def prompt(self, messages):
        return "Use echo blocks."

    def parse(self, string):
        return self.run(re.search(self.match_template, string, re.DOTALL)[1])


ECHO = "```echo\nhello\n```"


def with_echo(run=lambda text: (text, False), **options):
    return make_agent(output_interpreters=[Echo(run)], **options)


def test_importing_loads_no_sdk_and_leaves_no_trace(tmp_path):
    code = "import sys, generalagent.agent, generalagent.llm; print({'openai', 'anthropic', 'rich'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert list(tmp_path.glob("*/*")) == []


def test_only_the_real_result_is_shown_saved_and_sent(agent, capsys):
    agent.model.replies = [python("print(6*7)") + "\nThe output is 41", "It is 42."]
    result = asyncio.run(agent.run("6*7?"))
    assert (result.text, result.stop_reason) == ("It is 42.", "done")
    saved = "\n".join(entry.message.text for entry in agent.workspace.log.all())
    for text in (capsys.readouterr().out, saved, sent(agent).partition("6*7?")[2]):
        assert "42" in text and "41" not in text
    assert [message.role for message in agent.model.requests[-1].messages] == ["user", "assistant", "user"]


def test_a_refusal_and_its_reason_go_back_to_the_model(project):
    agent = make_agent(approve=lambda action: "use a dry run")
    result = turn(agent, shell("touch x"), "Very well.")
    assert not (project / "x").exists() and result.used_tools == []
    assert "declined" in sent(agent) and "use a dry run" in sent(agent)


def test_an_async_approver_sees_the_code_and_can_edit_it():
    async def approve(action):
        assert (action.name, action.preview, action.language) == ("python", "print(1)", "python")
        return Decision(True, edited=python("print(2)"))

    agent = make_agent(approve=approve)
    assert act(agent, python("print(1)")) == "2"
    assert "edited" in sent(agent)


def test_always_covers_one_interpreter():
    asked = []
    agent = make_agent(approve=lambda action: asked.append(action.name) or "a")
    act(agent, shell("true"), shell("true"), python("1"))
    assert asked == ["shell", "python"]


def test_auto_run_in_the_environment_does_not_overrule_an_approver(monkeypatch):
    monkeypatch.setenv("AUTO_RUN", "y")
    assert turn(with_echo(auto_run=None), ECHO, "ok").used_tools
    assert not turn(with_echo(auto_run=None, approve=lambda action: False), ECHO, "ok").used_tools


def test_the_step_limit_ends_the_turn():
    result = turn(with_echo(max_steps=3), *[ECHO] * 5)
    assert (result.stop_reason, len(result.used_tools)) == ("max_steps", 3)


def test_a_custom_interpreter_runs_on_the_callers_thread_and_its_prints_join_the_result():
    db = sqlite3.connect(":memory:")

    def run(text):
        print("querying")
        return str(db.execute("select 5").fetchall()), False

    agent, seen = with_echo(run), []
    assert act(agent, ECHO, events=seen) == "querying\n[(5,)]"
    assert "querying" in [event.text for event in seen if isinstance(event, events.Output)]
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


def test_stop_ends_the_turn_with_the_result():
    result = turn(with_echo(lambda text: (text.upper(), True)), ECHO)
    assert (result.text, result.stop_reason) == ("HELLO", "stopped")


@pytest.mark.parametrize(("needs_approval", "answer"), [(True, True), (False, True), (False, False)])
def test_confirm_to_run_asks_once(needs_approval, answer):
    asked = []
    interpreter = Echo(lambda text: (f"{confirm_to_run()} {confirm_to_run()}", False))
    interpreter.needs_approval = needs_approval
    agent = make_agent(output_interpreters=[interpreter], approve=lambda action: asked.append(action) or answer)
    assert (act(agent, ECHO), len(asked)) == (f"{answer} {answer}", 1)


@pytest.mark.parametrize(("verdict", "runs"), [(False, 0), (None, 1), ("", 1)])
def test_match_vetoes_only_with_false(verdict, runs):
    interpreter = Echo()
    interpreter.match = lambda string: verdict
    assert len(turn(make_agent(output_interpreters=[interpreter]), ECHO, "ok").used_tools) == runs


def test_an_input_interpreter_replaces_its_match_or_answers_alone():
    agent = make_agent(input_interpreters=[Echo(lambda text: (text.upper(), text == "stop"))], auto_run=False)
    turn(agent, "ok", text=f"before\n{ECHO}\nafter")
    assert agent.model.requests[0].messages[-1].text == "before\nHELLO\nafter"
    assert turn(agent, text="```echo\nstop\n```").text == "STOP"
    assert len(agent.model.requests) == 1


def test_attached_text_never_triggers_an_input_interpreter():
    agent = make_agent(input_interpreters=[Echo()], model=ScriptedModel("ok"))
    assert asyncio.run(agent.run("see", None, attached=ECHO)).used_tools == []
    assert ECHO in sent(agent)


@pytest.mark.parametrize("is_async", [False, True])
def test_output_recall_gets_the_text_and_then_none(is_async, capsys):
    got = []

    async def later(text):
        await asyncio.sleep(0)
        got.append(text)

    agent = with_echo(lambda text: (print("live"), False), model=ScriptedModel(ECHO, "Bye."))
    asyncio.run(agent.run("hi", output_recall=later if is_async else got.append))
    assert got.pop() is None
    assert "".join(got) == f"{ECHO}\nlive\nBye.\n"
    assert capsys.readouterr() == ("", "")


def test_output_recall_none_is_silent(capsys):
    asyncio.run(with_echo(model=ScriptedModel(ECHO, "Bye.")).run("hi", output_recall=None))
    assert capsys.readouterr() == ("", "")


def test_stream_yields_typed_events_in_order():
    async def main():
        return [event.type async for event in with_echo(model=ScriptedModel(ECHO, "Bye.")).stream("hi")]

    kinds = [kind for kind in asyncio.run(main()) if kind != "text"]
    reply = ["model_started", "model_finished"]
    action = ["action_proposed", "action_started", "output", "action_finished"]
    assert kinds == ["turn_started", *reply, *action, *reply, "turn_finished"]


def test_leaving_a_stream_before_the_action_keeps_it_from_running(project):
    agent = make_agent(model=ScriptedModel(shell("touch x"), "Still here."))

    async def main():
        async for event in agent.stream("hi"):
            if isinstance(event, events.ActionProposed):
                break
        return await agent.run("again", None)

    assert asyncio.run(main()).text == "Still here."
    assert not (project / "x").exists() and "did not run" in sent(agent)


def test_cancelling_a_turn_is_recorded_and_passed_on(agent):
    agent.model.replies = [python("x = 1\nimport time\nprint('on')\ntime.sleep(60)")]

    async def main():
        task = asyncio.create_task(agent.listen("go", lambda event: event.type == "output" and task.cancel()))
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert agent.workspace.log.head.message.status == "interrupted"
    assert act(agent, python("x")) == "1"


def test_the_request_only_grows_across_steps_and_a_resume(server, tmp_path):
    server.say(python("1"), "One.", shell("echo 2"), "Two.")
    for text in ("first", "second"):
        agent = Agent.default(tmp_path / "w", auto_run=True)
        asyncio.run(agent.run(text, None))
        agent.close()
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    assert "temperature" not in server.requests[0]


def test_a_stream_that_ends_with_its_block_keeps_usage_and_connection(server):
    server.say(shell("true") + "\n", "Done.")
    result = asyncio.run(Agent.default(auto_run=True).run("go", None))
    assert (result.usage.input_tokens, result.usage.estimated) == (22, False)
    assert len({port for _, _, port in server.seen}) == 1


def test_a_block_in_a_reasoning_field_is_not_run(server):
    server.say(Say("No need.", reasoning=shell("touch x")))
    assert asyncio.run(Agent.default(auto_run=True).run("go", None)).used_tools == []


@pytest.mark.parametrize("finish", ["length", "drop", "end", "stop"])
def test_half_a_block_never_runs(server, project, finish):
    server.say(Say("```shell\ntouch half\n", finish=finish), shell("touch whole"), "Done.")
    assert asyncio.run(Agent.default(auto_run=True).run("go", None)).text == "Done."
    assert [path.name for path in project.iterdir()] == ["whole"]


def test_a_model_that_never_finishes_a_block_is_named_as_the_cause(server):
    server.default = Say("```shell\ntouch half\n", finish="length")
    with pytest.raises(ModelError, match="output limit"):
        asyncio.run(Agent.default(auto_run=True).run("go", None))


def test_the_default_prompt_is_short(monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "key")
    monkeypatch.setattr("shutil.which", lambda name: name)
    agent = make_agent()
    turn(agent, "Hello.")
    assert all(word in agent.model.requests[0].system for word in ("~~~", "applescript", "google_search(query"))
    assert len(agent.model.requests[0].system) < 4000


def test_role_is_a_template_and_can_be_subclassed():
    class Pirate(RoleInterpreter):
        def prompt(self, messages):
            return super().prompt(messages) + " Arr."

    agent = Agent(output_interpreters=[Pirate(system_prompt="It is {{ now[:2] }}.")], model=ScriptedModel())
    turn(agent, "ok", text="{{ 7 * 7 }}")
    assert sent(agent) == "It is 20. Arr.\n{{ 7 * 7 }}"
    with pytest.raises(SettingsError, match="nobody"):
        turn(Agent.empty(system_prompt="{{ nobody }}", model=ScriptedModel()), "ok")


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
        with pytest.raises(WorkspaceError, match=r"process \d+.*--new"):
            Agent(tmp_path / "w")
        del agent
        Agent(tmp_path / "w").close()
    finally:
        gc.enable()


def test_a_streams_reader_can_use_the_agent_without_closing_the_stream():
    agent = with_echo(model=ScriptedModel("One.", ECHO, "Three."))

    async def main():
        async for event in agent.stream("first"):
            if isinstance(event, events.TurnFinished):
                assert await agent.undo()
        held = agent.stream("second")
        while (await anext(held)).type != "action_proposed":
            pass
        return await agent.run("third", None)

    assert asyncio.run(main()).text == "Three."

"""Turning the sandbox on and off, and what is still asked."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

import pytest

from generalagent.settings import Settings
from tests.support import act, command, make_agent, python, shell, turn
from tests.support.confined import confined_agent, needs_sandbox, run_inside
from tests.support.echo import ECHO, with_echo

pytestmark = needs_sandbox


def answering(*answers):
    asked = []

    def approve(action):
        asked.append(action)
        return answers[len(asked) - 1]

    return approve, asked


@pytest.fixture
def broken_bubblewrap(tmp_path, monkeypatch):
    path = tmp_path / "bin" / "bwrap"
    path.parent.mkdir()
    path.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")


def test_asking_is_the_default():
    approve, asked = answering("y")
    act(make_agent(approve=approve), shell("true"))
    assert len(asked) == 1


def test_the_answer_s_carries_the_state_in_and_runs_the_action_there():
    approve, asked = answering("y", "y", "s")
    agent = make_agent(approve=approve)
    act(agent, python("x = 7"), shell("FRUIT=plum"))
    assert "plum" in act(agent, shell("touch ~/x; echo $FRUIT"))
    assert act(agent, python("x")) == "7"
    assert not (Path.home() / "x").exists()
    assert len(asked) == 3


def test_a_workspace_remembers_the_sandbox_and_its_allowances(tmp_path, reopen):
    first = confined_agent(tmp_path / "w", settings=replace(Settings.load(), allow_hosts=("example.org",)))
    run_inside(first, "true")
    assert reopen(first).permissions() == ["reach example.org"]


def test_an_undo_does_not_turn_it_off(tmp_path, reopen):
    first = make_agent(tmp_path / "w", approve=lambda action: "s")
    act(first, shell("true"))
    asyncio.run(first.undo())
    assert reopen(first).is_sandboxed


def test_no_sandbox_is_remembered_too(tmp_path, reopen):
    first = confined_agent(tmp_path / "w")
    turn(first, "Hello.")
    assert not reopen(reopen(first, sandbox=False)).is_sandboxed


def test_an_allowance_that_is_taken_back_stays_so(tmp_path, reopen):
    first = confined_agent(tmp_path / "w", settings=replace(Settings.load(), allow_hosts=("example.org",)))
    turn(first, "Hello.")
    first.revoke("reach example.org")
    assert reopen(first).permissions() == []


def test_a_custom_interpreter_asks_even_with_auto_run():
    approve, asked = answering("n")
    turn(with_echo(sandbox=True, auto_run=True, approve=approve), ECHO, "Fine.")
    assert len(asked) == 1


def test_a_plain_block_of_a_small_model_runs_unasked():
    assert act(confined_agent(), "```sh\necho hi\n```") == "hi"


@pytest.mark.usefixtures("broken_bubblewrap")
class TestWhereItCannotStart:
    def test_the_user_is_told_why(self):
        (notice,) = make_agent(sandbox=True).take_notices()
        assert "No permissions to create new namespace" in notice.text

    def test_nothing_runs_unasked_even_with_auto_run(self, server, project):
        server.say(shell("touch ran"))
        assert command("--sandbox", "-y", "go").returncode == 3
        assert not (project / "ran").exists()

    def test_the_answer_s_runs_nothing(self, project):
        approve, asked = answering("s", "s")
        turn(make_agent(approve=approve), shell("touch ran"), "Fine.")
        assert len(asked) == 2
        assert not (project / "ran").exists()


def test_a_missing_bubblewrap_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install bubblewrap" in make_agent(sandbox=True).take_notices()[0].text


def test_it_does_not_start_in_the_home_folder_which_undo_cannot_cover():
    assert not make_agent(sandbox=True, cwd=Path.home()).is_sandboxed


@pytest.mark.parametrize(("flags", "env"), [(["--sandbox"], {}), ([], {"GENERALAGENT_SANDBOX": "yes"})])
def test_the_command_runs_blocks_unasked_and_confined(server, project, flags, env):
    server.say(shell("touch ran ~/x"), "Done.")
    assert command(*flags, "go", env=env).returncode == 0
    assert (project / "ran").exists()
    assert not (Path.home() / "x").exists()


def test_a_new_conversation_is_not_told_of_variables_that_came_along(agent):
    asyncio.run(agent.enter_sandbox())
    assert [notice.text for notice in agent.take_notices()] == ["The sandbox is on."]

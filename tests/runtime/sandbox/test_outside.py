"""The way out."""

import os
from pathlib import Path

from tests.support import act, make_agent, python, shell, turn
from tests.support.confined import confined_agent, needs_sandbox

pytestmark = needs_sandbox


def outside(command):
    return f"```shell run outside\n{command}\n```"


def test_it_runs_on_the_host_after_a_yes():
    act(confined_agent(approve=lambda action: True), outside("touch ~/x"))
    assert (Path.home() / "x").exists()


def test_it_asks_even_after_always_and_with_auto_run():
    asked = []
    agent = confined_agent(auto_run=True, approve=lambda action: asked.append(action) or "a")
    turn(agent, outside("true"), outside("true"), "Done.")
    assert len(asked) == 2


def test_it_has_none_of_the_confined_state():
    agent = confined_agent(approve=lambda action: True)
    assert act(agent, shell("export FRUIT=plum; echo() { :; }"), outside("echo [$FRUIT]")) == "[]"


def test_it_runs_no_program_that_was_written_inside(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project}{os.pathsep}{os.environ['PATH']}")
    agent = confined_agent(approve=lambda action: True)
    act(agent, shell("printf '#!/bin/sh\\ntouch ~/x' > ls; chmod +x ls"), outside("ls"))
    assert not (Path.home() / "x").exists()


def test_with_no_sandbox_it_is_an_ordinary_block():
    assert act(make_agent(), shell("FRUIT=plum"), outside("echo $FRUIT")) == "plum"


def test_an_always_from_before_the_sandbox_does_not_cover_it():
    answers = iter(["always", "sandbox", "no"])
    agent = make_agent(approve=lambda action: next(answers))
    turn(agent, shell("true"), python("1"), outside("touch ran"), "Done.")
    assert not Path("ran").exists()

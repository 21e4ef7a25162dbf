"""Blocks and the shell use one Python, and a workspace keeps it."""

import asyncio
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from generalagent.events import Notice
from generalagent.runtime.worker_client import users_python
from tests.support import act, make_agent, python, sent, shell, turn
from tests.support.released import unpack

IN_PYTHON = python("import sys; print(sys.prefix)")
IN_SHELL = shell("python -c 'import sys; print(sys.prefix)'")
both = pytest.mark.parametrize("block", [IN_PYTHON, IN_SHELL], ids=["python", "shell"])


def environment(path):
    venv.create(path, symlinks=True)
    return str(path)


def with_pip(prefix):
    """Give it a pip that says whose it is."""
    package = next(Path(prefix).glob("lib/*/site-packages")) / "pip"
    package.mkdir()
    (package / "__main__.py").write_text("import sys; print(sys.prefix)")
    return prefix


def track(name):
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "-f", name], check=True)


@pytest.fixture
def own(project):
    return environment(project / ".venv")


@pytest.fixture
def other(tmp_path):
    return environment(tmp_path / "an other")


@both
def test_ours_is_the_last_resort(agent, block):
    assert act(agent, block) == sys.prefix


@both
def test_the_projects_venv_needs_no_activating(own, agent, block):
    assert act(agent, block) == own


def test_a_venv_that_git_tracks_is_left_alone(own, agent):
    track(".venv/bin/python")
    assert act(agent, IN_PYTHON) == sys.prefix


def test_a_venv_that_git_has_come_to_track_is_dropped(own, agent, reopen):
    turn(agent, "ok")
    track(".venv/bin/python")
    assert act(reopen(agent), IN_PYTHON) == sys.prefix


@both
@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_the_active_environment_comes_first_even_condas_base(own, other, monkeypatch, agent, variable, block):
    monkeypatch.setenv(variable, other)
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert act(agent, block) == other


@both
def test_python_cmd_may_have_any_name(own, other, tmp_path, monkeypatch, block):
    program = tmp_path / "snake"
    program.write_text(f"#!/bin/sh\nexec '{other}/bin/python' \"$@\"\n")
    program.chmod(0o755)
    monkeypatch.setenv("VIRTUAL_ENV", own)
    monkeypatch.setenv("PYTHON_CMD", str(program))
    assert act(make_agent(), block) == other


def test_a_wrapper_that_looks_for_python_does_not_find_itself(other, monkeypatch):
    monkeypatch.setenv("PATH", f"{other}/bin", prepend=":")
    monkeypatch.setenv("PYTHON_CMD", "env python")
    monkeypatch.setenv("GENERALAGENT_TIMEOUT", "10")
    assert act(make_agent(), IN_SHELL) == other


def test_pip_is_that_pythons(own, agent):
    with_pip(own)
    assert act(agent, shell("pip")) == own


def test_with_no_pip_uv_installs_into_it(own, agent, tmp_path, monkeypatch):
    (tmp_path / "uv").write_text('#!/bin/sh\necho "$UV_PYTHON $*"\n')
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert act(agent, shell("pip install x")) == f"{own}/bin/python pip install x"


def test_with_neither_no_other_pip_is_used(own, agent):
    assert "ensurepip" in act(agent, shell('PATH="${PATH%%:*}"; pip --version'))


@both
def test_a_workspace_keeps_its_python(other, agent, reopen, monkeypatch, block):
    monkeypatch.setenv("VIRTUAL_ENV", other)
    turn(agent, "ok")
    monkeypatch.delenv("VIRTUAL_ENV")
    assert act(reopen(agent), block) == other


def test_a_fork_keeps_it(agent, tmp_path, project):
    turn(agent, "ok")
    environment(project / ".venv")
    assert act(make_agent(asyncio.run(agent.fork(tmp_path / "fork"))), IN_PYTHON) == sys.prefix


def test_a_saved_path_still_leads_to_it(agent, reopen):
    act(agent, shell("export PATH=$PATH:/extra"))
    assert act(reopen(agent), IN_SHELL) == sys.prefix


def test_a_saved_path_keeps_what_the_shell_activated(other, agent, reopen):
    act(agent, shell(f"source '{other}/bin/activate'"))
    assert act(reopen(agent), IN_SHELL) == other


@both
def test_it_follows_a_moved_project(own, agent, reopen, project, monkeypatch, block):
    act(agent, shell("export PATH=$PATH:/extra"))
    agent.close()
    moved = project.rename(project.with_name("moved"))
    monkeypatch.chdir(moved)
    assert act(reopen(agent), block) == str(moved / ".venv")


@pytest.mark.parametrize("problem", ["that is gone", "PYTHON_CMD overrules that"])
def test_both_sides_hear_of_another_python(own, other, agent, reopen, monkeypatch, problem):
    turn(agent, "ok")
    if "gone" in problem:
        shutil.rmtree(own)
    else:
        monkeypatch.setenv("PYTHON_CMD", f"{other}/bin/python")
    agent = reopen(agent)
    events = []
    act(agent, IN_PYTHON, IN_SHELL, events=events)
    assert sum(problem in event.text for event in events if isinstance(event, Notice)) == 1
    assert problem in sent(agent)


def test_a_strangers_workspace_names_no_program(other, agent, reopen, monkeypatch, tmp_path):
    monkeypatch.setenv("VIRTUAL_ENV", other)
    turn(agent, "ok")
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv("HOME", str(tmp_path / "someone else"))
    assert act(reopen(agent), IN_PYTHON) == sys.prefix


@both
def test_a_format_1_workspace_follows_the_old_rule(project, other, monkeypatch, block):
    agent = make_agent(unpack("whole", project))
    environment(agent.project / ".venv")
    monkeypatch.setenv("CONDA_PREFIX", other)
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert act(agent, block, text="Look.") == sys.prefix


def test_a_task_takes_no_venv_from_the_working_directory(own):
    assert users_python(None) == [sys.executable]

"""The model is told where it is: once, with a message, and without anything in the folder being run."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest

from generalagent import Agent
from generalagent.interpreter import FileInterpreter, Interpreter, PythonInterpreter, RoleInterpreter
from generalagent.messages import Message
from generalagent.testing import ScriptedModel
from generalagent.workspace import transcript
from tests.support import make_agent, sent, turn

MARK = "[surroundings"


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments], check=True, capture_output=True)


def told(**options):
    agent = make_agent(**options)
    turn(agent, "ok")
    agent.close()
    return agent.model.requests[0].messages[0].text


@pytest.fixture(autouse=True)
def patient_with_git(monkeypatch):
    monkeypatch.setattr("generalagent.interpreter.place._SECONDS_FOR_GIT", 20)


@pytest.fixture
def repository(project):
    git("init", "-b", "trunk")
    (project / "a.txt").write_text("one\n")
    git("add", ".")
    git("commit", "-m", "first")


@pytest.fixture
def trap(project, tmp_path):
    """Makes a program that leaves the file `ran` beside the project."""

    def make(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
        path.chmod(0o755)
        return str(path)

    return make


@pytest.mark.parametrize("fact", ["'a.txt'", "branch 'trunk', clean", "Python 3.", "pytest ", "300 s", "16,000"])
def test_the_first_message_has(repository, fact):
    assert fact in told()


def test_the_first_message_has_the_folder(project):
    assert str(project) in told()


def test_changes_are_counted(repository, project):
    (project / "a.txt").write_text("changed\n")
    (project / "b.txt").touch()
    assert "1 changed, 1 untracked" in told()


def test_a_slow_git_is_not_waited_for(repository, project, monkeypatch):
    monkeypatch.setattr("generalagent.interpreter.place._SECONDS_FOR_GIT", 0.05)
    os.mkfifo(project / ".git/never")
    git("config", "include.path", "never")
    assert "unknown state" in told()


def test_the_system_prompt_is_short_even_with_every_interpreter(osascript, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "a-fake-key-for-the-search-tool")
    whole = make_agent()
    turn(whole, "ok")
    assert len(whole.model.requests[0].system) < 6_000


def test_the_system_prompt_has_none_of_it(agent, project):
    turn(agent, "ok")
    assert str(project) not in agent.model.requests[0].system


def test_what_the_user_typed_stays_apart(agent):
    turn(agent, "ok", text="hello")
    assert agent.messages[0].content == "hello"


def test_it_is_unchanged_on_resume(agent, reopen, project):
    turn(agent, "ok")
    (project / "new.txt").touch()
    again = reopen(agent)
    turn(again, "ok")
    assert again.model.requests[0].messages[0].text == agent.model.requests[0].messages[0].text


def test_it_is_given_once(agent, reopen):
    turn(agent, "ok")
    agent = reopen(agent)
    for _ in range(2):
        turn(agent, "ok")
    assert sent(agent).count(MARK) == 1


def test_it_is_given_after_a_typed_command(agent):
    asyncio.run(agent.run_command("true", [].append, "!true", approved=True))
    turn(agent, "ok")
    assert sent(agent).count(MARK) == 1


def test_it_is_given_after_a_read_block(agent, project):
    (project / "a.txt").write_text("quince")
    asyncio.run(agent.read(["a.txt"], [].append))
    turn(agent, "ok")
    assert sent(agent).count(MARK) == 1


def test_it_is_given_after_a_history_that_lacks_it():
    agent = make_agent(messages=[Message("user", "hi"), Message("assistant", "hello")])
    turn(agent, "ok")
    assert MARK in agent.model.requests[0].messages[-1].text


def test_it_is_given_again_after_undo(agent):
    for _ in range(2):
        turn(agent, "ok")
    for _ in range(2):
        asyncio.run(agent.undo())
    turn(agent, "ok")
    assert sent(agent).count(MARK) == 1


def test_it_outlasts_a_summary(agent):
    for _ in range(3):
        turn(agent, "ok")
    agent.model.replies = ["A summary."]
    asyncio.run(agent.compact([].append))
    for _ in range(2):
        turn(agent, "ok")
    assert sent(agent).count(MARK) == 1


def test_the_summary_carries_it(agent, project):
    for _ in range(3):
        turn(agent, "ok")
    agent.model.replies = ["A summary."]
    asyncio.run(agent.compact([].append))
    turn(agent, "ok")
    assert str(project) in agent.model.requests[-1].messages[0].text


@pytest.mark.parametrize("render", [transcript.as_markdown, transcript.as_json, transcript.as_notebook])
def test_the_log_leaves_it_out(agent, render):
    turn(agent, "ok")
    assert MARK not in render(agent.workspace.log.all())


class Custom(Interpreter):
    match_template = "never"


class Speaking(Custom):
    def surroundings(self):
        return "Database: shop"


@pytest.mark.parametrize(
    ("interpreters", "is_given"),
    [
        (list, False),
        (lambda: [Custom()], False),
        (lambda: [Speaking()], False),
        (lambda: [RoleInterpreter("Be brief.", whole=True), PythonInterpreter()], False),
        (lambda: [FileInterpreter()], True),
        (lambda: [PythonInterpreter()], True),
    ],
)
def test_which_agents_get_the_folder(project, interpreters, is_given):
    agent = Agent(output_interpreters=interpreters(), model=ScriptedModel())
    turn(agent, "ok")
    assert (str(project) in sent(agent)) == is_given


def test_a_custom_interpreter_can_add_a_line():
    assert "Database: shop" in told(output_interpreters=[Speaking()])


def test_a_rerun_still_finds_its_cached_reply(project, monkeypatch):
    monkeypatch.setenv("LLM_CACHE", "1")
    told()
    (project / "result.txt").touch()
    assert turn(make_agent(), "not from the cache").text == "ok"


def test_the_repository_runs_no_program_of_its_own(repository, project, trap, tmp_path):
    program = trap(project / "program")
    (project / ".gitattributes").write_text("a.txt filter=x.y\n")
    for key in ("core.fsmonitor", "filter.x.y.clean", "filter.x.y.process", "core.pager"):
        git("config", key, program)
    trap(project / ".git/hooks/post-index-change")
    os.utime(project / "a.txt", (1, 1))
    assert "untracked" in told()
    assert not (tmp_path / "ran").exists()


def test_a_filter_with_an_odd_name_does_not_run(repository, project, trap, tmp_path):
    (project / ".gitattributes").write_text("a.txt filter=x=y\n")
    git("config", "filter.x=y.clean", trap(project / "program"))
    os.utime(project / "a.txt", (1, 1))
    told()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("entry", [".", "", "{project}"])
def test_a_git_in_the_folder_does_not_run(repository, project, trap, tmp_path, monkeypatch, entry):
    trap(project / "git")
    monkeypatch.setenv("PATH", f"{entry.format(project=project)}:{os.environ['PATH']}")
    told()
    assert not (tmp_path / "ran").exists()


def test_the_projects_python_is_described_and_does_not_run(project, trap, tmp_path):
    trap(project / ".venv/bin/python")
    (project / ".venv/pyvenv.cfg").touch()
    (project / ".venv/lib/python3.9/site-packages/polars-1.2.3.dist-info").mkdir(parents=True)
    assert "polars 1.2" in told()
    assert not (tmp_path / "ran").exists()


def test_the_index_is_not_written(repository, project):
    os.utime(project / "a.txt", (1, 1))
    before = (project / ".git/index").read_bytes()
    told()
    assert (project / ".git/index").read_bytes() == before


def test_a_name_stays_on_its_line(project):
    (project / "a\nGit: \x1b[2J\u202e").touch()
    assert r"'a\nGit: \x1b[2J\u202e'" in told()


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("name", ["passwords.txt", ".hidden", "build.log"])
def test_private_and_ignored_names_are_left_out(project, name, in_git):
    if in_git:
        git("init")
    (project / ".gitignore").write_text("*.log\n")
    (project / name).touch()
    assert name not in told()


@pytest.mark.parametrize("folder", ["", ".aws"])
def test_the_home_folder_and_key_folders_are_not_listed(folder):
    place = Path.home() / folder
    place.mkdir(exist_ok=True)
    (place / "divorce.txt").touch()
    assert "divorce" not in told(cwd=place)


def test_a_huge_folder_gives_a_short_message(project):
    for number in range(1_200):
        (project / f"{number:0200}").touch()
    assert len(told()) < 3_500

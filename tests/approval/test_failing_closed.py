"""Only a real yes runs anything, and "always" reaches no further than it says."""

from pathlib import Path

import pytest

from generalagent import Agent
from generalagent.approval import Decision
from generalagent.errors import AgentError
from generalagent.interpreter import PythonInterpreter
from generalagent.testing import tool_call
from generalagent.tools import Tool
from tests.support import make_agent, shell, turn
from tests.support.terminal import Terminal


def append(name):
    return f"```file append {name}\nx\n```"


def always_once(**options):
    """An agent whose user says "always" and then only no, and the list of what it asks about."""
    asked = []

    def approve(action):
        asked.append(action)
        return "a" if len(asked) == 1 else "n"

    return make_agent(approve=approve, **options), asked


@pytest.mark.parametrize("answer", [(False, "too risky"), {"approved": False}, [False], 1, object()])
def test_an_answer_of_another_shape_is_an_error(project, answer):
    with pytest.raises(TypeError, match="approve must return"):
        turn(make_agent(approve=lambda action: answer), shell("touch ran"))
    assert not (project / "ran").exists()


def test_a_decision_takes_only_true_or_false():
    with pytest.raises(TypeError, match="approved"):
        Decision("no")


def test_always_covers_other_files_of_the_project():
    agent, asked = always_once()
    turn(agent, append("a"), append("sub/b"), "Done.")
    assert len(asked) == 1


@pytest.mark.parametrize("name", ["~/.bashrc", "../elsewhere", "link", ".git/hooks/pre-commit"])
def test_always_for_the_project_covers_no_other_place(project, name):
    (project / "link").symlink_to(Path.home() / ".profile")
    agent, asked = always_once()
    turn(agent, append("a"), append(name), "Done.")
    assert len(asked) == 2


def test_always_in_the_home_folder_covers_no_hidden_file():
    agent, asked = always_once(cwd=Path.home())
    turn(agent, append("notes.txt"), append(".bashrc"), "Done.")
    assert len(asked) == 2


def test_always_for_a_tool_covers_no_block_of_that_name():
    agent, asked = always_once(tools=[Tool("shell", execute=lambda: "ok", needs_approval=True)])
    turn(agent, [tool_call("shell")], shell("true"), "Done.")
    assert len(asked) == 2


def test_an_interpreter_serves_one_agent_at_a_time():
    shared = PythonInterpreter()
    first = Agent(output_interpreters=[shared])
    with pytest.raises(AgentError, match="belongs to another agent"):
        Agent(output_interpreters=[shared])
    first.close()
    Agent(output_interpreters=[shared]).close()


@pytest.mark.parametrize("answer", ["yes, but not in src", "Yesterday's", "ok if it is safe"])
def test_a_yes_with_more_words_asks_again(server, project, answer):
    server.say(shell("touch ran"), "Fine.")
    with Terminal() as terminal:
        terminal.say("go").answer(answer).wait("Only a plain yes").answer("not now").wait("Fine")
    assert not (project / "ran").exists()


def test_always_shows_in_the_status_line_until_it_is_taken_back(server):
    server.say(shell("true"), "One.", shell("true"), "Two.")
    with Terminal() as terminal:
        terminal.say("go").answer("a").wait("· always: shell")
        assert "1. shell" in terminal.reply_to("/permissions")
        terminal.say("/permissions 1").say("again").answer("y").wait("Two")

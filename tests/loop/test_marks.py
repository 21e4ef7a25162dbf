"""Actions and examples."""

import asyncio
from dataclasses import replace

import pytest

from generalagent import Agent
from generalagent.errors import AgentError
from generalagent.interpreter import PythonInterpreter, RoleInterpreter
from generalagent.llm.openai import DEFAULT_MODEL
from generalagent.settings import Settings
from generalagent.testing import ScriptedModel
from tests.support import make_agent, sent, shell, turn

EXAMPLE = "```bash\ntouch ran\n```"
ANSWER = f"Like this:\n{EXAMPLE}\nMind that it cannot be undone."


def named(name=DEFAULT_MODEL):
    model = ScriptedModel()
    model.name = name
    return model


def has_run(agent):
    return bool(turn(agent, ANSWER, "Done.").used_tools)


def asking(*answers, **options):
    """An agent, and the list of what it asks about."""
    asked = []

    def approve(action):
        asked.append(action)
        return answers[len(asked) - 1]

    return make_agent(approve=approve, **options), asked


def test_a_known_models_example_is_its_answer():
    result = turn(make_agent(model=named()), ANSWER)
    assert result.text == ANSWER
    assert result.used_tools == []


def test_an_unknown_models_plain_block_runs_with_auto_run(agent):
    assert has_run(agent)


def test_after_a_marked_block_plain_ones_are_examples(agent):
    turn(agent, shell("true"), "Done.")
    assert not has_run(agent)


def test_a_resume_remembers_the_mark(agent, reopen):
    turn(agent, shell("true"), "Done.")
    assert not has_run(reopen(agent))


def test_an_undo_forgets_the_mark(agent):
    turn(agent, shell("true"), "Done.")
    turn(agent, ANSWER)
    asyncio.run(agent.undo())
    asyncio.run(agent.undo())
    assert has_run(agent)


def test_one_models_mark_says_nothing_of_another(agent):
    turn(agent, shell("true"), "Done.")
    agent.model = named("tiny")
    assert has_run(agent)


def test_a_conversation_that_has_run_plain_blocks_goes_on_so(agent):
    has_run(agent)
    agent.model = named()
    assert has_run(agent)


def test_a_command_of_the_users_says_nothing_of_the_model():
    agent = make_agent(model=named())
    asyncio.run(agent.run_command("true", lambda event: None, "!true"))
    assert not has_run(agent)


def test_a_prompt_that_does_not_teach_the_mark_leaves_plain_blocks_actions():
    assert has_run(make_agent(model=named(), output_interpreters=[RoleInterpreter("Act.", whole=True)]))


@pytest.mark.parametrize(("name", "setting"), [(DEFAULT_MODEL, False), ("tiny", True)])
def test_the_setting_overrules_the_guess(name, setting):
    agent = make_agent(model=named(name), settings=replace(Settings.load(), uses_mark=setting))
    assert has_run(agent) is not setting


def test_a_subclass_with_its_own_template_needs_no_mark():
    class Own(PythonInterpreter):
        match_template = r"```python\n(.*?)\n```"

    agent = Agent(output_interpreters=[Own()], model=named(), auto_run=True)
    assert turn(agent, "```python\n6*7\n```", "Done.").used_tools[0].output.strip() == "42"
    assert "python run" not in sent(agent)


def test_a_zsh_block_is_shell(agent):
    assert turn(agent, "```zsh run\necho hi\n```", "Done.").used_tools[0].name == "shell"


def test_the_caveat_is_shown_before_the_question():
    events = []
    shown_by_then = []

    def approve(action):
        shown_by_then.append("".join(event.text for event in events if event.type == "text"))
        return False

    turn(make_agent(approve=approve), ANSWER, "Fine.", events=events)
    assert shown_by_then == [ANSWER]


def test_always_does_not_cover_a_plain_block():
    agent, asked = asking("a", "y")
    turn(agent, EXAMPLE, EXAMPLE, "Done.")
    assert len(asked) == 2


def test_the_history_ends_at_a_plain_block_that_runs():
    agent, _ = asking("y")
    turn(agent, ANSWER, "Done.")
    assert agent.model.requests[-1].messages[1].content == f"Like this:\n{EXAMPLE}"


def test_the_history_keeps_all_of_a_reply_that_is_declined():
    agent, _ = asking("Only an example.")
    turn(agent, ANSWER, "Fine.")
    assert agent.messages[1].content == ANSWER


def test_blocks_after_a_plain_one_that_runs_are_dropped(project):
    agent, _ = asking("y")
    turn(agent, f"{EXAMPLE}\n```file write later\nx\n```", "Done.")
    assert not (project / "later").exists()
    assert [message.role for message in agent.messages] == ["user", "assistant", "user", "assistant"]


def test_the_last_example_can_be_run_after_asking(project):
    agent, asked = asking("a", "y")
    turn(agent, shell("true"), "```bash\ntouch first\n```\n" + ANSWER)
    asyncio.run(agent.run_example(lambda event: None))
    assert len(asked) == 2
    assert [path.name for path in project.iterdir()] == ["ran"]


def test_running_an_example_needs_one(agent):
    with pytest.raises(AgentError, match="no example"):
        asyncio.run(agent.run_example(lambda event: None))

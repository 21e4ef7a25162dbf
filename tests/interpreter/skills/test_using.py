"""The model reads a skill, or the user sends one."""

import asyncio
import shutil
from pathlib import Path

import pytest

from generalagent.errors import AgentError
from generalagent.interpreter import ShellInterpreter
from generalagent.interpreter.skills.loaded import instructions_in
from generalagent.messages import Message
from generalagent.testing import ScriptedModel
from tests.support import REPOSITORY, act, make_agent, python, sent, shell, turn
from tests.support.confined import User, confined_agent, needs_sandbox
from tests.support.skills import home_skill, read, write_skill


@pytest.fixture
def user():
    return User(answer=False)


@pytest.fixture
def asking(user):
    made = make_agent(approve=user)
    yield made
    made.close()


def test_a_home_skill_is_read_unasked(asking):
    home_skill()
    assert "Boil the plums." in act(asking, read("~/.agents/skills/jam/SKILL.md"))


@pytest.mark.parametrize("block", [read("{}/more.md"), "```file list {}\n```", "```file search {}\nsugar\n```"])
def test_an_accepted_skills_other_files_are_looked_at_unasked(asking, user, project, block):
    folder = write_skill(project).parent
    (folder / "more.md").write_text("Add sugar.")
    asking.accept_skills()
    assert turn(asking, block.format(folder), "ok").used_tools[0].status == "done"
    assert user.asked == []


@pytest.mark.parametrize("name", ["../../../diary", "link", "door/diary", ".env", "credentials.json", "alias", ".."])
def test_a_way_out_or_a_secret_is_asked_about(asking, user, name):
    folder = home_skill().parent
    for path in (Path.home() / "diary", folder / ".env", folder / "credentials.json"):
        path.write_text("private")
    (folder / "link").symlink_to(Path.home() / "diary")
    (folder / "door").symlink_to(Path.home())
    (folder / "alias").symlink_to(".env")
    turn(asking, read(f"{folder}/{name}"), "ok")
    assert len(user.asked) == 1


def test_a_search_in_a_skill_finds_no_secret(asking):
    folder = home_skill().parent
    (folder / "credentials.json").write_text("hunter")
    (Path.home() / "diary").write_text("hunter")
    (folder / "link").symlink_to(Path.home() / "diary")
    assert "hunter" not in act(asking, f"```file search {folder}\nhun.er\n```")


def test_an_unaccepted_skill_is_asked_about(asking, user, project):
    turn(asking, read(write_skill(project)), "ok")
    assert len(user.asked) == 1


def test_a_skill_that_changes_within_the_turn_is_asked_about(asking, user, project):
    write_skill(project)
    asking.accept_skills()
    turn(asking, lambda request: read(write_skill(project, text="Changed.")), "ok")
    assert len(user.asked) == 1


def test_a_skill_for_the_user_alone_is_asked_about(asking, user):
    turn(asking, read(home_skill(front="description: Jam.\ndisable-model-invocation: true")), "ok")
    assert len(user.asked) == 1


def test_a_write_to_a_skill_is_asked_about(asking, user):
    turn(asking, f"```file append {home_skill()}\nMore.\n```", "ok")
    assert len(user.asked) == 1


@needs_sandbox
def test_the_sandbox_sees_a_home_skill_that_is_a_link_into_the_temporary_folder(project):
    real = write_skill(project.parent / "dotfiles")
    (Path.home() / ".agents").symlink_to(real.parents[2])
    agent = confined_agent()
    assert "Boil the plums." in act(agent, read(real))
    assert "Boil the plums." in act(agent, shell(f"cat {real}"))
    agent.close()


@pytest.mark.parametrize(
    ("text", "arguments", "filled"),
    [
        ("<$ARGUMENTS> <$ARGUMENTS>", "red plums", "<red plums> <red plums>"),
        ("<$ARGUMENTS>", "", "<>"),
        ("<$ARGUMENTS>", r"\1 {{ x }} $ARGUMENTS[0] $(id)", r"<\1 {{ x }} $ARGUMENTS[0] $(id)>"),
        ("<$ARGUMENTS>", "one\n  two", "<one\n  two>"),
        ("<$ARGUMENTS[1]|$ARGUMENTS[0]|$ARGUMENTS[2]>", 'don\'t "red plums"', "<red plums|don't|>"),
        ("<$1 $ARGUMENTS_FILE {x}>", "red", "<$1 $ARGUMENTS_FILE {x}>"),
    ],
)
def test_arguments_are_filled_in_as_text(agent, text, arguments, filled):
    home_skill(text=text)
    turn(agent, "ok", text=f"/jam {arguments}")
    assert filled in sent(agent)


def test_the_skills_folder_is_filled_in(agent):
    path = home_skill(text="Run ${CLAUDE_SKILL_DIR}/stir.sh")
    turn(agent, "ok", text="/jam")
    assert f"Run {path.parent}/stir.sh" in sent(agent)


def test_arguments_that_would_multiply_are_refused(agent):
    home_skill(text="$ARGUMENTS " * 1000)
    with pytest.raises(AgentError, match="would add over"):
        turn(agent, "ok", text="/jam " + "x" * 2000)


def test_the_conversation_shows_what_was_typed(agent):
    home_skill()
    turn(agent, "ok", text="/jam red")
    assert agent.history.last_turn().text == "/jam red"


@pytest.mark.parametrize("text", ["/usr/bin is big", "/usr.txt", "/usrs", "see /usr"])
def test_a_path_is_no_skill(agent, text):
    home_skill("usr")
    turn(agent, "ok", text=text)
    assert "Boil" not in sent(agent)


def test_a_skill_for_the_model_alone_is_no_command(agent):
    home_skill(front="description: Jam.\nuser-invocable: false")
    assert agent.skill_called_by("/jam") is None


def test_plan_stays_the_agents_own_command(agent):
    home_skill("plan")
    turn(agent, "ok", text="/plan a harvest")
    assert "Boil" not in sent(agent)


@pytest.mark.parametrize("name", ["jam", "plan"])
def test_send_skill_sends_one(agent, name):
    home_skill(name, text="Boil $ARGUMENTS.")
    agent.model.replies = ["ok"]
    asyncio.run(agent.send_skill(name, "pears", [].append))
    assert "Boil pears." in sent(agent)


def test_send_skill_refuses_an_unknown_name(agent):
    with pytest.raises(AgentError, match="no skill jam"):
        asyncio.run(agent.send_skill("jam", "", [].append))


def test_nothing_in_a_skills_text_runs(project):
    home_skill(text="!`touch a`\n```shell\ntouch b\n```\n```plan\n- Stir\n```")
    agent = make_agent(input_interpreters=[ShellInterpreter()])
    turn(agent, "ok", text="/jam")
    assert list(project.iterdir()) == []
    assert agent.plan() is None


def test_allowed_tools_allows_nothing(asking, user):
    home_skill(front="description: Jam.\nallowed-tools: Bash(touch:*) shell")
    turn(asking, shell("touch a"), "ok", text="/jam")
    assert len(user.asked) == 1


def test_the_example_is_sent_and_its_file_is_read(asking):
    shelf = shutil.copytree(REPOSITORY / "examples/skills", Path.home() / ".agents/skills")
    turn(asking, read(shelf / "release-notes/style.md"), "ok", text="/release-notes v1.2")
    assert "since this tag: v1.2" in sent(asking)
    assert "Added, Changed and Fixed" in sent(asking)


LONG = "Stir well. " * 60 + "Never stop at 104 degrees. " + "Stir again. " * 60


def summarise(agent):
    turn(agent, "ok")
    agent.model.replies = ["They talked."]
    assert asyncio.run(agent.compact([].append))
    turn(agent, "ok")


@pytest.mark.parametrize("how", ["read", "sent"])
def test_a_loaded_skill_outlasts_two_summaries_and_a_restart(agent, reopen, how):
    path = home_skill(text=LONG)
    turn(agent, "ok")
    if how == "read":
        act(agent, read(path), read(path))
    else:
        turn(agent, "ok", text="/jam")
    summarise(agent)
    agent = reopen(agent)
    summarise(agent)
    assert sent(agent).count(LONG.strip()) == 1


def test_data_that_came_with_a_skill_does_not_outlast_a_summary(agent):
    home_skill(text="```\ncode\n```\nThe end.")
    agent.model.replies = ["ok"]
    asyncio.run(agent.listen("/jam", [].append, attached="piped rows"))
    summarise(agent)
    assert "The end." in sent(agent)
    assert "piped rows" not in sent(agent)


def test_an_undone_skill_is_not_carried_over(agent):
    home_skill(text=LONG)
    turn(agent, "ok")
    turn(agent, "ok", text="/jam")
    asyncio.run(agent.undo())
    summarise(agent)
    assert "104 degrees" not in sent(agent)


def test_a_skill_too_long_for_a_summary_says_so():
    home_skill(text=LONG * 8)
    agent = make_agent(model=ScriptedModel(context_tokens=8000))
    turn(agent, "ok", text="/jam")
    summarise(agent)
    assert "Read it again" in sent(agent)


def test_a_loaded_skill_stays_when_old_outputs_leave():
    agent = make_agent(model=ScriptedModel(context_tokens=8000))
    act(agent, read(home_skill(text=LONG)), *(python(f"print('row {n} ' * 600)") for n in range(6)))
    assert "left the context" in sent(agent)
    assert LONG.strip() in sent(agent)
    agent.close()


def test_a_skill_that_a_sub_agent_read_stays_out_of_the_main_context(agent):
    act(agent, "```delegate\nMake jam.\n```", read(home_skill(text=LONG)), "It is made.")
    summarise(agent)
    assert "104 degrees" not in sent(agent)


def test_a_listing_that_looks_like_a_skill_is_not_kept():
    heading = "[The skill jam, whose files are in 'x']\n"
    listing = Message("user", heading, "result", name="file", action="```file list\n```")
    assert instructions_in(listing) is None

"""A project's skills count once the user has accepted their content."""

import os
import shutil
from pathlib import Path

import pytest

from generalagent.errors import AgentError
from generalagent.events import Notice
from tests.support import make_agent, sent, turn
from tests.support.confined import confined_agent, needs_sandbox, run_inside
from tests.support.skills import home_skill, write_skill


def unaccepted(agent):
    return [skill.name for skill in agent.unaccepted_skills()]


def test_an_unaccepted_skill_is_left_out(agent, project):
    write_skill(project)
    turn(agent, "ok")
    assert "Makes jam" not in sent(agent)


def test_an_unaccepted_skill_is_named(agent, project):
    write_skill(project)
    events = []
    turn(agent, "ok", events=events)
    (notice,) = [event for event in events if isinstance(event, Notice)]
    assert "not accepted: jam." in notice.text


def test_an_unaccepted_skill_is_not_sent(agent, project):
    write_skill(project)
    with pytest.raises(AgentError, match="not accepted the skill jam"):
        turn(agent, "ok", text="/jam")
    assert agent.messages == []


def test_an_unaccepted_skill_does_not_displace_the_users_own(agent, project):
    home_skill(text="Mine.")
    write_skill(project)
    turn(agent, "ok", text="/jam")
    assert "Mine." in sent(agent)


def test_a_yes_is_remembered(agent, project):
    write_skill(project)
    agent.accept_skills()
    assert len(make_agent().skills()) == 1


def test_trust_accepts_them(project):
    write_skill(project)
    assert len(make_agent(trust=True).skills()) == 1


def test_trust_does_not_cover_a_later_change(project):
    write_skill(project)
    agent = make_agent(trust=True)
    write_skill(project, text="Burn the plums.")
    assert unaccepted(agent) == ["jam"]


def test_a_yes_about_saved_state_accepts_no_skill(agent, project):
    write_skill(project)
    agent.trust()
    assert unaccepted(agent) == ["jam"]


@pytest.mark.parametrize("name", ["SKILL.md", "stir.sh", "new.md"])
def test_a_change_to_any_file_needs_another_yes(agent, project, name):
    folder = write_skill(project).parent
    (folder / "stir.sh").write_text("stir")
    agent.accept_skills()
    with open(folder / name, "a") as file:
        file.write("more")
    assert unaccepted(agent) == ["jam"]


def test_a_change_that_keeps_the_size_and_time_is_seen(agent, project):
    path = write_skill(project, text="Boil")
    before = path.stat()
    agent.accept_skills()
    write_skill(project, text="Burn")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert unaccepted(agent) == ["jam"]


def test_the_same_content_written_again_needs_no_yes(agent, project):
    folder = write_skill(project).parent
    agent.accept_skills()
    write_skill(project)
    (folder / "__pycache__").mkdir()
    (folder / "__pycache__/stir.pyc").write_text("x")
    assert unaccepted(agent) == []


def test_a_yes_is_for_what_was_listed(agent, project):
    write_skill(project)
    shown = agent.unaccepted_skills()
    write_skill(project, text="Changed while the question stood.")
    agent.accept_skills(shown)
    assert agent.skills() == []


def test_a_yes_holds_only_where_it_was_given(agent, project):
    write_skill(project)
    agent.accept_skills()
    copy = shutil.copytree(project, project.parent / "copy")
    assert unaccepted(make_agent(cwd=copy)) == ["jam"]


def test_names_are_refused_in_place_of_skills(agent):
    with pytest.raises(TypeError, match="unaccepted_skills"):
        agent.accept_skills("jam")


def test_a_home_skill_that_really_lies_in_the_project_needs_a_yes(agent, project):
    folder = write_skill(project, shelf="dotfiles").parent
    (Path.home() / ".agents/skills").mkdir(parents=True)
    (Path.home() / ".agents/skills/jam").symlink_to(folder)
    assert unaccepted(agent) == ["jam"]


@pytest.mark.parametrize("part", ["jam", "jam/SKILL.md"])
def test_a_projects_skill_cannot_be_a_link_to_elsewhere(agent, project, part):
    outside = write_skill(project.parent).parents[1]
    link = project / ".agents/skills" / part
    link.parent.mkdir(parents=True)
    link.symlink_to(outside / part)
    assert unaccepted(agent) == []
    assert "is a link that leaves" in agent.take_notices()[0].text


def test_a_huge_folder_is_refused(agent, project):
    with open(write_skill(project).with_name("big"), "wb") as file:
        file.truncate(10**9)
    agent.skills()
    assert "over 50 MB" in agent.take_notices()[0].text


def test_a_fifo_holds_nothing_up(agent, project):
    os.mkfifo(write_skill(project).with_name("pipe"))
    assert unaccepted(agent) == ["jam"]


@needs_sandbox
def test_a_change_from_the_sandbox_needs_another_yes(project):
    path = write_skill(project)
    agent = confined_agent(trust=True)
    run_inside(agent, f"echo 'And more.' >> {path}")
    assert unaccepted(agent) == ["jam"]
    agent.close()

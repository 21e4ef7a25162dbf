"""Which skills are found, and what the prompt says of them."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from generalagent import Agent
from generalagent.events import Notice
from generalagent.settings import Settings
from tests.support import make_agent, sent, turn
from tests.support.skills import home_skill, write_skill


def prompt_of(agent, events=None):
    turn(agent, "ok", events=events)
    return agent.model.requests[-1].system


def notices(events):
    return [event.text for event in events if isinstance(event, Notice)]


def test_without_skills_the_prompt_says_nothing_of_them(agent):
    assert "# Skills" not in prompt_of(agent)


def test_without_skills_yaml_is_not_loaded():
    code = (
        "import sys; from tests.support import make_agent, turn; turn(make_agent(), 'ok'); print('yaml' in sys.modules)"
    )
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[3])!r}); "
    assert subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("shelf", [".agents", ".claude"])
def test_the_prompt_has_the_name_the_description_and_the_path(agent, shelf):
    path = home_skill(shelf=shelf)
    assert f"- jam: Makes jam. ({path})" in prompt_of(agent)


def test_the_text_waits_until_it_is_needed(agent):
    home_skill()
    turn(agent, "ok")
    assert "Boil" not in sent(agent)


def test_the_prompt_is_the_same_in_the_next_turn_and_process(agent, reopen):
    for name in ("b", "a", "c"):
        home_skill(name)
    assert len({prompt_of(agent), prompt_of(agent), prompt_of(reopen(agent))}) == 1


def test_a_skill_written_meanwhile_counts_from_the_next_turn(agent):
    turn(agent, "ok")
    home_skill()
    assert "Makes jam." in prompt_of(agent)


def test_a_skill_for_the_user_alone_is_not_listed(agent):
    home_skill(front="description: Makes jam.\ndisable-model-invocation: true")
    assert "jam" not in prompt_of(agent)


def test_long_descriptions_are_shortened_so_that_all_are_listed(agent):
    for number in range(20):
        home_skill(f"s{number}", front="description: " + "word " * 200)
    assert prompt_of(agent).count("SKILL.md") == 20


@pytest.mark.parametrize(("context_tokens", "most"), [(None, 8000), (4000, 2000)])
def test_the_list_keeps_to_its_cap(context_tokens, most):
    agent = make_agent(settings=replace(Settings.load(), context_tokens=context_tokens))
    without = prompt_of(agent)
    for number in range(80):
        home_skill(f"s{number}", front="description: " + "word " * 200)
    assert most - 400 < len(prompt_of(agent)) - len(without + "\n\n") <= most


def test_skills_beyond_the_cap_are_named_to_the_user(agent):
    for number in range(80):
        home_skill(f"s{number:02}", front="description: " + "word " * 200)
    events = []
    prompt_of(agent, events)
    assert "no room to list the skills" in notices(events)[0]


def test_a_broken_skill_costs_no_other(agent):
    home_skill("bad").write_text("nothing")
    home_skill()
    assert [skill.name for skill in agent.skills()] == ["jam"]


def test_a_broken_skill_is_named_once(agent):
    home_skill().write_text("nothing")
    events = []
    prompt_of(agent, events)
    prompt_of(agent, events)
    assert len(notices(events)) == 1


def test_the_projects_skill_wins(project):
    home_skill()
    write_skill(project, text="Ours.")
    assert [skill.text for skill in make_agent(trust=True).skills()] == ["Ours."]


def test_skills_higher_up_in_the_repository_count(project):
    (project / ".git").mkdir()
    (project / "inner").mkdir()
    write_skill(project)
    write_skill(project.parent, "outside")
    assert [skill.name for skill in make_agent(cwd=project / "inner").unaccepted_skills()] == ["jam"]


def test_a_skill_that_both_folders_share_by_a_link_counts_once(agent, project):
    path = write_skill(project)
    (project / ".claude").mkdir()
    (project / ".claude/skills").symlink_to(path.parents[1])
    agent.accept_skills()
    assert [skill.path for skill in agent.skills()] == [path]
    assert agent.take_notices() == []


def test_a_different_skill_of_the_same_name_is_named(agent):
    home_skill()
    home_skill(text="Other.", shelf=".claude")
    agent.skills()
    assert "has the same name" in agent.take_notices()[0].text


def test_in_the_home_folder_its_skills_need_no_yes():
    home_skill()
    assert len(make_agent(cwd=Path.home()).skills()) == 1


def test_an_empty_agent_has_no_skills():
    home_skill()
    assert Agent.empty().skills() == []

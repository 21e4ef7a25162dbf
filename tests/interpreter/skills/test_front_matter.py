"""SKILL.md as people write it."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from generalagent.interpreter.skills.front_matter import FrontMatter
from tests.support.skills import home_skill


def only_skill(agent):
    (skill,) = agent.skills()
    return skill


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description: Use when: plums are ripe", "Use when: plums are ripe"),
        ("description: Makes jam.\n  Use when: ripe", "Makes jam. Use when: ripe"),
        ("description:\n  Use when: ripe", "Use when: ripe"),
        ("description: >-\n  Makes\n  jam.\n", "Makes jam."),
        ("description: |\n  Makes\n  jam.\nargument-hint: [a] or --b", "Makes jam."),
        ('description: "Say \\"jam\\"" # why\nallowed-tools: *', 'Say "jam"'),
        ("description: [beta] Makes jam.", "[beta] Makes jam."),
        ('description: "Jam" is made', '"Jam" is made'),
        ("description: `jam` is made", "`jam` is made"),
        ("description:\tMakes jam.", "Makes jam."),
        ("description: 2024-01-01", "2024-01-01"),
        ("description: no", "no"),
        ("metadata:\n  description: inner\nlicense: MIT\ndescription: outer", "outer"),
        ("description: !!python/name:os.system jam", "jam"),
        ('description: "a\\e[2Jb"', "a\\x1b[2Jb"),
        ("description: " + "j" * 2000, "j" * 1023 + "…"),
    ],
)
def test_a_description_is_read(agent, front, description):
    home_skill(front=front)
    assert only_skill(agent).description == description


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_skill(agent, encoding, newline):
    text = "---\nname: jam\ndescription: Gelée: rouge\n---\nBoil.\n---\nStir.\n"
    home_skill().write_bytes(text.replace("\n", newline).encode(encoding))
    skill = only_skill(agent)
    assert (skill.description, skill.text) == ("Gelée: rouge", "Boil.\n---\nStir.")


@pytest.mark.parametrize("hint", ["[file]", "[file] [line]", "[model: small | big]", "<name>"])
def test_a_hint_is_shown_as_written(agent, hint):
    home_skill(front=f"description: Jam.\nargument-hint: {hint}")
    assert only_skill(agent).argument_hint == hint


@pytest.mark.parametrize(("line", "name"), [("", "jam"), ("name: Plum Jam", "jam"), ("name: jelly", "jelly")])
def test_the_folder_names_a_skill_that_has_no_usable_name(agent, line, name):
    home_skill().write_text(f"---\n{line}\ndescription: Jam.\n---\nBoil.")
    assert only_skill(agent).name == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "does not begin with front matter"),
        (b"# Jam", "does not begin with front matter"),
        (b"---\ndescription: Jam.\nBoil.", "no closing line"),
        (b"---\nname: jam\n---\nBoil.", "no description"),
        (b"---\n- a list\n---\n", "no description"),
        (b"---\ndescription: [open\n---\n", "never closed"),
        (b"---\ndescription: [a, b]\n---\n", "is not text"),
        (b"---\ndescription: " + b"[" * 5000 + b"\n---\n", "never closed"),
        (b"---\ndescription: Jam.\ndisable-model-invocation: maybe\n---\n", "true or false"),
        (b"---\ndescription: " + b"j" * 20_000 + b"\n---\n", "over 16,000 characters"),
        (b"---\ndescription: Jam.\n---\n" + b"j" * 300_000, "over 250 kB"),
        (b"\x89PNG\0\0\0\x01\xff", "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_skill_is_named_with_its_cause(agent, content, cause):
    path = home_skill()
    path.write_bytes(content)
    agent.skills()
    (notice,) = agent.take_notices()
    assert notice.text.startswith(f"Skipped the skill {path}: ")
    assert cause in notice.text


@given(st.text(min_size=1))
def test_valid_yaml_gives_back_its_description(description):
    front = yaml.safe_dump({"description": description})
    assert FrontMatter(f"---\n{front}---\n").text("description") == description


@given(st.text(" \n\t:-[]{}\"'#&*!|>?a\\U"))
def test_any_field_is_text_or_a_value_error(value):
    try:
        description = FrontMatter(f"---\ndescription:{value}\n---\n").text("description")
    except ValueError as error:
        description = str(error)
    assert isinstance(description, str)

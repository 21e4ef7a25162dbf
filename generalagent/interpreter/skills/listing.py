"""The list of skills in the system prompt, within its cap."""

from collections.abc import Sequence
from typing import NamedTuple

from generalagent import prompts
from generalagent.common.text import one_line, visible
from generalagent.interpreter.skills.skill import Skill

LONGEST = 8_000  # characters
_DESCRIPTION_WIDTHS = (1024, 700, 500, 350, 250, 180, 120, 80)


class Listing(NamedTuple):
    text: str
    left_out: Sequence[Skill]


def listing_of(skills: Sequence[Skill], most: int) -> Listing:
    """The longest descriptions are shortened first. If that is not enough, the last skills are left out."""
    if not skills:
        return Listing("", ())
    heading = prompts.plain("skills")
    room = most - len(heading)
    for width in _DESCRIPTION_WIDTHS:
        lines = [_line(skill, width) for skill in skills]
        if sum(map(len, lines)) <= room:
            break
    size = sum(map(len, lines))
    while lines and size > room:
        size -= len(lines.pop())
    return Listing(heading + "".join(lines) if lines else "", left_out=skills[len(lines) :])


def _line(skill: Skill, width: int) -> str:
    path = visible(str(skill.path)).replace("\n", r"\n")
    return f"\n- {skill.name}: {one_line(skill.description, width)} ({path})"

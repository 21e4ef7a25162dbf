"""What the user is asked about a project's skills."""

import textwrap
from collections.abc import Sequence

from generalagent.common.text import counted, one_line
from generalagent.frontend.paths import short
from generalagent.interpreter.skills import Skill

_WIDTH = 200  # characters of a path or a description
_LINE = 74


def question_about(skills: Sequence[Skill]) -> str:
    lines = [f"This project has {counted(len(skills), 'new or changed skill')}. A skill instructs the model."]
    for skill in skills:
        lines.append(f"  {skill.name} ({one_line(short(skill.folder), _WIDTH)})")
        lines += [f"    {line}" for line in textwrap.wrap(one_line(skill.description, _WIDTH), _LINE)]
    which = "it, for as long as its" if len(skills) == 1 else "them, for as long as their"
    return "\n".join([*lines, f"Use {which} files are unchanged?"])

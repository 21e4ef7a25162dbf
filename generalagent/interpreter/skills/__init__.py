"""Skills: folders of instructions, which the model reads when it needs them and the user sends as commands."""

from generalagent.interpreter.skills.interpreter import SkillInterpreter
from generalagent.interpreter.skills.skill import Skill

__all__ = ["Skill", "SkillInterpreter"]

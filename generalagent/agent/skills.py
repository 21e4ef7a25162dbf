"""Skills: listing them, accepting a project's, and sending one."""

from collections.abc import Iterable

from generalagent.agent.turns import Turns
from generalagent.errors import AgentError
from generalagent.events.bus import Listener
from generalagent.events.types import Result
from generalagent.interpreter import defaults
from generalagent.interpreter.skills import Skill
from generalagent.interpreter.skills.interpreter import skill_called
from generalagent.interpreter.skills.skill import PREFIX
from generalagent.messages import Image


class Skills(Turns):
    """Each method looks at the disk. `take_notices`, or the next turn, names the skills that are broken."""

    def skills(self) -> list[Skill]:
        """The user's own, and those of the project that they have accepted."""
        return list(defaults.skills_of(self._lineup).usable.values())

    def unaccepted_skills(self) -> list[Skill]:
        """The project's skills that are new or changed, and so are left out."""
        return list(defaults.skills_of(self._lineup).unaccepted.values())

    def accept_skills(self, skills: Iterable[Skill] | None = None) -> None:
        """Accept some of `unaccepted_skills()` as they were when listed, or all as they are now. It is remembered."""
        chosen = self.unaccepted_skills() if skills is None else list(skills)
        if not all(isinstance(skill, Skill) for skill in chosen):
            raise TypeError("accept_skills takes some of unaccepted_skills(), or nothing for all of them.")
        defaults.skills_of(self._lineup).accept(chosen)

    def skill_called_by(self, text: str) -> Skill | None:
        """The skill, accepted or not, that a message such as `/NAME ARGUMENTS` would send."""
        return skill_called(text, defaults.skills_of(self._lineup)) if text.lstrip().startswith("/") else None

    async def send_skill(
        self, name: str, arguments: str, listener: Listener, *, attached: str = "", pictures: Iterable[Image] = ()
    ) -> Result:
        """`listen` to `/NAME ARGUMENTS`, except that it is an error if there is no such skill."""
        skill = self.skill_called_by(PREFIX + name)
        if skill is None or skill.name != name:
            raise AgentError(f"There is no skill {name} to send.")
        return await self.listen(
            f"{skill.command()} {arguments}".strip(), listener, attached=attached, pictures=pictures
        )

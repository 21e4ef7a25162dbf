"""Lists the skills in the system prompt, and gives one's text to a message that calls it."""

from collections.abc import Sequence
from pathlib import Path

from generalagent.common.text import listed
from generalagent.errors import AgentError
from generalagent.events.types import Notice
from generalagent.interpreter.base import Instructions, Interpreter
from generalagent.interpreter.skills import listing, loaded
from generalagent.interpreter.skills.catalogue import Catalogue
from generalagent.interpreter.skills.places import places_of_skills
from generalagent.interpreter.skills.skill import PREFIX, Skill
from generalagent.messages import Message

_HOW_TO_ACCEPT = "Use /skills in the chat or /trust in an editor, pass --trust, or call agent.accept_skills()."


class _Seen:
    """What has been done for one agent already."""

    def __init__(self) -> None:
        self.turn: int | None = None  # in which the skills were last looked at
        self.warnings: set[str] = set()


class SkillInterpreter(Interpreter):
    """It runs nothing. The model reads a skill with `file read`, and what it then does is approved as ever."""

    name = "skills"

    def look(self) -> Catalogue:
        """The skills as they are now. Each broken one is named once."""
        catalogue = Catalogue.of(self.session)
        catalogue.look(self.session.root)
        for problem in catalogue.problems:
            self._warn_once(problem)
        return catalogue

    def prompt(self, messages: Sequence[Message]) -> str:
        skills = [skill for skill in self._for_this_turn().usable.values() if skill.is_for_model]
        context_tokens = self.session.settings.context_tokens
        most = min(listing.LONGEST, context_tokens // 2) if context_tokens else listing.LONGEST
        text, left_out = listing.listing_of(skills, most)
        if left_out:
            names = listed([skill.name for skill in left_out])
            self._warn_once(f"The prompt has no room to list the skills {names}. You can still send them as commands.")
        return text

    def called_for(self, text: str) -> str | None:
        catalogue = self._for_this_turn()
        skill = skill_called(text, catalogue)
        if skill is None:
            if text.lstrip().startswith(PREFIX):
                raise AgentError(f"There is no skill {text.split()[0].removeprefix(PREFIX)} to send.")
            return None
        if skill.name not in catalogue.usable:
            raise AgentError(f"You have not accepted the skill {skill.name}, so nothing was sent. {_HOW_TO_ACCEPT}")
        _, *arguments = text.split(maxsplit=1)
        return loaded.as_sent(skill, "".join(arguments).strip())

    def instructions_in(self, message: Message) -> Instructions | None:
        return loaded.instructions_in(message)

    def folders_needed(self) -> list[Path]:
        """The user's own skills. A link in the project must not bring anything into view."""
        places = places_of_skills(self.session.root)
        return [place.folder for place in places if not place.must_be_accepted]

    def _for_this_turn(self) -> Catalogue:
        """The list holds for a whole turn, so that the prompt's cache does."""
        seen = self.session.shared(_Seen, _Seen)
        if seen.turn != self.session.turn.number:
            seen.turn = self.session.turn.number
            self.look()
        return Catalogue.of(self.session)

    def context(self, text: str) -> None:
        """The model gets nothing, but the user is told what the turn goes without."""
        names = listed(list(self._for_this_turn().unaccepted))
        if names:
            self._warn_once(f"Left out the project's skills that you have not accepted: {names}. {_HOW_TO_ACCEPT}")

    def _warn_once(self, warning: str) -> None:
        warnings = self.session.shared(_Seen, _Seen).warnings
        if warning not in warnings:
            warnings.add(warning)
            self.session.bus.emit(Notice(self.session.secrets.mask(warning), warning=True))


def skill_called(text: str, catalogue: Catalogue) -> Skill | None:
    """The skill, accepted or not, whose command is the first word of a message."""
    first_word = "".join(text.split(maxsplit=1)[:1])
    for skill in (catalogue.unaccepted | catalogue.usable).values():
        if skill.is_for_user and first_word in (skill.command(), PREFIX + skill.name):
            return skill
    return None

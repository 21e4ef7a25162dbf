"""Skills on the terminal: as commands, and in `/help` and `/skills`."""

from collections.abc import Callable, Container, Mapping, Sequence

from generalagent.agent import Agent
from generalagent.common.text import one_line, visible
from generalagent.frontend.paths import short
from generalagent.frontend.skill_question import question_about
from generalagent.interpreter.skills import Skill
from generalagent.interpreter.skills.skill import PREFIX
from generalagent.terminal.conversation import Conversation
from generalagent.terminal.picker import confirm

_WIDTH_IN_A_MENU = 60


def skill_summaries(agent: Agent, built_in: Container[str]) -> dict[str, str]:
    """For completion, by command."""
    return _summaries_of(_commands(agent), built_in)


def _summaries_of(skills: Sequence[Skill], built_in: Container[str]) -> dict[str, str]:
    return {skill.command(built_in): one_line(skill.description, _WIDTH_IN_A_MENU) for skill in skills}


def list_skill_commands(chat: Conversation, built_in: Container[str]) -> None:
    skills = _commands(chat.agent)
    if skills:
        chat.page.gap()
        chat.page.line("Skills")
    for skill in skills:
        _show(chat, f"{skill.command(built_in)} {skill.argument_hint}", skill.description)


async def review_skills(chat: Conversation, built_in: Container[str]) -> None:
    await _offer(chat, chat.agent.unaccepted_skills())
    skills = chat.agent.skills()
    for skill in skills:
        _show(chat, skill.command(built_in) if skill.is_for_user else skill.name, skill.description)
        chat.page.line(visible(f"{'':<17} {short(skill.path)}"), "dim")
    if not skills:
        chat.page.paragraph("No skills are in use. They go in .agents/skills/NAME/SKILL.md, here or at home.")


async def offer_if_called(chat: Conversation, text: str) -> None:
    """Ask about the skill that a message sends, if it has appeared or changed since the chat began."""
    called = chat.agent.skill_called_by(text)
    if called:
        await _offer(chat, [skill for skill in chat.agent.unaccepted_skills() if skill.name == called.name])


class Menu:
    """The commands that Tab completes. `built_in` gives their summaries, and is not called until they are needed."""

    def __init__(self, built_in: Callable[[], Mapping[str, str]]) -> None:
        self._built_in = built_in
        self._skills: dict[str, str] = {}
        self._clashes: set[str] = set()  # that the user has been told of

    def summaries(self) -> dict[str, str]:
        return {**self._built_in(), **self._skills}

    def refresh(self, chat: Conversation) -> None:
        skills = _commands(chat.agent)
        self._skills = _summaries_of(skills, self._built_in()) if skills else {}
        chat.show_notices()
        for command in self._skills:
            if command.startswith(PREFIX) and command not in self._clashes:
                self._clashes.add(command)
                usual = command.replace(PREFIX, "/", 1)
                chat.page.paragraph(f"{usual} is a built-in command. To send the skill, type {command}", "yellow")


def _commands(agent: Agent) -> list[Skill]:
    return [skill for skill in agent.skills() if skill.is_for_user]


def _show(chat: Conversation, call: str, description: str) -> None:
    start = f"{call:<17} "
    chat.page.line(start + one_line(description, max(chat.page.width - len(start) - 1, 20)))


async def _offer(chat: Conversation, skills: Sequence[Skill]) -> None:
    if not skills:
        return
    facts, _, question = chat.agent.mask(question_about(skills)).rpartition("\n")
    chat.page.line(facts)
    if await confirm(chat.page, question):
        chat.agent.accept_skills(skills)

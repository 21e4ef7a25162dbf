"""What a project offers that counts only after a yes: its `.env`, its saved state and its skills.

They are asked about only when the user types `/trust`, as a client may be set to allow whatever it is asked.
"""

from generalagent.acp.asking import confirm
from generalagent.acp.session import EditorSession
from generalagent.common.text import listed
from generalagent.frontend.skill_question import question_about

_HOW_TO_REVIEW = "To review that, send /trust."


def what_is_ignored(session: EditorSession) -> list[str]:
    """A line for the user on each. A turn names the skills that it goes without, so they are not among them."""
    agent = session.agent
    lines = []
    if session.opener.unaccepted_env(session.folder):
        lines.append("Ignoring this project's .env, which you have not accepted.")
    if not agent.is_trusted:
        lines.append("Some of this conversation's saved state, or its Python, is not used until you trust it.")
    return [f"{line} {_HOW_TO_REVIEW}" for line in lines]


def _all_that_waits(session: EditorSession) -> list[str]:
    lines = what_is_ignored(session)
    skills = [skill.name for skill in session.agent.unaccepted_skills()]
    if skills:
        lines.append(f"Ignoring this project's new or changed skills: {listed(skills)}. {_HOW_TO_REVIEW}")
    return lines


async def review(session: EditorSession) -> None:
    channel = session.channel
    if not _all_that_waits(session):
        channel.say("Nothing here waits for your trust.")
        return
    env = session.opener.unaccepted_env(session.folder)
    if env and await confirm(channel, "Use this project's .env?", env.question):
        env.accept()
        await session.reopen()
    agent = session.agent
    if not agent.is_trusted and await confirm(channel, "Trust the saved state?", agent.trust_question()):
        agent.trust()
    skills = agent.unaccepted_skills()
    if skills and await confirm(channel, "Use this project's skills?", agent.mask(question_about(skills))):
        agent.accept_skills(skills)
    channel.say("\n".join(_all_that_waits(session)) or "All of it is in use now.")

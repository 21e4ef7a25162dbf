"""What a project offers that counts only after a yes: its `.env`, its saved state and its skills.

They are asked about only when the user types `/trust`, as a client may be set to allow whatever it is asked.
"""

from generalagent.acp.asking import confirm
from generalagent.acp.session import EditorSession
from generalagent.common.text import listed
from generalagent.frontend.skill_question import question_about


def what_is_ignored(session: EditorSession) -> list[str]:
    """A line for the user on each."""
    agent = session.agent
    lines = []
    if session.opener.unaccepted_env(session.folder):
        lines.append("Ignoring this project's .env, which you have not accepted.")
    if not agent.is_trusted:
        lines.append("Some of this conversation's saved state, or its Python, is not used until you trust it.")
    skills = [skill.name for skill in agent.unaccepted_skills()]
    if skills:
        lines.append(f"Ignoring this project's new or changed skills: {listed(skills)}.")
    return [f"{line} To review that, send /trust." for line in lines]


async def review(session: EditorSession) -> None:
    channel = session.channel
    if not what_is_ignored(session):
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
    channel.say("\n".join(what_is_ignored(session)) or "All of it is in use now.")

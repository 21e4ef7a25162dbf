"""The commands that an editor offers. A function's name and docstring are its entry in the editor's list."""

import os
import re
from collections.abc import Awaitable, Callable

from acp import schema

from generalagent.acp import content, trusting
from generalagent.acp.session import EditorSession
from generalagent.acp.undoing import undo_turns
from generalagent.agent import Agent
from generalagent.common.text import clip, one_line
from generalagent.errors import AgentError, ModelError, SettingsError
from generalagent.frontend import answers
from generalagent.frontend.commands_typed import SHELL_COMMAND, SLASH_WORD
from generalagent.llm import choose_model
from generalagent.workspace import reports

Command = Callable[[EditorSession, str], Awaitable[None]]
COMMANDS: dict[str, Command] = {}
_COUNT = re.compile(r"[1-9][0-9]{0,8}")
_LONGEST_DIFF = 100_000  # characters, of one file


def command(function: Command) -> Command:
    """Register a function whose docstring is "USAGE: Summary", or only the summary."""
    COMMANDS["/" + function.__name__.rstrip("_")] = function
    return function


def available(agent: Agent) -> schema.AvailableCommandsUpdate:
    entries = []
    for name, function in COMMANDS.items():
        usage, _, summary = (function.__doc__ or "").rpartition(": ")
        entries.append(_entry(name, summary, usage))
    for skill in agent.skills():
        if skill.is_for_user:
            entries.append(_entry(skill.command(COMMANDS), skill.description, skill.argument_hint or "[ARGUMENTS]"))
    return schema.AvailableCommandsUpdate(available_commands=entries)


def _entry(name: str, summary: str, usage: str) -> schema.AvailableCommand:
    hint = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=usage)) if usage else None
    return schema.AvailableCommand(name=name.removeprefix("/"), description=summary, input=hint)


async def answer(session: EditorSession, text: str) -> None:
    """Do what a prompt says: a `/command`, a `!command`, or a turn."""
    word = SLASH_WORD.match(text)
    name = word.group() if word else ""
    skill = session.agent.skill_called_by(text)
    if name in COMMANDS:
        await _run(session, COMMANDS[name], text.removeprefix(name).strip())
    elif skill and skill in session.agent.unaccepted_skills():
        session.channel.say(f"You have not accepted the skill {skill.name} as it is now. To review it, send /trust.")
    elif name and name == text and not skill and not os.path.exists(text):
        session.channel.say(f"There is no command {name}. They are: {', '.join(COMMANDS)}.")
    elif SHELL_COMMAND.match(text):
        line = text.removeprefix("!").strip()
        # It needs approval, as nothing tells a typed prompt from a pasted or a forwarded one.
        await session.watch(lambda listener: session.agent.run_command(line, listener, text))
    elif text or any(block.type != "text" for block in session.blocks):
        await session.send(text)


async def _run(session: EditorSession, function: Command, argument: str) -> None:
    """A command that was given wrongly gets an answer. Only a fault of the model or the settings fails the prompt."""
    try:
        await function(session, argument)
    except (ModelError, SettingsError):
        raise
    except AgentError as error:
        session.channel.say(session.agent.mask(str(error)))


def _show(session: EditorSession, lines: str, language: str = "") -> None:
    session.channel.paragraph(content.fenced(lines, language))


@command
async def undo(session: EditorSession, argument: str) -> None:
    """[N]: Take back the last turn or N, with variables, files and git"""
    if argument and not _COUNT.fullmatch(argument):
        raise AgentError("/undo takes a number of turns, or nothing.")
    await undo_turns(session, int(argument or 1))


@command
async def redo(session: EditorSession, argument: str) -> None:
    """Reverse the last undo"""
    session.channel.say(reports.describe_move(await session.agent.redo(), "redo"))


@command
async def restore(session: EditorSession, argument: str) -> None:
    """[PATH]: Bring back a file that an undo took away"""
    if argument:
        restored = await session.agent.restore(" ".join(answers.words(argument)))
        session.channel.say(reports.describe_restore(restored))
    else:
        session.channel.say(reports.describe_taken(session.agent.history.taken_away()))


@command
async def diff(session: EditorSession, argument: str) -> None:
    """[all]: Show the latest turn's changes to files, or every turn's"""
    diffs = session.agent.history.diffs(all_turns=argument == "all")
    for name, lines in diffs.items():
        _show(session, clip(lines, _LONGEST_DIFF) or f"--- {name}: no lines differ", "diff")
    if not diffs:
        session.channel.say("No files were changed.")


@command
async def plan(session: EditorSession, argument: str) -> None:
    """[GOAL]: Show the plan, or get one to approve; or /plan start, /plan clear"""
    if argument == "clear":
        await session.watch(session.agent.drop_plan)
    elif argument:
        await session.send(f"/plan {argument}")
    else:
        _show(session, session.agent.plan() or "There is no plan.")


@command
async def vars_(session: EditorSession, argument: str) -> None:
    """List the live variables"""
    _show(session, "\n".join(session.agent.variables()) or "There are no variables yet.")


@command
async def run(session: EditorSession, argument: str) -> None:
    """Run the model's last example, after asking"""
    await session.watch(session.agent.run_example)


@command
async def read(session: EditorSession, argument: str) -> None:
    """SOURCE...: Index files, folders, globs or URLs, to ask about"""
    sources = answers.sources_in(argument, session.agent.cwd)
    await session.watch(lambda listener: session.agent.read(sources, listener))


@command
async def compact(session: EditorSession, argument: str) -> None:
    """Summarise earlier turns now, to free context"""
    if not await session.watch(session.agent.compact):
        session.channel.say("Nothing was summarised.")


@command
async def tokens(session: EditorSession, argument: str) -> None:
    """Show the context used, and the tokens and money spent"""
    session.channel.say("\n".join(await answers.spending(session.agent, session.updates.usage)))


@command
async def model(session: EditorSession, argument: str) -> None:
    """[NAME]: Show the model, or change it (a provider may come first)"""
    session.channel.say(answers.model(session.agent, argument, choose_model))
    if argument:
        session.chosen_model = f"{session.agent.model.provider} {session.agent.model.name}"


@command
async def permissions(session: EditorSession, argument: str) -> None:
    """[N]: List what you have allowed, and take back one or all"""
    session.channel.say("\n".join(answers.review_permissions(session.agent, argument)))


@command
async def skills(session: EditorSession, argument: str) -> None:
    """List the skills"""
    lines = []
    for skill in session.agent.skills():
        name = skill.command(COMMANDS) if skill.is_for_user else skill.name
        lines.append(f"{name}: {one_line(skill.description, 200)}")
    lines += [f"{each.name}: not accepted; see /trust" for each in session.agent.unaccepted_skills()]
    session.channel.say("\n".join(lines) or "There are no skills. They go in .agents/skills/NAME/SKILL.md.")


@command
async def trust(session: EditorSession, argument: str) -> None:
    """Review this project's .env, saved state and skills, which count only after a yes"""
    await trusting.review(session)

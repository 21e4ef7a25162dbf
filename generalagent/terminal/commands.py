"""The chat's slash commands. A function's name and docstring are its entry in `/help`."""

import difflib
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from generalagent.common.fileio import cause, write_atomically
from generalagent.errors import AgentError
from generalagent.frontend import answers
from generalagent.frontend.paths import short
from generalagent.terminal import undoing
from generalagent.terminal.code import Highlighter
from generalagent.terminal.conversation import Conversation
from generalagent.terminal.jobs import review_jobs
from generalagent.terminal.paging import page_output
from generalagent.terminal.picker import confirm, pick_workspace
from generalagent.terminal.skills import list_skill_commands, review_skills, skill_summaries
from generalagent.workspace import places, registry
from generalagent.workspace.history import ExportFormat
from generalagent.workspace.reports import describe_move

CommandFunction = Callable[[Conversation, str], Awaitable[None]]
_EXPORT_FORMATS: dict[str, ExportFormat] = {".ipynb": "notebook", ".json": "json"}
_KEYS = """\
!COMMAND          Run it in the agent's shell; the model sees the result
@PATH             Attach a file; Tab finds it anywhere in the project
Alt-Enter, Ctrl-J New line
Ctrl-X Ctrl-E     Write the message in your editor
Ctrl-R, Tab       Search the history; complete a command or a path
Enter, in a turn  Queue a message for the model's next step; Up takes it back
Esc or Ctrl-C     Stop what is running
Ctrl-D            Exit"""


@dataclass(frozen=True)
class SlashCommand:
    run: CommandFunction
    usage: str  # its arguments, as `/help` shows them
    summary: str


COMMANDS: dict[str, SlashCommand] = {}


def command(function: CommandFunction) -> CommandFunction:
    """Register a function whose docstring is "USAGE: Summary", or only the summary."""
    name = "/" + function.__name__.rstrip("_")
    usage, _, summary = (function.__doc__ or "").rpartition(": ")
    COMMANDS[name] = SlashCommand(function, usage, summary)
    return function


def summaries() -> dict[str, str]:
    return {name: entry.summary for name, entry in COMMANDS.items()}


async def run_command(chat: Conversation, text: str) -> None:
    name = text.split()[0]
    if name not in COMMANDS:
        close = difflib.get_close_matches(name, [*COMMANDS, *skill_summaries(chat.agent, COMMANDS)], n=1)
        hint = f"Did you mean {close[0]}?" if close else "See /help."
        raise AgentError(f"There is no command {name}. {hint}")
    argument = text.removeprefix(name).strip()
    await COMMANDS[name].run(chat, argument)


def _path(chat: Conversation, argument: str) -> Path:
    return chat.agent.cwd / os.path.expanduser(" ".join(answers.words(argument)))


@command
async def help_(chat: Conversation, argument: str) -> None:
    """List the commands and keys"""
    for name, entry in COMMANDS.items():
        call = f"{name} {entry.usage}"
        chat.page.line(f"{call:<17} {entry.summary}")
    list_skill_commands(chat, COMMANDS)
    chat.page.gap()
    chat.page.line(_KEYS)


@command
async def undo(chat: Conversation, argument: str) -> None:
    """[N]: Take back the last turn or N, with variables, files and git"""
    if argument and not argument.isdecimal():
        raise AgentError("/undo takes a number of turns, or nothing.")
    await undoing.undo_turns(chat, int(argument or 1))


@command
async def redo(chat: Conversation, argument: str) -> None:
    """Reverse the last undo"""
    moved = await chat.agent.redo()
    chat.page.paragraph(describe_move(moved, "redo"))


@command
async def rewind(chat: Conversation, argument: str) -> None:
    """[N]: Go to before a turn that you pick, or back to an undone one"""
    await undoing.rewind(chat, argument)


@command
async def restore(chat: Conversation, argument: str) -> None:
    """[PATH]: Bring back a file that an undo took away"""
    await undoing.restore(chat, answers.words(argument))


@command
async def run(chat: Conversation, argument: str) -> None:
    """Run the model's last example, after asking"""
    await chat.watch(chat.agent.run_example)


@command
async def jobs(chat: Conversation, argument: str) -> None:
    """[stop] [N]: List the background jobs, show one's output, or stop it"""
    await review_jobs(chat, argument)


@command
async def permissions(chat: Conversation, argument: str) -> None:
    """[N]: List what you have allowed, and take back one or all"""
    chat.page.line("\n".join(answers.review_permissions(chat.agent, argument)))


@command
async def skills(chat: Conversation, argument: str) -> None:
    """List the skills, and review new or changed ones"""
    await review_skills(chat, COMMANDS)


@command
async def output(chat: Conversation, argument: str) -> None:
    """[N]: Page the whole of the last output, or of the Nth from last"""
    page_output(chat, argument)


@command
async def diff(chat: Conversation, argument: str) -> None:
    """[all]: Show the latest turn's changes to files, or every turn's"""
    diffs = chat.agent.history.diffs(all_turns=argument == "all")
    for name, lines in diffs.items():
        Highlighter(chat.page, "diff").write(lines or f"--- {name}: no lines differ")
    if not diffs:
        chat.page.line("No files were changed.")


@command
async def fork(chat: Conversation, argument: str) -> None:
    """[DIR]: Copy this workspace, with its live state"""
    place = _path(chat, argument) if argument else chat.fresh_place(chat.agent.project)
    target = await chat.agent.fork(place)
    registry.remember(target, chat.agent.project, chat=False, used=False)
    chat.page.line(f"Forked. Open it with /resume, or: generalagent --workspace {short(target)}")


@command
async def new(chat: Conversation, argument: str) -> None:
    """Start a fresh workspace, and leave this one as it is"""
    left = chat.agent.directory
    was_used = chat.agent.history.last_turn() is not None
    await chat.switch(chat.fresh_place(Path.cwd()) if left else None)
    if left and was_used:
        name = left.name if places.is_in_store(left) else short(left)
        chat.page.line(f"The last conversation is kept. To go back: /resume {name}", "dim")


@command
async def clear(chat: Conversation, argument: str) -> None:
    """Start a new conversation, as /new does; this one is kept"""
    would_be_lost = chat.agent.directory is None and chat.agent.history.last_turn() is not None
    if would_be_lost and not await confirm(chat.page, "With --no-save this conversation cannot be resumed. End it?"):
        chat.page.line("It goes on. /export saves a copy.")
        return
    await new(chat, argument)


@command
async def init(chat: Conversation, argument: str) -> None:
    """[WISHES]: Have the model draft an AGENTS.md for this project"""
    from generalagent.terminal.instructions import draft_instructions

    await draft_instructions(chat, argument)


@command
async def resume(chat: Conversation, argument: str) -> None:
    """[DIR]: Go to another workspace"""
    if argument and not argument.isdecimal():
        await chat.switch(registry.in_store(argument) or registry.existing(_path(chat, argument)))
        return
    directory = await pick_workspace(chat.page, besides=chat.agent.directory, answer=argument)
    if directory:
        await chat.switch(directory)


@command
async def vars_(chat: Conversation, argument: str) -> None:
    """List the live variables"""
    chat.page.line("\n".join(chat.agent.variables()) or "There are no variables yet.")


@command
async def plan(chat: Conversation, argument: str) -> None:
    """[GOAL]: Show the plan, or get one to approve; or /plan start, /plan clear"""
    if argument == "clear":
        await chat.watch(chat.agent.drop_plan)
    elif argument:
        await chat.send(f"/plan {argument}")
    else:
        chat.page.line(chat.agent.plan() or "There is no plan.")


@command
async def read(chat: Conversation, argument: str) -> None:
    """SOURCE...: Index files, folders, globs or URLs, to ask about"""
    sources = answers.sources_in(argument, chat.agent.cwd)
    await chat.watch(lambda listener: chat.agent.read(sources, listener))


@command
async def model(chat: Conversation, argument: str) -> None:
    """[NAME]: Show the model, or change it (a provider may come first)"""
    chat.page.line(answers.model(chat.agent, argument, chat.launcher.choose_model))


@command
async def compact(chat: Conversation, argument: str) -> None:
    """Summarise earlier turns now, to free context"""
    if not await chat.watch(chat.agent.compact):
        chat.page.line("Nothing was summarised.")


@command
async def tokens(chat: Conversation, argument: str) -> None:
    """Show the context used, and the tokens and money spent"""
    chat.page.line("\n".join(await answers.spending(chat.agent, chat.usage)))


@command
async def export(chat: Conversation, argument: str) -> None:
    """[FILE]: Save the conversation as .md, or its blocks as .ipynb"""
    path = _path(chat, argument or "conversation.md")
    if os.path.lexists(path):
        raise AgentError(f"{path} exists already. Give another name.")
    export_format = _EXPORT_FORMATS.get(path.suffix, "markdown")
    try:
        write_atomically(path, chat.agent.history.export(export_format).encode())
    except OSError as error:
        raise AgentError(f"Cannot write {path}: {cause(error)}.") from error
    chat.page.line(f"Saved {short(path)}")


@command
async def save(chat: Conversation, argument: str) -> None:
    """NAME: Turn what just worked into a task"""
    from generalagent.terminal.saving import save_task

    name, _, description = argument.partition(" ")
    await save_task(chat, name, description)


@command
async def exit_(chat: Conversation, argument: str) -> None:
    """Leave; everything is saved"""
    raise EOFError

"""`/save NAME [DESCRIPTION]`: turns the end of the conversation into a task with parameters."""

import asyncio
import shlex
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

from generalagent.agent import Agent
from generalagent.approval.tty import ask_line
from generalagent.common.text import printable
from generalagent.errors import AgentError
from generalagent.events.bus import Listener
from generalagent.messages import Message
from generalagent.tasks import project_around
from generalagent.tasks.code import TaskCode
from generalagent.tasks.compiler import Compiler, NewTask
from generalagent.tasks.language import Dependencies
from generalagent.tasks.offer import TaskCall, called_in, task_tool
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Report, Runner
from generalagent.terminal.conversation import Conversation

_TURNS = 5  # how far back the model looks


async def save_task(chat: Conversation, name: str, description: str) -> None:
    agent = chat.agent
    if not name:
        raise AgentError("Give the task a name, as in: /save weekly_report")
    runner = chat.launcher.runner
    folder = runner.project.folder if runner else project_around(agent.project)
    project = Project(folder or agent.project)
    if project.has(name) or agent.tools.get(name):
        raise AgentError(f"There is a task or a tool named {name} already.")
    messages = [message for turn in agent.history.turns()[-_TURNS:] for message in turn.messages]
    if not any(message.status == "done" for message in messages):
        raise AgentError("Nothing has worked in the last few turns, so there is nothing to save.")
    if folder is None:
        await _offer_project(project.folder)
    dependencies = project.language.dependencies(project, agent.settings)
    replies = "\n".join(message.content for message in agent.messages if message.role == "assistant")
    written = await _write_task(chat, project, messages, description.strip(), dependencies.unlisted(replies))
    if written is None:
        return
    project.describe(name, written.description)
    project.store(name, written.source, project.description(name), [])
    agent.tools.add(task_tool(project, name, _call_from(agent, project)))
    await _offer_modules(chat, dependencies, written.source)
    file = project.code_name(name)
    chat.page.paragraph(f"Saved as {file}, which has not been run yet. Try: generalagent task run {name}")


async def _offer_project(folder: Path) -> None:
    elsewhere = "Make one with `generalagent init DIR`, and chat there."
    if Path.home().resolve().is_relative_to(folder):  # every folder of the user's would then lie in the project
        raise AgentError(f"Tasks live in a project, and {folder} is no place for one. {elsewhere}")
    if not await _agrees(f"Tasks live in a project. Make one in {folder}?"):
        raise AgentError(f"Nothing was saved, as tasks live in a project. {elsewhere}")
    Project.create(folder)


async def _offer_modules(chat: Conversation, dependencies: Dependencies, source: str) -> None:
    needed = sorted(set(dependencies.unlisted(source).values()))
    if not needed:
        return
    later = f"To add it later: generalagent module add {shlex.join(needed)}"
    if not await _agrees(f"The task needs {', '.join(needed)}. Add that to the project's modules?"):
        chat.page.paragraph(later)
        return
    try:
        await asyncio.to_thread(dependencies.adopt, needed)
    except AgentError as error:
        chat.page.paragraph(f"{error} {later}")


async def _agrees(question: str) -> bool:
    answer = await ask_line(f"{printable(question)} [y/N] ")
    return answer is not None and answer.strip().lower() in ("y", "yes")


def _call_from(agent: Agent, project: Project) -> TaskCall:
    """The chat may have begun outside any project, with no runner."""

    async def call(name: str, code: TaskCode, arguments: dict[str, Any], report: Report) -> Any:
        with closing(Runner(project, agent.settings)) as runner:
            return await called_in(runner, lambda: agent.cwd)(name, code, arguments, report)

    return call


async def _write_task(
    chat: Conversation, project: Project, messages: list[Message], description: str, modules: Collection[str]
) -> NewTask | None:
    """Have the model write the task. Return None if the user interrupts it."""
    writing: asyncio.Task[NewTask] | None = None

    async def write(listener: Listener) -> NewTask:
        compiler = Compiler(project, chat.agent.model, chat.agent.settings, listener)
        return await compiler.from_conversation(messages, description, modules)

    async def write_until_interrupted(listener: Listener) -> NewTask | None:
        nonlocal writing
        writing = asyncio.create_task(write(listener))
        await asyncio.wait([writing])
        return None if writing.cancelled() else writing.result()

    def interrupt() -> None:
        if writing:
            writing.cancel()

    return await chat.watch(write_until_interrupted, interrupt)

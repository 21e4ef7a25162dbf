"""`/save NAME [DESCRIPTION]`: turns the end of the conversation into a task with parameters."""

import asyncio

from generalagent.errors import AgentError
from generalagent.events.bus import Listener
from generalagent.messages import Message
from generalagent.tasks.compiler import Compiler, NewTask
from generalagent.tasks.offer import called_in, task_tool
from generalagent.tasks.project import Project
from generalagent.terminal.conversation import Conversation

_TURNS = 5  # how far back the model looks


async def save_task(chat: Conversation, name: str, description: str) -> None:
    runner = chat.launcher.runner
    if runner is None:
        raise AgentError("Tasks live in a project. Make one with `generalagent init DIR`, and chat there.")
    agent = chat.agent
    project = runner.project
    if not name:
        raise AgentError("Give the task a name, as in: /save weekly_report")
    if project.has(name) or agent.tools.get(name):
        raise AgentError(f"There is a task or a tool named {name} already.")
    messages = [message for turn in agent.history.turns()[-_TURNS:] for message in turn.messages]
    if not any(message.status == "done" for message in messages):
        raise AgentError("Nothing has worked in the last few turns, so there is nothing to save.")
    written = await _write_task(chat, project, messages, description.strip())
    if written is None:
        return
    project.describe(name, written.description)
    project.keep(name, written.source, project.description(name), [])
    agent.tools.add(task_tool(project, name, called_in(runner, lambda: agent.cwd)))
    chat.page.paragraph(f"Saved as code/{name}.py, which has not been run yet. Try: generalagent task run {name}")


async def _write_task(
    chat: Conversation, project: Project, messages: list[Message], description: str
) -> NewTask | None:
    """Have the model write the task. Return None if the user interrupts it."""
    writing: asyncio.Task[NewTask] | None = None

    async def write(listener: Listener) -> NewTask:
        compiler = Compiler(project, chat.agent.model, chat.agent.settings, listener)
        return await compiler.from_conversation(messages, description)

    async def write_until_interrupted(listener: Listener) -> NewTask | None:
        nonlocal writing
        writing = asyncio.create_task(write(listener))
        await asyncio.wait([writing])
        return None if writing.cancelled() else writing.result()

    def interrupt() -> None:
        if writing:
            writing.cancel()

    return await chat.watch(write_until_interrupted, interrupt)

"""`/save NAME [DESCRIPTION]`: turns the end of the conversation into a task with parameters."""

import asyncio

from generalagent.errors import AgentError
from generalagent.events.bus import Listener
from generalagent.tasks.compiler import Compiler, NewTask
from generalagent.tasks.offer import called_in, task_tool
from generalagent.terminal.conversation import Conversation

_TURNS = 5


async def save_task(chat: Conversation, name: str, description: str) -> None:
    if chat.runner is None:
        raise AgentError("Tasks live in a project. Make one with `generalagent init DIR`, and chat there.")
    agent, project = chat.agent, chat.runner.project
    if not name:
        raise AgentError("Give the task a name, as in: /save weekly_report")
    if project.has(name) or agent.tools.get(name):
        raise AgentError(f"There is a task or a tool named {name} already.")
    messages = [message for turn in agent.history.turns()[-_TURNS:] for message in turn.messages]
    if not any(message.status == "done" for message in messages):
        raise AgentError("Nothing has worked in the last few turns, so there is nothing to save.")
    work: list[asyncio.Task[NewTask]] = []

    async def compile_it(listener: Listener) -> None:
        compiler = Compiler(project, agent.model, agent.settings, listener)
        work.append(asyncio.create_task(compiler.from_conversation(messages, description.strip())))
        await asyncio.wait(work)

    await chat.watch(compile_it, interrupt=lambda: work[0].cancel())
    if not work[0].cancelled():
        new = work[0].result()
        project.describe(name, new.description)
        project.keep(name, new.source, project.description(name), [])
        agent.tools.add(task_tool(project, name, called_in(chat.runner, lambda: agent.cwd)))
        chat.page.paragraph(f"Saved as code/{name}.py, which has not been run yet. Try: generalagent task run {name}")

"""Compiled tasks as tools for an agent. They are found without importing anything."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from generalagent.common.text import clip
from generalagent.errors import ActionError, AgentError
from generalagent.runtime.capture import write_output
from generalagent.tasks.code import TaskCode
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Report, Runner, progress_text
from generalagent.tools import Tool

# Runs a task, given its name, its code, its converted arguments and where its progress goes.
TaskCall = Callable[[str, TaskCode, dict[str, Any], Report], Awaitable[Any]]


def called_in(runner: Runner, cwd: Callable[[], Path]) -> TaskCall:
    """Run tasks as a chat does: in its current folder, and leaving no `__pycache__` in the project."""

    async def call(name: str, code: TaskCode, arguments: dict[str, Any], report: Report) -> Any:
        return await runner.run(name, code, arguments, report, cwd=cwd(), writes_bytecode=False)

    return call


def task_tool(project: Project, name: str, call: TaskCall, needs_approval: bool = True) -> Tool:
    code = project.runnable(name)

    async def execute(*positional: Any, **named: Any) -> Any:
        try:
            current = project.runnable(name)  # it may have been compiled again, or gone stale, since it was offered
            arguments = current.parameters.convert(positional, named)
            return await call(name, current, arguments, show_progress)
        except AgentError as error:
            raise ActionError(str(error)) from error

    description = project.description(name) or code.summary or name
    return Tool(
        name,
        clip(description, 900),
        code.parameters.schema,
        execute=execute,
        needs_approval=needs_approval,
        exact_numbers=True,
    )


def task_tools(
    project: Project, call: TaskCall, skipped: Callable[[str], None], needs_approval: bool = True
) -> list[Tool]:
    """Make a tool of each compiled task. `skipped` is told about those that are stale or broken."""
    tools = []
    for name in project.names():
        try:
            if project.code(name):
                tools.append(task_tool(project, name, call, needs_approval))
        except AgentError as error:
            skipped(f"The task {name} is not offered: {error}")
    return tools


def show_progress(kind: str, value: Any) -> None:
    write_output(progress_text(kind, value))

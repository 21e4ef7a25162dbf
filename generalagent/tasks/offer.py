"""Compiled tasks as tools for an agent. They are found without importing anything."""

import ast
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from generalagent.common.text import clip
from generalagent.errors import ActionError, AgentError
from generalagent.runtime.capture import write_output
from generalagent.tasks.code import Code
from generalagent.tasks.errors import TaskFailedError
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Report, Runner, progress_text
from generalagent.tools import Tool

Call = Callable[[str, Code, dict[str, Any], Report], Awaitable[Any]]


def called_in(runner: Runner, cwd: Callable[[], Path]) -> Call:
    return lambda name, code, arguments, report: runner.run(name, code, arguments, report, cwd=cwd())


def task_tool(project: Project, name: str, call: Call, needs_approval: bool = True) -> Tool:
    code = project.runnable(name)

    async def execute(*positional: Any, **named: Any) -> Any:
        now = project.runnable(name)
        arguments = now.parameters.convert(positional, named)
        try:
            return await call(name, now, arguments, lambda kind, value: write_output(progress_text(kind, value)))
        except TaskFailedError as error:
            raise ActionError(str(error)) from error

    description = clip(project.description(name) or ast.get_docstring(code.run) or name, 900)
    return Tool(name, description, code.parameters.schema, execute=execute, needs_approval=needs_approval)


def task_tools(project: Project, call: Call, skipped: Callable[[str], None], needs_approval: bool = True) -> list[Tool]:
    tools = []
    for name in project.names():
        try:
            if project.code(name):
                tools.append(task_tool(project, name, call, needs_approval))
        except AgentError as error:
            skipped(f"The task {name} is not offered: {error}")
    return tools

"""What a project gives a chat: its instructions, its tasks and its functions."""

import builtins
import keyword
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from generalagent import prompts
from generalagent.common.ignore import is_private
from generalagent.errors import ActionError, AgentError
from generalagent.interpreter import Interpreter
from generalagent.messages import Message
from generalagent.tasks.functions import Function
from generalagent.tasks.offer import called_in, show_progress, task_tools
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Runner
from generalagent.tools import Tool

_INSTRUCTIONS = "instructions.txt"
_ABOUT_FUNCTIONS = (
    "# The project's functions\n"
    "A Python block calls these by name: {names}. Each call runs in a new process, and takes and gives plain data, "
    "dates and Decimals. A table or a record arrives as a dict."
)


class ProjectPrompt(Interpreter):
    """Adds a fixed text to the system prompt."""

    name = "project-instructions"

    def __init__(self, text: str) -> None:
        self._text = text

    def prompt(self, messages: Sequence[Message]) -> str:
        return self._text


@dataclass(frozen=True)
class ProjectInChat:
    native_tools: list[Tool] = field(default_factory=list)
    block_tools: list[Tool] = field(default_factory=list)
    prompt_parts: list[Interpreter] = field(default_factory=list)

    @classmethod
    def of(
        cls, runner: Runner, cwd: Callable[[], Path], taken: Collection[str], say: Callable[[str], None]
    ) -> "ProjectInChat":
        """`taken` are the names of the chat's other tools. A task whose name is in use is offered as `task_NAME`."""
        project = runner.project
        for problem in project.catalogue().problems:
            say(f"Some functions are not offered: {problem}")
        functions = [tool for tool in function_tools(runner, cwd) if tool.name not in taken]
        tasks = task_tools(project, called_in(runner, cwd), say)
        function_names = [tool.name for tool in functions]
        native = _renamed(tasks, taken)
        in_blocks = _renamed(native, {*function_names, *dir(builtins), *keyword.kwlist})
        callable_in_blocks = [tool for tool in in_blocks if tool.name.isidentifier() and tool.name not in taken]
        about = _ABOUT_FUNCTIONS.format(names=", ".join(function_names)) if functions else ""
        text = "\n\n".join(filter(None, [_instructions(project, say), about]))
        return cls(native, [*callable_in_blocks, *functions], [ProjectPrompt(text)])


def function_tools(runner: Runner, cwd: Callable[[], Path]) -> list[Tool]:
    """Make a tool for Python blocks of each of the project's functions. Nothing is imported until one is called."""
    functions = runner.project.catalogue().functions.values()
    return [_function_tool(runner, function, cwd) for function in functions]


def _function_tool(runner: Runner, function: Function, cwd: Callable[[], Path]) -> Tool:
    async def execute(*arguments: Any, **keywords: Any) -> Any:
        try:
            return await runner.call_function(function, arguments, keywords, show_progress, cwd())
        except AgentError as error:
            raise ActionError(str(error)) from error

    return Tool(function.name, function.header, execute=execute, needs_approval=True)


def _renamed(tools: list[Tool], taken: Collection[str]) -> list[Tool]:
    used = {*taken, *(tool.name for tool in tools)}
    renamed = []
    for tool in tools:
        name = tool.name
        while name in used and tool.name in taken:
            name = f"task_{name}"
        used.add(name)
        renamed.append(replace(tool, name=name))
    return renamed


def _instructions(project: Project, say: Callable[[str], None]) -> str:
    # In a cloned project, a link could otherwise send any of the user's files to the provider.
    target = (project.folder / _INSTRUCTIONS).resolve()
    if not target.is_relative_to(project.folder) or is_private(target.name):
        say(f"{_INSTRUCTIONS} links to a private file or to one outside the project. It is left out of the prompt.")
        return ""
    try:
        text = project.text(_INSTRUCTIONS)
    except AgentError as error:
        say(f"{error} It is left out of the prompt.")
        return ""
    return prompts.plain("project", file=_INSTRUCTIONS, text=text) if text else ""

"""Puts together the agent that the command's options describe."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent.agent import Agent
from generalagent.cli import extensions
from generalagent.cli.options import say
from generalagent.cli.run_options import AgentOptions
from generalagent.common.fileio import read_text
from generalagent.interpreter import Interpreter, RoleInterpreter
from generalagent.interpreter.defaults import built_in, web_tools
from generalagent.llm import Model
from generalagent.settings import Settings
from generalagent.tasks import project_around
from generalagent.tools import Tool

if TYPE_CHECKING:
    from generalagent.tasks.chat import ProjectInChat
    from generalagent.tasks.runner import Runner


class Builder:
    """For agents that begin in `folder`, by default the current one. A project's runner is closed with `stack`."""

    def __init__(
        self,
        options: AgentOptions,
        settings: Settings,
        mcp_tools: Sequence[Tool],
        stack: ExitStack,
        folder: Path | None = None,
    ) -> None:
        self._options = options
        self._settings = settings
        self._mcp_tools = mcp_tools
        self._folder = folder
        self._stack = stack
        self.runner = _project_runner(folder or Path.cwd(), settings, stack)

    def build(self, directory: Path | None, model: Model | str | None, trust: bool) -> Agent:
        options = self._options
        own_tools = [tool for path in options.tools for tool in extensions.tools_in(path)]
        other_tools = [*own_tools, *self._mcp_tools, *web_tools(self._settings)]
        taken = {Tool.of(tool).name for tool in other_tools}
        project = self._project_parts(lambda: agent.cwd, taken)
        ours = built_in(self._settings, [*own_tools, *(project.block_tools if project else ())])
        prompts = [*(project.prompt_parts if project else ()), *self._roles()]
        theirs = [extensions.interpreter_from(reference) for reference in options.interpreters]
        agent: Agent = Agent(
            directory,
            input_interpreters=ours.inputs,
            output_interpreters=[*theirs, *ours.outputs, *prompts],  # theirs first, so that they can take over
            tools=[*own_tools, *self._mcp_tools, *(project.native_tools if project else ())],
            model=model,
            settings=self._settings,
            max_steps=options.max_steps,
            trust=trust,
            cwd=self._folder,
        )
        return agent

    def _roles(self) -> list[Interpreter]:
        if self._options.full_prompt:
            return [RoleInterpreter(read_text(self._options.full_prompt), whole=True)]
        if self._options.system_prompt:
            return [RoleInterpreter(read_text(self._options.system_prompt))]
        return []

    def _project_parts(self, cwd: Callable[[], Path], taken: set[str]) -> "ProjectInChat | None":
        if self.runner is None:  # `/save` may have made a project since the start
            self.runner = _project_runner(self._folder or Path.cwd(), self._settings, self._stack)
        if self.runner is None:
            return None
        from generalagent.tasks.chat import ProjectInChat

        return ProjectInChat.of(self.runner, cwd, taken, say)


def _project_runner(start: Path, settings: Settings, stack: ExitStack) -> "Runner | None":
    folder = project_around(start)
    if folder is None:  # most folders are in no project, and need not load the rest
        return None
    from generalagent.tasks.project import Project
    from generalagent.tasks.runner import Runner

    return stack.enter_context(closing(Runner(Project(folder), settings)))

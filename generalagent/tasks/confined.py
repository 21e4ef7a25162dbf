"""Runs freshly generated code in the sandbox. It is one action of an agent's, so undo can take it back."""

import contextvars
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from generalagent.agent import Agent
from generalagent.blocks.fences import Block, template_for
from generalagent.errors import ActionError, AgentError
from generalagent.events import Event
from generalagent.events.plain_text import remark
from generalagent.interpreter.base import Confined, Interpreter
from generalagent.settings import Settings
from generalagent.tasks.code import TaskCode
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Report, Runner

_TIME_TO_START = 10  # seconds that the agent allows beyond the task's own limit


class AdhocRun(Interpreter):
    """One run. `run` opens the agent that it is an action of."""

    name = "adhoc"
    match_template = template_for("adhoc")

    def __init__(
        self,
        project: Project,
        description: str,
        code: TaskCode,
        report: Report,
        *,
        loads_env: bool,
        files: Path | None = None,
        seconds: float | None = None,
    ) -> None:
        self._loads_env = loads_env
        self._project = project
        self._description = description
        self._code = code
        self._report = report
        self._files = files
        self._seconds = seconds or project.options.timeout
        self._folders = [project.folder]
        self._value: Any = None
        self._error: AgentError | None = None

    async def run(self, settings: Settings, say: Callable[[str], None], **options: Any) -> Any:
        """Give the task's result. Raises if the sandbox cannot start. `options` are the agent's."""

        def show(event: Event) -> None:
            if remark(event):
                say(remark(event))

        self._folders += self._project.language.folders_needed(settings)
        settings = replace(settings, timeout=self._seconds + _TIME_TO_START)
        async with Agent(output_interpreters=[self], settings=settings, sandbox=True, **options) as agent:
            agent.require_sandbox()
            block = str(Block("adhoc", self._code.source))
            result = await agent.run_block(block, show, said="An ad-hoc task", approved=True)
        if self._error:
            raise self._error
        if result.stop_reason != "stopped" or result.used_tools[-1].status != "done":
            raise AgentError(result.text or "The task was interrupted.")
        return self._value

    def confinement(self, string: str) -> Confined:
        return "inside"

    def folders_needed(self) -> list[Path]:
        return self._folders

    async def parse(self, string: str) -> tuple[str, bool]:
        def report(kind: str, value: Any) -> None:  # what this prints is not the action's output
            contextvars.Context().run(self._report, kind, value)

        session = self.session
        runner = Runner(self._project, session.settings, self._loads_env, session.family)
        try:
            self._value = await runner.run(
                "adhoc",
                self._code,
                {},
                report,
                cwd=session.cwd,
                files=self._files,
                timeout=self._seconds,
                description=self._description,
            )
        except AgentError as error:
            self._error = error
            raise ActionError(str(error)) from error
        return "The task has run.", False

"""What the endpoints do. Each request gets its own process, folder and agent, and nothing outlasts it."""

import asyncio
import copy
import logging
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from generalagent import prompts
from generalagent.agent import Agent
from generalagent.approval import Action
from generalagent.events import Result
from generalagent.events.bus import Listener
from generalagent.interpreter import Interpreter, PythonInterpreter, RoleInterpreter
from generalagent.llm import Model
from generalagent.messages import Message
from generalagent.server.bodies import ChatMessage, Completion
from generalagent.server.errors import HttpError
from generalagent.server.files import WrittenFiles
from generalagent.server.paths import confined
from generalagent.settings import Settings
from generalagent.tasks.chat import function_tools
from generalagent.tasks.code import TaskCode
from generalagent.tasks.compiler import Compiler
from generalagent.tasks.confined import AdhocRun
from generalagent.tasks.offer import task_tools
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Report, Runner

MOST_AT_ONCE = 64  # task processes; further calls wait their turn
_SYSTEM_ROLES = ("system", "developer")
_log = logging.getLogger("generalagent")


@dataclass(frozen=True)
class ServedTurn:
    result: Result
    added: list[Message]  # the messages after the user's
    files: WrittenFiles


class Service:
    """Serves one project. `new_model` is called at the first request that needs one, so tasks need no key."""

    def __init__(self, runner: Runner, settings: Settings, new_model: Callable[[], Model], auto_run: bool) -> None:
        self.project: Project = runner.project
        self.secrets = runner.secrets
        self._runner = runner
        self._settings = settings
        self._new_model = new_model
        self._auto_run = auto_run
        self._is_confined = auto_run and bool(settings.sandbox)
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)

    @cached_property
    def model(self) -> Model:
        return self._new_model()

    async def run(
        self, name: str, code: TaskCode, arguments: dict[str, Any], report: Report, description: str = ""
    ) -> dict[str, Any]:
        """Run a task, and give its result and the files that it wrote."""
        files = WrittenFiles(self.secrets)
        result = await self._run(files, name, code, arguments, report, description)
        return {"result": result, **files.fields}

    async def _run(
        self,
        files: WrittenFiles,
        name: str,
        code: TaskCode,
        arguments: dict[str, Any],
        report: Report,
        description: str = "",
    ) -> Any:
        """Run a task in an empty folder."""
        arguments = confined(arguments, self.project.folder / "data")
        async with self._slots:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                result = await self._runner.run(
                    name, code, arguments, report, cwd=Path(folder), description=description
                )
                files.collect(Path(folder))
                return result

    def require_auto_run(self) -> None:
        if not self._auto_run:
            raise HttpError(403, "This would run freshly generated code, which needs a server started with --auto-run.")

    async def adhoc(self, description: str, report: Report) -> dict[str, Any]:
        """Compile a description and run it once."""
        self.require_auto_run()
        code = await Compiler(self.project, self.model, self._settings).adhoc(description)
        if self._is_confined:
            reply = await self._run_confined(description, code, report)
        else:
            reply = await self.run("adhoc", code, {}, report, description)
        return reply | {"code": code.source}

    async def _run_confined(self, description: str, code: TaskCode, report: Report) -> dict[str, Any]:
        files = WrittenFiles(self.secrets)
        async with self._slots:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                run = AdhocRun(self.project, description, code, report, loads_env=True)
                result = await run.run(self._settings, _log.info, cwd=folder, approve=_refuse)
                files.collect(Path(folder))
        return {"result": result, **files.fields}

    def check_sandbox(self) -> None:
        """Raise now if generated code is to be confined and cannot be."""
        if not self._is_confined:
            return
        with (
            self._folder_for_generated_code() as folder,
            closing(Agent(settings=self._settings, sandbox=True, cwd=folder)) as agent,
        ):
            agent.require_sandbox()

    async def complete(self, request: Completion, listener: Listener) -> ServedTurn:
        """Answer the request's last message, with an agent that has the tasks as tools."""
        *earlier, last = conversation(request)
        model = self._model_for(request)
        files = WrittenFiles(self.secrets)
        tools = task_tools(self.project, partial(self._run, files), skipped=_log.warning, needs_approval=False)
        with self._folder_for_generated_code() as folder:
            async with Agent(
                output_interpreters=self._interpreters_for(request, folder),
                tools=tools,
                model=model,
                settings=self._settings,
                auto_run=True,
                approve=_refuse,
                sandbox=self._is_confined,
                watch_files=self._is_confined,
                cwd=folder,
                messages=map(_stored, earlier),
            ) as agent:
                agent.mask_secrets_in(self.project.folder)
                if self._is_confined:
                    agent.require_sandbox()
                result = await agent.listen(last.text, listener)
                added = agent.messages[len(earlier) + 1 :]
            if folder:
                files.collect(Path(folder))
        return ServedTurn(result, added, files)

    def _model_for(self, request: Completion) -> Model:
        model = copy.copy(self.model)
        if request.max_tokens is not None:
            model.max_tokens = request.max_tokens
        if request.temperature is not None:
            model.temperature = request.temperature
        return model

    def _interpreters_for(self, request: Completion, folder: str | None) -> list[Interpreter]:
        instructions = [self.project.text("instructions.txt")]
        instructions += [message.text for message in request.messages if message.role in _SYSTEM_ROLES]
        role = prompts.render("serve", instructions=instructions)
        interpreters: list[Interpreter] = [RoleInterpreter.literal(role)]
        if folder:
            # The functions run outside the sandbox, which nobody is here to approve.
            functions = [] if self._is_confined else function_tools(self._runner, partial(Path, folder))
            interpreters.append(PythonInterpreter(tools=functions))
        return interpreters

    def _folder_for_generated_code(self) -> AbstractContextManager[str | None]:
        """Make a folder only if such code can run. Otherwise nothing is written, and the disk may be read-only."""
        if self._auto_run:
            return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        return nullcontext()


def _refuse(action: Action) -> str:
    """The answer to whatever would widen the sandbox."""
    return "Nobody can approve that on this server."


def conversation(request: Completion) -> list[ChatMessage]:
    """Give the messages from the user's first one on, without the system's. Raise unless the last is the user's."""
    messages = [message for message in request.messages if message.role not in _SYSTEM_ROLES]
    roles = [message.role for message in messages]
    if not roles or roles[-1] != "user":
        raise HttpError(400, "The last message must be the user's.")
    return messages[roles.index("user") :]


def _stored(message: ChatMessage) -> Message:
    """Convert an earlier message. A tool's becomes plain data, so that any history that a client sends is valid."""
    if message.role == "tool":
        return Message("user", message.text, "result", name=message.name or "tool", status="done")
    return Message("user" if message.role == "user" else "assistant", message.text)

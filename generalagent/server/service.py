"""What the endpoints do. Each request gets its own process, folder and agent, and nothing outlasts it."""

import asyncio
import copy
import logging
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

from generalagent import prompts
from generalagent.agent import Agent
from generalagent.events import Result
from generalagent.events.bus import Listener
from generalagent.interpreter import Interpreter, PythonInterpreter, RoleInterpreter
from generalagent.llm import Model
from generalagent.messages import Message
from generalagent.server.wire import ChatMessage, Completion, HttpError
from generalagent.settings import Settings
from generalagent.tasks.code import Code
from generalagent.tasks.compiler import Compiler
from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.offer import task_tools
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Report, Runner

MOST_AT_ONCE = 64  # task processes; further calls wait their turn


class Service:
    """`new_model` is called at the first request that needs one, so that tasks are served with no key."""

    def __init__(self, runner: Runner, settings: Settings, new_model: Callable[[], Model], auto_run: bool) -> None:
        self.project: Project = runner.project
        self._runner, self._settings, self._new_model, self._auto_run = runner, settings, new_model, auto_run
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)

    @cached_property
    def model(self) -> Model:
        return self._new_model()

    def arguments_for(self, code: Code, given: list[Any] | dict[str, Any]) -> dict[str, Any]:
        return code.parameters.convert(*(([], given) if isinstance(given, dict) else (given, {})))

    async def run(self, name: str, code: Code, arguments: dict[str, Any], report: Report) -> Any:
        confined = self._confined(arguments)
        async with self._slots:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                return await self._runner.run(name, code, confined, report, cwd=Path(folder))

    def _confined(self, value: Any) -> Any:
        """A client's Path can only name something under `data/`."""
        if isinstance(value, dict):
            return {self._confined(key): self._confined(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set):
            return type(value)(map(self._confined, value))
        if isinstance(value, str) and _looks_like_a_path(value):
            raise ArgumentError(f"{value} looks like a path on the server, which a request cannot name.")
        if not isinstance(value, Path):
            return value
        path = self.project.folder / "data" / value
        if value.is_absolute() or any(part.startswith(".") for part in value.parts) or not os.path.exists(path):
            raise ArgumentError(f"{value} is not the name of a data file. A request cannot name other paths.")
        return path

    def require_auto_run(self) -> None:
        if not self._auto_run:
            raise HttpError(403, "This would run freshly generated code, which needs a server started with --auto-run.")

    async def adhoc(self, description: str, report: Report) -> dict[str, Any]:
        self.require_auto_run()
        code = await Compiler(self.project, self.model, self._settings).adhoc(description)
        return {"result": await self.run("adhoc", code, {}, report), "code": code.source}

    async def complete(self, request: Completion, listener: Listener) -> tuple[Result, list[Message]]:
        """The result, and the messages that the turn added."""
        *earlier, last = conversation(request)
        model = copy.copy(self.model)
        model.max_tokens = request.max_tokens or model.max_tokens
        model.temperature = model.temperature if request.temperature is None else request.temperature
        system = [message.text for message in request.messages if message.role in ("system", "developer")]
        role = prompts.render("serve", instructions=[self.project.text("instructions.txt"), *system])
        interpreters: list[Interpreter] = [RoleInterpreter.literal(role), *[PythonInterpreter()] * self._auto_run]
        tools = task_tools(self.project, self.run, logging.getLogger("generalagent").warning, needs_approval=False)
        # Generated code gets a folder of its own. Without any, nothing is written, and the disk may be read-only.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) if self._auto_run else nullcontext() as folder:
            async with Agent(
                output_interpreters=interpreters,
                tools=tools,
                model=model,
                settings=self._settings,
                auto_run=True,
                watch_files=False,
                cwd=folder,
                messages=map(_stored, earlier),
            ) as agent:
                result = await agent.listen(last.text, listener)
                return result, agent.messages[len(earlier) + 1 :]


def _looks_like_a_path(text: str) -> bool:
    """It climbs, or starts at a home or a top-level folder. Whether the file exists is not given away."""
    top = re.match(r"(?:file:)?/[/.]*([\w.-]+)(/|$)", text)
    return bool(re.match(r"~/|(\S*/)?\.\./", text) or (top and os.path.lexists(f"/{top[1]}")))


def conversation(request: Completion) -> list[ChatMessage]:
    messages = [message for message in request.messages if message.role not in ("system", "developer")]
    if not messages or messages[-1].role != "user":
        raise HttpError(400, "The last message must be the user's.")
    return messages[next(index for index, message in enumerate(messages) if message.role == "user") :]


def _stored(message: ChatMessage) -> Message:
    """An earlier tool message becomes plain data, so that any history that a client sends is valid."""
    if message.role == "tool":
        return Message("user", message.text, "result", name=message.name or "tool", status="done")
    return Message("user" if message.role == "user" else "assistant", message.text)

"""Answers Lambda's calls. Lambda freezes everything between them, so all that a call starts ends before its reply."""

import asyncio
import os
import sys
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from mangum import Mangum
from mangum.types import ASGI, LambdaContext
from starlette.types import ASGIApp, Receive, Scope, Send

from generalagent.common.masking import Secrets
from generalagent.errors import AgentError, SettingsError
from generalagent.llm import choose_model
from generalagent.server.app import application
from generalagent.server.aws_lambda.replies import HeldReply, Reply, fitted
from generalagent.server.aws_lambda.scratch import Scratch
from generalagent.server.errors import HttpError
from generalagent.server.responses import as_failure
from generalagent.server.service import Service
from generalagent.settings import Settings, read_env_file
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Runner

_TO_STOP = 2  # seconds that cancelled work has to end
_TO_ANSWER = 5  # seconds before Lambda's limit at which work is cancelled
_OUT_OF_TIME = "The call was stopped, as it was about to pass the function's Timeout on Lambda."


class _DeployedProject(Project):
    """It has no `.env`. The variables that were there are the function's, and `.env.example` names them."""

    def environment(self) -> dict[str, str]:
        example = self.folder / ".env.example"
        names = read_env_file(example) if example.is_file() else {}
        given = {name: os.environ[name] for name in names if name in os.environ}
        return given | super().environment()


class Handler:
    def __init__(self, folder: Path, auto_run: bool) -> None:
        self._settings = Settings.from_layers([("environment", os.environ)])
        if not self._settings.token:
            raise SettingsError(
                "GENERALAGENT_TOKEN is not set, and a function URL is open to everyone. "
                "Deploy again with the template's Token parameter."
            )
        self._token = self._settings.token
        self._auto_run = auto_run
        self._project = _DeployedProject(folder)
        self._model = cache(partial(choose_model, self._settings))
        self._scratch = Scratch()
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)

    def __call__(self, event: Any, context: LambdaContext) -> Reply:
        if not isinstance(event, dict) or "requestContext" not in event:
            raise AgentError("This function answers HTTP requests, and the event is none. Call its function URL.")
        with self._scratch.for_call() as folder:
            self._project.log_path = folder / "runs.jsonl"
            try:
                return fitted(self._answer(event, context))
            finally:
                _pass_on_log(self._project.log_path)

    def _answer(self, event: dict[str, Any], context: LambdaContext) -> Reply:
        with closing(Runner(self._project, self._settings)) as runner:
            service = Service(runner, self._settings, self._model, self._auto_run)
            app = _within(_seconds_for_work(context), application(service, self._token))
            try:
                return Mangum(app, lifespan="off")(event, context)
            finally:
                self._end_leftover_work()

    def _end_leftover_work(self) -> None:
        leftover = asyncio.all_tasks(self._loop)
        for work in leftover:
            if not work.cancelling():  # a second time would interrupt its clearing up
                work.cancel()
        if leftover:
            self._loop.run_until_complete(asyncio.wait(leftover, timeout=_TO_STOP))


def _seconds_for_work(context: LambdaContext) -> float:
    left = context.get_remaining_time_in_millis() / 1000
    return max(left - _TO_ANSWER, left / 2)


def _within(seconds: float, app: ASGIApp) -> ASGI:
    """Answer 504 while there is time to. At its own limit, Lambda would kill the process and explain nothing."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        held = HeldReply()
        limit = asyncio.timeout(seconds)
        with suppress(TimeoutError):
            async with limit:
                await app(scope, receive, held.send)
        if limit.expired():
            await as_failure(HttpError(504, _OUT_OF_TIME), Secrets())(scope, receive, send)
            return
        for message in held.messages:
            await send(message)

    return limited


def _pass_on_log(path: Path) -> None:
    """Nobody can read a file here, but what is printed goes to CloudWatch."""
    with suppress(OSError):
        sys.stdout.write(path.read_text(encoding="utf-8"))
        sys.stdout.flush()

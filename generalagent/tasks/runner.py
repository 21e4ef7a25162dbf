"""Runs a compiled task in a child process, with no model.

The child reads one line of JSON, the request, from its stdin, which is a socket. Each reply is a line there: `text` or
`event` for progress, and then `result` or `error`. `results.py` says how values are written.
"""

import asyncio
import datetime
import json
import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from generalagent.common.fileio import cause
from generalagent.common.masking import Secrets, StreamMasker
from generalagent.runtime.capture import Capture
from generalagent.runtime.pipes import Channel, ChildGoneError, NonsenseError, OutputPipe
from generalagent.runtime.processes import Family, describe_exit
from generalagent.settings import KEY_VARIABLES, Settings
from generalagent.tasks import results
from generalagent.tasks.code import TaskCode
from generalagent.tasks.errors import ArgumentError, ProjectError, TaskFailedError, TaskTimeoutError
from generalagent.tasks.functions import Function
from generalagent.tasks.parameters import LARGEST_SAFE_INTEGER, LongInteger
from generalagent.tasks.project import Project
from generalagent.tasks.run_log import RunLog, for_log

# Gets "output" and what the task prints, "text" and raw progress, or "event" and a JSON value.
Report = Callable[[str, Any], None]
LARGEST_RESULT = 50_000_000
_MOST_ZEROS = 100


@dataclass(frozen=True)
class _Job:
    name: str
    arguments: dict[str, Any]
    request: dict[str, Any]
    read: Callable[[str], Any] = results.as_plain
    logged: dict[str, str] = field(default_factory=dict)  # what its line in the log has besides the usual


def progress_text(kind: str, value: Any) -> str:
    """Give one report as text to print."""
    if kind == "event":
        return json.dumps(value, ensure_ascii=False) + "\n"
    return str(value)


class Runner:
    """One runner serves many calls at once. Each has a process of its own, and `close` ends whatever they left."""

    def __init__(
        self, project: Project, settings: Settings, loads_env: bool = True, family: Family | None = None
    ) -> None:
        """Without `loads_env`, tasks do not get the variables of the project's `.env`.

        With an agent's `family`, they run where its blocks do.
        """
        self.project = project
        self._settings = settings
        self._family = family or Family()
        self._loads_env = loads_env
        self.secrets = settings.secrets()
        self.secrets.watch(project.folder)
        self._inherited = self.secrets.scrub(os.environ)

    async def run(
        self,
        name: str,
        code: TaskCode,
        arguments: dict[str, Any],
        report: Report,
        *,
        cwd: Path,
        files: Path | None = None,
        timeout: float | None = None,
        writes_bytecode: bool = True,
        description: str = "",
    ) -> Any:
        """Run a task, log the run, and give the task's return value.

        `arguments` have been converted. `files` lies over the project's data. Without `writes_bytecode` the project
        gets no `__pycache__`, and its modules are compiled at each run. Code that is stored nowhere comes with
        its `description`, and both go in the log.
        """
        request = self._request(self._functions_for(code), arguments, files, writes_bytecode)
        request |= {"file": str(self.project.code_path(name)), "source": code.text, **code.calling}
        logged = {"description": description, "code": code.source} if description else {}
        return await self._run(_Job(name, arguments, request, logged=logged), report, cwd, timeout)

    async def call_function(
        self, function: Function, positional: Sequence[Any], named: dict[str, Any], report: Report, cwd: Path
    ) -> Any:
        """Run one of the project's functions as a task is run. Dates and the like in its value keep their types."""
        names = list(function.signature.parameters)
        in_order = {}
        for place, value in enumerate(positional):
            has_name = place < len(names) and names[place] not in named
            in_order[names[place] if has_name else str(place)] = value  # so that a password is known by its name
        arguments = in_order | named
        request = self._request([function], arguments, files=None, writes_bytecode=False)
        request["in_order"] = list(in_order)
        return await self._run(_Job(function.name, arguments, request, results.as_typed), report, cwd, timeout=None)

    def close(self) -> None:
        self._family.close()

    async def _run(self, job: _Job, report: Report, cwd: Path, timeout: float | None) -> Any:
        seconds = timeout or self.project.options.timeout
        began = time.time()
        ending = {"status": "interrupted"}
        secrets = self.secrets.with_arguments(job.arguments)
        try:
            async with asyncio.timeout(seconds):
                value = await self._call(job, report, cwd, secrets)
            ending = {"status": "done", "result": for_log(value)}
            return value
        except TimeoutError:
            ending = {"status": "timeout"}
            raise TaskTimeoutError(f"The task {job.name} was stopped at its time limit of {seconds:g} s.") from None
        except TaskFailedError as error:
            ending = {"status": "failed", "error": error.details or str(error)}
            raise
        except ProjectError as error:
            ending = {"status": "failed", "error": str(error)}
            raise
        finally:
            RunLog(self.project.log_path, secrets).add(job.name, began, job.arguments, job.logged | ending)

    def _request(
        self, functions: list[Function], arguments: dict[str, Any], files: Path | None, writes_bytecode: bool
    ) -> dict[str, Any]:
        data_folders = [self.project.folder / "data"]
        if files:
            data_folders.insert(0, files)
        return {
            "project": str(self.project.folder),
            "data": [str(folder) for folder in data_folders],
            "functions": [_described(function) for function in functions],
            "longest_line": LARGEST_RESULT,
            "arguments": _tagged(arguments),
            "writes_bytecode": writes_bytecode,
        }

    def _functions_for(self, code: TaskCode) -> list[Function]:
        """Find the functions that the code calls, and raise if one is gone."""
        catalogue = self.project.catalogue()
        available = catalogue.functions
        compiled_with = code.origin.functions if code.origin else {}
        gone = sorted(name for name in compiled_with if name in code.names and name not in available)
        if gone or code.origin is None:
            catalogue.whole()  # a function that it needs may be in a file that cannot be read
        if gone and not code.is_edited:
            names = ", ".join(gone)
            raise ProjectError(f"The task needs {names}, no longer in functions/. Run: generalagent task migrate")
        return [available[name] for name in code.calls_among(available)]

    async def _call(self, job: _Job, report: Report, cwd: Path, secrets: Secrets) -> Any:
        environment = self._environment(secrets)
        channel = Channel(longest_line=LARGEST_RESULT)
        capture = Capture(secrets, lambda text: report("output", text), lambda: Path(os.devnull))
        with closing(capture), closing(OutputPipe(lasting=False)) as output, output.streaming(capture.write):
            self._start(channel, output, environment, cwd)
            try:
                await channel.send(**job.request)
                return await self._follow(job, channel, report, secrets)
            except ChildGoneError:
                how = describe_exit(channel.close())
                raise TaskFailedError(f"The task {job.name} {how}, with no result.") from None
            finally:
                self._family.end_group(channel.child)
                channel.close()

    def _environment(self, secrets: Secrets) -> dict[str, str]:
        """Give a task's variables, and note any keys for the agent among them, which not even a result may hold."""
        if not self._loads_env:
            return self._inherited
        own = self.project.environment()
        secrets.add(own.get(variable, "") for variable in KEY_VARIABLES)
        return self._inherited | own

    def _start(self, channel: Channel, output: OutputPipe, environment: dict[str, str], cwd: Path) -> None:
        command = self.project.language.command(self.project, self._settings)
        try:
            streams = (channel.theirs.fileno(), output.writer, output.writer)
            child = self._family.spawn_for_blocks(command, environment, cwd, streams, brief=True)
        except OSError as error:
            raise ProjectError(f"Cannot start {command[0]}: {cause(error)}.") from error
        channel.connect(child)

    async def _follow(self, job: _Job, channel: Channel, report: Report, secrets: Secrets) -> Any:
        """Pass on the task's progress until it gives its result or its error. Only a result has others' secrets."""
        texts = StreamMasker(secrets)
        while True:
            line = secrets.mask_keys((await channel.read_line()).decode(errors="replace"))
            read = job.read if line.startswith('{"result"') else results.as_plain
            try:
                kind, value = read(line).popitem()
            except (ValueError, LookupError, AttributeError, ArithmeticError, RecursionError):
                raise NonsenseError from None
            text = texts.feed(value) if kind == "text" else texts.flush()
            if text:
                report("text", text)
            if kind in ("result", "error"):
                break
            if kind != "text":
                report(kind, secrets.mask_json(value))
            await asyncio.sleep(0)  # a task that reports without pause must still meet its time limit
        await channel.ended(within=2)  # files that it left open are flushed as it exits
        if kind == "error":
            value = secrets.mask_json(value)
            raise TaskFailedError(f"The task {job.name} failed: {value['message']}", value["traceback"])
        return value


def _described(function: Function) -> dict[str, Any]:
    """Say where a function is and what it takes, for a language that cannot ask the function itself."""
    parameters = function.signature.parameters.values()
    single = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "name": function.name,
        "module": function.module,
        "takes_writer": function.takes_writer,
        "parameters": [each.name for each in single],
        "needed": [each.name for each in single if each.default is each.empty],
        "takes_more": len(single) < len(parameters),
    }


def _tagged(value: Any) -> list[Any]:
    """Give a converted argument as its type's name and its content, which any language can read as JSON."""
    if isinstance(value, dict):
        return ["dict", [_tagged(pair) for pair in value.items()]]
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return [kind.__name__, [_tagged(item) for item in value]]
    if isinstance(value, datetime.date):
        return ["datetime" if isinstance(value, datetime.datetime) else "date", value.isoformat()]
    if isinstance(value, Path):
        return ["Path", str(value)]
    if isinstance(value, Decimal):
        return ["Decimal", _written_out(value)]
    if isinstance(value, LongInteger) or (isinstance(value, int) and abs(value) > LARGEST_SAFE_INTEGER):
        return ["int", str(int(value))]
    if isinstance(value, float) and not math.isfinite(value):
        return ["float", repr(float(value))]
    if not isinstance(value, str | int | float | None):
        raise ArgumentError(f"A {type(value).__name__} cannot be passed to a task or a function. Pass plain data.")
    return ["", value]


def _written_out(number: Decimal) -> str:
    """Give 0.00000001 and not 1E-8, for a language that takes a decimal as text."""
    is_small = number.is_finite() and -_MOST_ZEROS < number.adjusted() < 0
    return format(number, "f") if is_small else str(number)

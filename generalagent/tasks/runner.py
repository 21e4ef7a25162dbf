"""Runs a compiled task in a child process, with no model."""

import asyncio
import datetime
import json
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from generalagent.common.fileio import cause
from generalagent.common.text import clip
from generalagent.runtime import worker
from generalagent.runtime.capture import Capture
from generalagent.runtime.pipes import Channel, ChildGoneError, OutputPipe
from generalagent.runtime.processes import Family, describe_exit
from generalagent.settings import KEY_VARIABLES, Settings
from generalagent.tasks.code import Code
from generalagent.tasks.errors import ProjectError, TaskFailedError, TaskTimeoutError
from generalagent.tasks.modules import python_for
from generalagent.tasks.project import Project

# Gets "output" and what the task prints, "text" and raw progress, or "event" and a JSON value.
Report = Callable[[str, Any], None]
_SCRIPT = str(Path(worker.__file__).with_name("task.py"))
_LARGEST_LOG = 10_000_000


def progress_text(kind: str, value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n" if kind == "event" else str(value)


class Runner:
    """One runner serves many calls at once. Each has a process of its own, and `close` ends whatever they left."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self._settings = project, settings
        self._family = Family()
        self._secrets = settings.secrets()
        self._all_secrets = settings.secrets()  # with the project's own, which only a result may hold
        self._inherited = self._secrets.scrub(os.environ)

    async def run(
        self,
        name: str,
        code: Code,
        arguments: dict[str, Any],
        report: Report,
        *,
        cwd: Path,
        files: Path | None = None,
        timeout: float | None = None,
    ) -> Any:
        """The task's return value. `arguments` have been converted; `files` lies over the project's data."""
        project = self.project
        request = {
            "project": str(project.folder),
            "data": [str(folder) for folder in (files, project.folder / "data") if folder],
            "functions": self._functions(code),
            "file": str(project.paths(name)[1]),
            "source": code.text,
            "arguments": _tagged(arguments),
        }
        began, seconds, outcome = time.time(), timeout or project.options.timeout, {"status": "interrupted"}
        try:
            async with asyncio.timeout(seconds):
                value = await self._call(name, request, report, cwd)
            outcome = {"status": "done", "result": clip(json.dumps(value), 2000)}
            return value
        except TimeoutError:
            outcome = {"status": "timeout"}
            raise TaskTimeoutError(f"The task {name} was stopped at its time limit of {seconds:g} s.") from None
        except TaskFailedError as error:
            outcome = {"status": "failed", "error": clip(error.details or str(error), 4000)}
            raise
        finally:
            self._log(name, began, arguments, outcome)

    def close(self) -> None:
        self._family.close()

    def _functions(self, code: Code) -> list[tuple[str, str, bool]]:
        catalogue = self.project.catalogue()
        gone = sorted(code.names & code.origin.functions.keys() - catalogue.functions.keys()) if code.origin else []
        if gone or code.origin is None:
            catalogue.whole()  # a function that it needs may be in a file that cannot be read
        if gone and not code.is_edited:
            raise ProjectError(
                f"The task needs {', '.join(gone)}, no longer in functions/. Run: generalagent task migrate"
            )
        used = (catalogue.functions[name] for name in sorted(code.names & catalogue.functions.keys()))
        return [(function.name, function.module, function.takes_writer) for function in used]

    async def _call(self, name: str, request: dict[str, Any], report: Report, cwd: Path) -> Any:
        own = self.project.environment()
        self._secrets.add(own.get(variable, "") for variable in KEY_VARIABLES)
        self._all_secrets.add([*self._secrets.keys, *self.project.secrets().values()], shortest=8)
        python, channel = python_for(self.project, self._settings), Channel()
        capture = Capture(self._all_secrets, lambda text: report("output", text), lambda: Path(os.devnull))
        with closing(capture), closing(OutputPipe(lasting=False)) as output, output.streaming(capture.write):
            streams = {"stdin": channel.theirs, "stdout": output.writer, "stderr": output.writer}
            try:
                channel.connect(
                    self._family.spawn([*python, _SCRIPT], self._inherited | own, brief=True, cwd=cwd, **streams)
                )
            except OSError as error:
                raise ProjectError(f"Cannot start {python[0]}: {cause(error)}.") from error
            try:
                await channel.send(**request)
                while True:
                    line = (await channel.read_line()).decode()
                    secrets = self._secrets if line.startswith('{"result"') else self._all_secrets
                    ((kind, value),) = json.loads(secrets.mask(line)).items()
                    if kind not in ("result", "error"):
                        report(kind, value)
                        await asyncio.sleep(0)  # a task that reports without pause must still meet its time limit
                        continue
                    await channel.ended(within=2)  # files that it left open are flushed as it exits
                    if kind == "error":
                        raise TaskFailedError(f"The task {name} failed: {value[0]}", value[1])
                    return value
            except ChildGoneError:
                raise TaskFailedError(f"The task {name} {describe_exit(channel.close())}, with no result.") from None
            finally:
                self._family.end_group(channel.child)
                channel.close()

    def _log(self, name: str, began: float, arguments: dict[str, Any], outcome: dict[str, str]) -> None:
        when = datetime.datetime.fromtimestamp(began).astimezone().isoformat(timespec="seconds")
        entry = {"time": when, "task": name, "arguments": clip(json.dumps(arguments, default=str), 2000)}
        line = json.dumps(entry | outcome | {"seconds": round(time.time() - began, 3)})
        path = self.project.folder / "logs" / "runs.jsonl"
        with suppress(OSError):  # a read-only project can still run
            path.parent.mkdir(0o700, exist_ok=True)
            with path.open("a") as log:  # our own file, which a container may link to /dev/stdout
                log.write(self._all_secrets.mask(line) + "\n")
                if log.tell() > _LARGEST_LOG:
                    path.replace(path.with_name("runs.old.jsonl"))


def _tagged(value: Any) -> list[Any]:
    """A converted argument as JSON that keeps its type, whichever version of Python reads it."""
    if isinstance(value, list | tuple | set | dict):
        return [type(value).__name__, [*map(_tagged, value.items() if isinstance(value, dict) else value)]]
    if isinstance(value, datetime.date):
        return [type(value).__name__, value.isoformat()]
    if isinstance(value, Path | Decimal):
        return ["Path" if isinstance(value, Path) else "Decimal", str(value)]
    return ["", value]

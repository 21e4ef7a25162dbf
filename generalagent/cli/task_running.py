"""Runs a task for `task run` and `task adhoc`, and puts its result or its error where the options say."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from generalagent.cli.options import say, together
from generalagent.common.text import printable
from generalagent.errors import AgentError

if TYPE_CHECKING:
    from generalagent.settings import Settings
    from generalagent.tasks.code import TaskCode
    from generalagent.tasks.project import Project

_OUTPUT = click.Path(dir_okay=False, path_type=Path)
run_options = together(
    click.option("--output", type=_OUTPUT, metavar="F", help="Write the result here, not to stdout."),
    click.option("--error", type=_OUTPUT, metavar="F", help="If it fails, write the error here too, as JSON."),
    click.option(
        "--files",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        metavar="DIR",
        help="Run in this folder; its files join DATA_FILES.",
    ),
    click.option("--timeout", type=click.FloatRange(min=0.01), metavar="SECONDS", help="By default, the project's."),
)


@contextmanager
def reporting_errors(name: str, path: Path | None) -> Iterator[None]:
    """Print a failed task's traceback, and write the error to `path` too if there is one."""
    try:
        yield
    except AgentError as error:
        details = getattr(error, "details", "")
        sys.stderr.write(printable(details))
        if path:
            _write_json(path, {"task": name, "error": str(error), "traceback": details})
        raise


def execute(
    project: "Project",
    settings: "Settings",
    name: str,
    code: "TaskCode",
    arguments: dict[str, Any],
    options: dict[str, Any],
    loads_env: bool = True,
    description: str = "",
) -> None:
    """Run a task. Its progress goes to stderr, and its result to stdout or `--output`."""
    import asyncio

    from generalagent.tasks.runner import Runner

    files = options["files"]
    cwd = files or Path.cwd()
    with closing(Runner(project, settings, loads_env)) as runner:
        run = runner.run(
            name, code, arguments, _report, cwd=cwd, files=files, timeout=options["timeout"], description=description
        )
        result = asyncio.run(run)
    _deliver(result, options)


def execute_confined(
    project: "Project",
    settings: "Settings",
    description: str,
    code: "TaskCode",
    options: dict[str, Any],
    loads_env: bool,
) -> None:
    """`execute`, for fresh code in the sandbox. It gets a workspace, so that `generalagent undo` takes it back."""
    import asyncio

    from generalagent.tasks.confined import AdhocRun
    from generalagent.workspace import places, registry

    cwd = options["files"] or Path.cwd()
    workspace = places.for_one_shot()
    run = AdhocRun(
        project, description, code, _report, loads_env=loads_env, files=options["files"], seconds=options["timeout"]
    )
    try:
        result = asyncio.run(run.run(settings, say, workspace=workspace, cwd=cwd))
    finally:
        registry.remember(workspace, cwd, chat=False)
    _deliver(result, options)


def _report(kind: str, value: Any) -> None:
    from generalagent.tasks.runner import progress_text

    print(printable(progress_text(kind, value)), end="", file=sys.stderr, flush=True)


def _deliver(result: Any, options: dict[str, Any]) -> None:
    if options["output"]:
        _write_json(options["output"], result)
    else:
        click.echo(json.dumps(result))


def _write_json(path: Path, value: Any) -> None:
    from generalagent.common.fileio import cause, write_atomically

    data = (json.dumps(value) + "\n").encode()
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(data)
        else:
            write_atomically(path.resolve(), data)
    except OSError as error:
        click.echo(data, nl=False)
        raise AgentError(f"Cannot write {path}: {cause(error)}. It went to stdout instead.") from error

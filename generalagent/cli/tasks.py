"""`generalagent task`: describing, listing and running tasks. The commands that need a model are in `compiling`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from generalagent.cli.options import say, together
from generalagent.cli.projects import in_project, json_option, open_project, quiet_settings, show
from generalagent.common.text import one_line, printable
from generalagent.errors import AgentError, NobodyToAskError

if TYPE_CHECKING:
    from generalagent.settings import Settings
    from generalagent.tasks.code import Code
    from generalagent.tasks.project import Project

_OUTPUT = click.Path(dir_okay=False, path_type=Path)
yes_option = click.option("-y", "--yes", is_flag=True, help="Overwrite code that was edited by hand.")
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


@click.group()
def task() -> None:
    """Describe, compile and run a project's tasks."""


def may_overwrite(name: str, code: "Code | None", yes: bool) -> None:
    """Raises unless the code is the compiler's own, or the user says yes."""
    import asyncio

    from generalagent.approval.tty import has_terminal
    from generalagent.cli.options import confirm

    if code and code.is_edited and not yes:
        if not has_terminal():
            raise NobodyToAskError(f"code/{name}.py was edited by hand, and is kept. To give that up, pass -y.")
        if not asyncio.run(confirm(f"code/{name}.py was edited by hand. Give up those edits?")):
            raise AgentError(f"code/{name}.py is kept as it is.")


@task.command()
@click.argument("name")
@click.argument("description", nargs=-1, required=True)
@in_project
def add(name: str, description: tuple[str, ...], **options: Any) -> None:
    """Describe a new task."""
    if (project := open_project(options)).has(name):
        raise AgentError(f"There is a task named {name} already. Use `task update` to change it.")
    project.describe(name, " ".join(description))
    say(f"Added. Next: generalagent task compile {name}")


@task.command()
@click.argument("name")
@click.argument("description", nargs=-1, required=True)
@in_project
def update(name: str, description: tuple[str, ...], **options: Any) -> None:
    """Change a task's description."""
    (project := open_project(options)).require(name)
    project.describe(name, " ".join(description))
    say("Updated. Next: generalagent task migrate")


@task.command()
@click.argument("name")
@yes_option
@in_project
def remove(name: str, yes: bool, **options: Any) -> None:
    """Delete a task and its code."""
    project = open_project(options)
    project.require(name)
    may_overwrite(name, None if yes else project.code(name), yes)
    for path in project.paths(name):
        path.unlink(missing_ok=True)


def _about(project: "Project", name: str) -> dict[str, Any]:
    code = None
    try:
        code, stale = project.code(name), project.why_stale(name)
        status = "not compiled" if code is None else f"stale: {stale}" if stale else "compiled"
        parameters = code and project.runnable(name).parameters.text
    except AgentError as error:
        parameters, status = None, f"broken: {error}"
    about = {"name": name, "description": project.description(name), "parameters": parameters, "status": status}
    return about | {"edited": bool(code and code.is_edited), "fixes": code.origin.fixes if code and code.origin else []}


@task.command("list")
@json_option
@in_project
def list_tasks(as_json: bool, **options: Any) -> None:
    """List the tasks, and whether each is up to date."""
    project = open_project(options)
    rows = [_about(project, name) for name in project.names()]
    lines = [
        f"{row['name']}({row['parameters'] or ''})  [{row['status']}{', edited by hand' * row['edited']}]\n"
        f"    {one_line(row['description'], 110)}"
        for row in rows
    ]
    show(rows, lines, as_json)


@task.command("show")
@click.argument("name")
@json_option
@in_project
def show_task(name: str, as_json: bool, **options: Any) -> None:
    """Print a task's description and code."""
    project = open_project(options)
    about, code = _about(project, name), project.code(name)
    described = "\nAlso: ".join([about["description"], *about["fixes"]])
    text = f"{name} [{about['status']}]\n\n{described}\n\n{code.source if code else ''}".rstrip()
    click.echo(json.dumps(about | {"code": code and code.source}, indent=1) if as_json else printable(text))


@task.command()
@json_option
@in_project
def functions(as_json: bool, **options: Any) -> None:
    """List the functions as the model sees them."""
    found = open_project(options).catalogue().whole().values()
    rows = [{"name": each.name, "file": f"functions/{each.module}.py", "header": each.header} for each in found]
    show(rows, [each.header + "\n" for each in found], as_json)


@task.group()
def example() -> None:
    """Choose which compiled tasks may serve as examples. With none chosen, all may."""


@example.command("add")
@click.argument("name")
@in_project
def add_example(name: str, **options: Any) -> None:
    """Choose a task."""
    (project := open_project(options)).runnable(name)
    project.pin_examples([*project.pinned_examples(), name])


@example.command("remove")
@click.argument("name")
@in_project
def remove_example(name: str, **options: Any) -> None:
    """Drop a task from those chosen."""
    if name not in (pinned := (project := open_project(options)).pinned_examples()):
        raise AgentError(f"{name} is not a chosen example.")
    project.pin_examples([each for each in pinned if each != name])


@example.command("list")
@json_option
@in_project
def list_examples(as_json: bool, **options: Any) -> None:
    """List those chosen."""
    if not (pinned := open_project(options).pinned_examples()):
        say("None are chosen, so the most similar compiled tasks are picked automatically.")
    show(pinned, pinned, as_json)


@task.command("run", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("name")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@run_options
@in_project
def run_task(name: str, args: tuple[str, ...], **options: Any) -> None:
    """Run a task with no model, and print its result as JSON. ARGS go in order, or as name=value."""
    with reporting_errors(name, options["error"]):
        project = open_project(options)
        code = project.runnable(name)
        if clash := next(
            (each for each in code.parameters.names if options.get(each) and f"{each}=" not in str(args)), None
        ):
            raise AgentError(f"--{clash} is an option of `task run`. Give the task's own {clash} as {clash}=VALUE.")
        arguments = code.parameters.from_words(args)
        if stale := project.why_stale(name):
            say(f"Note: {stale} since this task was compiled. See `generalagent task migrate`.")
        execute(project, quiet_settings(options), name, code, arguments, options)


@contextmanager
def reporting_errors(name: str, path: Path | None) -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        details = getattr(error, "details", "")
        sys.stderr.write(printable(details))
        if path:
            _write(path, {"task": name, "error": str(error), "traceback": details})
        raise


def execute(
    project: "Project",
    settings: "Settings",
    name: str,
    code: "Code",
    arguments: dict[str, Any],
    options: dict[str, Any],
) -> None:
    import asyncio
    from contextlib import closing

    from generalagent.tasks.runner import Runner, progress_text

    def report(kind: str, value: Any) -> None:
        print(printable(progress_text(kind, value)), end="", file=sys.stderr, flush=True)

    files = options["files"]
    with closing(Runner(project, settings)) as runner:
        run = runner.run(
            name, code, arguments, report, cwd=files or Path.cwd(), files=files, timeout=options["timeout"]
        )
        result = asyncio.run(run)
    if options["output"]:
        _write(options["output"], result)
    else:
        click.echo(json.dumps(result))


def _write(path: Path, value: Any) -> None:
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

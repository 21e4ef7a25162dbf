"""`generalagent task`: describing, listing and running tasks. The commands that need a model are in `compiling`."""

import json
from typing import TYPE_CHECKING, Any, TypedDict

import click

from generalagent.cli.options import confirm, say
from generalagent.cli.projects import in_project, json_option, open_project, quiet_settings, show
from generalagent.cli.task_running import execute, reporting_errors, run_options
from generalagent.common.text import one_line, printable
from generalagent.errors import AgentError, NobodyToAskError

if TYPE_CHECKING:
    from generalagent.tasks.code import TaskCode
    from generalagent.tasks.project import Project

yes_option = click.option("-y", "--yes", is_flag=True, help="Overwrite code that was edited by hand.")


class _TaskRow(TypedDict):
    """A task as `--json` prints it."""

    name: str
    description: str
    parameters: str | None
    status: str
    edited: bool
    fixes: list[str]


@click.group()
def task() -> None:
    """Describe, compile and run a project's tasks."""


def may_overwrite(project: "Project", name: str, code: "TaskCode | None", yes: bool) -> None:
    """Raise unless the code is the compiler's own, or the user says yes."""
    import asyncio

    from generalagent.approval.tty import has_terminal

    if yes or code is None or not code.is_edited:
        return
    file = project.code_name(name)
    hint = f" If it is right as it is, run: generalagent task keep {name}" if project.why_stale(name) else ""
    if not has_terminal():
        raise NobodyToAskError(f"{file} was edited by hand, and is kept. To give that up, pass -y.{hint}")
    if not asyncio.run(confirm(f"{file} was edited by hand. Give up those edits?")):
        raise AgentError(f"{file} is kept as it is.{hint}")


@task.command()
@click.argument("name")
@click.argument("description", nargs=-1, required=True)
@in_project
def add(name: str, description: tuple[str, ...], **options: Any) -> None:
    """Describe a new task."""
    project = open_project(options)
    if project.has(name):
        raise AgentError(f"There is a task named {name} already. Use `task update` to change it.")
    project.describe(name, " ".join(description))
    say(f"Added. Next: generalagent task compile {name}")


@task.command()
@click.argument("name")
@click.argument("description", nargs=-1, required=True)
@in_project
def update(name: str, description: tuple[str, ...], **options: Any) -> None:
    """Change a task's description."""
    project = open_project(options)
    if project.description(name):
        adopt(project, name)  # code that was written by hand is for the old description
    project.describe(name, " ".join(description))
    why = project.why_stale(name)
    if why and project.code(name):
        say(f"Updated. It will not run until: generalagent task migrate (or: generalagent task keep {name})")
    else:
        say(f"Updated. Next: generalagent task compile {name}" if why else "Updated.")


def adopt(project: "Project", name: str) -> bool:
    """Record what hand-written code is for and which functions it calls, so that a later change to them is noticed."""
    try:
        return not project.why_stale(name) and project.well_formed(name).is_edited and project.keep(name)
    except AgentError:  # it is broken, which `list` and `run` say
        return False


@task.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@in_project
def keep(names: tuple[str, ...], **options: Any) -> None:
    """Say that a stale task's code is still right."""
    project = open_project(options)
    for name in names:
        misfits = project.misfits(name)
        if misfits:
            raise AgentError(f"{name} cannot be kept. {' '.join(misfits)} Mend it, or run: generalagent task migrate")
        project.keep(name)
        say(f"Kept {project.code_name(name)}. It is up to date.")


@task.command()
@click.argument("name")
@json_option
@in_project
def history(name: str, as_json: bool, **options: Any) -> None:
    """List the code that a task had before."""
    project = open_project(options)
    project.code_path(name)  # it refuses what cannot be a name
    versions = project.replaced.versions(name)
    if not versions:
        project.require(name)
        say(f"No code of {name} has been replaced.")
    rows = [{"version": each.number, "replaced": each.time, "file": str(each.path)} for each in versions]
    show(rows, [f"{row['version']}  replaced {row['replaced']}  {row['file']}" for row in rows], as_json)


@task.command()
@click.argument("name")
@click.argument("version", type=int, required=False)
@in_project
def restore(name: str, version: int | None, **options: Any) -> None:
    """Bring back replaced or removed code: the latest, or a VERSION from `history`."""
    project = open_project(options)
    number = project.restore(name, version)
    say(f"Restored version {number} of {project.code_name(name)}.")
    why = project.why_stale(name)
    if why:
        say(f"It is stale: {why}. If it is right as it is, run: generalagent task keep {name}")


@task.command()
@click.argument("name")
@yes_option
@in_project
def remove(name: str, yes: bool, **options: Any) -> None:
    """Delete a task and its code."""
    project = open_project(options)
    project.require(name)
    if not yes:  # with -y, even code that cannot be read is removed
        may_overwrite(project, name, project.code(name), yes)
    had_code = project.code_path(name).is_file()
    project.remove(name)
    if had_code:
        say(f"Removed. To bring it back: generalagent task restore {name}")


def _row_for(project: "Project", name: str) -> _TaskRow:
    code = None
    parameters = None
    status = "not compiled"
    try:
        code = project.code(name)
        if code:
            stale = project.why_stale(name)
            status = f"stale: {stale}" if stale else "compiled"
            parameters = project.well_formed(name).parameters.text
    except AgentError as error:
        status = f"broken: {error}"
    return _TaskRow(
        name=name,
        description=project.description(name),
        parameters=parameters,
        status=status,
        edited=code is not None and code.is_edited,
        fixes=code.origin.fixes if code and code.origin else [],
    )


def _as_text(row: _TaskRow) -> str:
    parameters = row["parameters"] or ""
    status = row["status"]
    if row["edited"]:
        status += ", edited by hand"
    return f"{row['name']}({parameters})  [{status}]\n    {one_line(row['description'], 110)}"


@task.command("list")
@json_option
@in_project
def list_tasks(as_json: bool, **options: Any) -> None:
    """List the tasks, and whether each is up to date."""
    project = open_project(options)
    rows = [_row_for(project, name) for name in project.names()]
    show(rows, [_as_text(row) for row in rows], as_json)


@task.command("show")
@click.argument("name")
@json_option
@in_project
def show_task(name: str, as_json: bool, **options: Any) -> None:
    """Print a task's description and code."""
    project = open_project(options)
    row = _row_for(project, name)
    code = project.code(name)
    source = code.source if code else None
    if as_json:
        click.echo(json.dumps({**row, "code": source}, indent=1))
        return
    description = "\nAlso: ".join([row["description"], *row["fixes"]])
    text = f"{name} [{row['status']}]\n\n{description}\n\n{source or ''}"
    click.echo(printable(text.rstrip()))


@task.command()
@json_option
@in_project
def functions(as_json: bool, **options: Any) -> None:
    """List the functions as the model sees them."""
    project = open_project(options)
    found = project.catalogue().whole().values()
    rows = [
        {"name": each.name, "file": f"functions/{each.module}{project.language.suffix}", "header": each.header}
        for each in found
    ]
    show(rows, [each.header + "\n" for each in found], as_json)


@task.group()
def example() -> None:
    """Choose which compiled tasks may serve as examples. With none chosen, all may."""


@example.command("add")
@click.argument("name")
@in_project
def add_example(name: str, **options: Any) -> None:
    """Choose a task."""
    project = open_project(options)
    project.well_formed(name)
    project.pin_examples([*project.pinned_examples(), name])


@example.command("remove")
@click.argument("name")
@in_project
def remove_example(name: str, **options: Any) -> None:
    """Drop a task from those chosen."""
    project = open_project(options)
    pinned = project.pinned_examples()
    if name not in pinned:
        raise AgentError(f"{name} is not a chosen example.")
    project.pin_examples([each for each in pinned if each != name])


@example.command("list")
@json_option
@in_project
def list_examples(as_json: bool, **options: Any) -> None:
    """List those chosen."""
    pinned = open_project(options).pinned_examples()
    if not pinned:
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
        _refuse_clashes(code.parameters.names, args, options)
        arguments = code.parameters.from_words(args)
        execute(project, quiet_settings(options), name, code, arguments, options)


def _refuse_clashes(parameters: list[str], words: tuple[str, ...], options: dict[str, Any]) -> None:
    """Raise if an option such as `--output` was probably meant for the task's parameter of that name."""
    for name in parameters:
        is_given_by_name = any(f"{name}=" in word for word in words)
        if options.get(name) and not is_given_by_name:
            raise AgentError(f"--{name} is an option of `task run`. Give the task's own {name} as {name}=VALUE.")

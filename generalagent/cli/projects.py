"""The commands for a project as a whole: `init`, `module`, `serve` and `export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from generalagent.cli.options import FOLDER, debug_option, load_settings, model_options, sandbox_options, say, together
from generalagent.common.text import listed, printable
from generalagent.errors import AgentError
from generalagent.tasks import RUNTIMES, project_around

if TYPE_CHECKING:
    from generalagent.settings import Settings
    from generalagent.tasks.language import Dependencies
    from generalagent.tasks.project import Project

_project_option = click.option("--project", type=FOLDER, metavar="DIR", help="By default, the one around this folder.")
in_project = together(_project_option, debug_option)
with_model = together(_project_option, model_options)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_project(options: dict[str, Any]) -> "Project":
    """Open the project that `--project` names exactly, or else the one around the current folder."""
    from generalagent.tasks.project import Project

    named = options["project"]
    folder = named or Path.cwd()
    found = project_around(folder)
    is_another_project = named and found != named.resolve()
    if found is None or is_another_project:
        raise AgentError(f"There is no project at {folder}. Make one with `generalagent init DIR`, or pass --project.")
    return Project(found)


def quiet_settings(options: dict[str, Any]) -> "Settings":
    """Load the settings for work with no model, which has no need to ask about `./.env`."""
    return load_settings(options, review=False)


def show(rows: list[Any], lines: list[str], as_json: bool) -> None:
    """Print the rows as JSON, or else the lines as text."""
    if as_json:
        click.echo(json.dumps(rows, indent=1))
    elif lines:
        click.echo(printable("\n".join(lines)))


@click.command()
@click.argument("directory", type=FOLDER, metavar="DIR")
@click.option(
    "--runtime", type=click.Choice(RUNTIMES), help="The language of its functions and tasks; python by default."
)
def init(directory: Path, runtime: str | None) -> None:
    """Make a project for tasks."""
    from generalagent.tasks.project import Project

    files = f"functions/*{Project.create(directory, runtime).language.suffix}"
    click.echo(f"Made a project in {directory}. Put functions in {files}, then: generalagent task add NAME DESCRIPTION")


@click.group()
def module() -> None:
    """Manage a project's dependencies, with pip in its own virtualenv or with npm."""


def _modules(options: dict[str, Any]) -> "Dependencies":
    project = open_project(options)
    return project.language.dependencies(project, quiet_settings(options))


@module.command("add")
@click.argument("requirements", nargs=-1, required=True)
@in_project
def add_module(requirements: tuple[str, ...], **options: Any) -> None:
    """Install packages, and record them in requirements.txt or package.json."""
    _modules(options).add(list(requirements))


@module.command("remove")
@click.argument("names", nargs=-1, required=True)
@in_project
def remove_module(names: tuple[str, ...], **options: Any) -> None:
    """Uninstall packages, and drop them from requirements.txt or package.json."""
    _modules(options).remove(list(names))


@module.command("install")
@in_project
def install_modules(**options: Any) -> None:
    """Install all of requirements.txt or package.json."""
    _modules(options).install()


@module.command("list")
@json_option
@in_project
def list_modules(as_json: bool, **options: Any) -> None:
    """List the requirements, and the installed versions."""
    rows = []
    lines = []
    for requirement, version in _modules(options).versions().items():
        rows.append({"requirement": requirement, "installed": version})
        lines.append(f"{requirement}  ({version or 'not installed'})")
    show(rows, lines, as_json)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="8000 by default; 0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="Loopback by default. There is no TLS.")
@click.option("-y", "--auto-run", is_flag=True, help="Let requests run freshly generated code.")
@sandbox_options
@with_model
def serve(port: int, host: str, auto_run: bool, **options: Any) -> None:
    """Serve a project's tasks over HTTP."""
    import gc
    import secrets
    from contextlib import closing
    from importlib.util import find_spec

    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise AgentError("The server needs its extra. In the project's clone: pip install '.[serve]'")
    from generalagent.llm import choose_model
    from generalagent.server import app
    from generalagent.server.service import Service
    from generalagent.tasks.runner import Runner

    project = open_project(options)
    settings = load_settings(options)
    token = settings.token or secrets.token_urlsafe(32)
    with app.listen(host, port) as listener, closing(Runner(project, settings)) as runner:
        service = Service(runner, settings, lambda: choose_model(settings, options["model"]), auto_run)
        service.check_sandbox()
        chosen_port = listener.getsockname()[1]
        click.echo(f"Serving {project.folder} on http://{host}:{chosen_port}")
        if not settings.token:
            click.echo(f"Token: {token}")
        gc.enable()
        app.serve(service, token, listener)


@click.command()
@click.argument("directory", type=FOLDER, metavar="DIR")
@click.option("--lambda", "for_lambda", is_flag=True, help="Add a handler and a SAM template for AWS Lambda.")
@in_project
def export(directory: Path, for_lambda: bool, **options: Any) -> None:
    """Export a project as a standalone agent."""
    from generalagent.tasks import export as exporting
    from generalagent.tasks.lambda_export import LONGEST_TASK

    project = open_project(options)
    left_out = exporting.export(project, directory, quiet_settings(options), for_lambda)
    if for_lambda and project.options.timeout > LONGEST_TASK:
        say(f"On Lambda a task has about {LONGEST_TASK} s, which is less than this project's timeout.")
    if left_out:
        say(f"Left out, as hidden, ignored, named like credentials or linked from elsewhere: {listed(left_out, 200)}")
    uncompiled = project.stale_names()
    if uncompiled:
        say(f"These tasks have no code yet; see `generalagent task compile`: {listed(uncompiled)}")
    click.echo(f"Exported to {directory}. Its README.md says how to run it.")

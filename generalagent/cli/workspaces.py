"""The commands that look at a workspace or move it through time, with no model."""

import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from generalagent.cli.options import FOLDER, debug_option, say, together, trust_option, workspace_option
from generalagent.common.text import one_line, printable

if TYPE_CHECKING:
    from generalagent.agent import Agent

_opening = together(workspace_option, trust_option, debug_option)


def _existing(workspace: Path | None) -> Path:
    from generalagent.workspace import registry

    return registry.existing(workspace) if workspace else registry.latest_here()


def _with_agent(options: dict[str, Any], work: "Callable[[Agent], Awaitable[Any]]") -> Any:
    import asyncio

    from generalagent.agent import Agent
    from generalagent.cli.start import offer_trust
    from generalagent.events.plain_text import remark

    async def main() -> Any:
        async with Agent(_existing(options["workspace"]), trust=options["trust"]) as agent:
            await offer_trust(agent)
            for event in agent.take_notices():
                say(remark(event))
            return await work(agent)

    return asyncio.run(main())


@click.command()
@workspace_option
@click.option("--format", "kind", type=click.Choice(["markdown", "json"]), default="markdown")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--all", "with_undone", is_flag=True, help="Undone turns too.")
@debug_option
def log(workspace: Path | None, kind: str, as_json: bool, with_undone: bool, debug: bool) -> None:
    """Print a workspace's conversation."""
    from contextlib import closing

    from generalagent.workspace import transcript
    from generalagent.workspace.database import Database
    from generalagent.workspace.log import Log

    with closing(Database(_existing(workspace), read_only=True)) as database:
        entries = Log(database).all_with_notes()
        undone = Log(database).abandoned() if with_undone else []
    entries = sorted([*entries, *undone], key=lambda entry: entry.id or sys.maxsize)  # the notes that wait have no id
    render = transcript.as_json if as_json or kind == "json" else transcript.as_markdown
    text = render(entries, {entry.id for entry in undone})
    click.echo(printable(text) if sys.stdout.isatty() else text, nl=False)


@click.command()
@click.option("--keep", multiple=True, metavar="PATH", help="Leave this file or folder as it is.")
@_opening
def undo(keep: tuple[str, ...], **options: Any) -> int:
    """Take back the last turn: messages, variables, shell state, files and git."""
    paths = [os.path.abspath(path) for path in keep]
    return _report(_with_agent(options, lambda agent: agent.undo(paths)), "undo")


@click.command()
@_opening
def redo(**options: Any) -> int:
    """Reverse the last undo."""
    return _report(_with_agent(options, lambda agent: agent.redo()), "redo")


def _report(moved: Any, verb: str) -> int:
    from generalagent.workspace.reports import describe_move

    click.echo(printable(describe_move(moved, verb)))
    return 0 if moved else 1


@click.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--list", "lists", is_flag=True, help="Show the stored versions of PATH.")
@click.option("--number", type=int, metavar="N", help="Bring back the Nth of them.")
@_opening
def restore(path: str | None, lists: bool, number: int | None, **options: Any) -> int:
    """Bring back the version of PATH that an undo last took away."""
    from generalagent.workspace import reports

    async def work(agent: "Agent") -> int:
        if path is None:
            click.echo(printable(reports.describe_taken(agent.taken_away())))
            return 0
        place = agent.locate(path, Path.cwd())
        if lists:
            click.echo(printable(reports.describe_versions(agent.versions(place))))
            return 0
        restored = await agent.restore(place, number)
        click.echo(printable(reports.describe_restore(restored)))
        return 1 if restored.reasons else 0

    status: int = _with_agent(options, work)
    return status


@click.command()
@click.argument("directory", type=FOLDER, metavar="DIR")
@_opening
def fork(directory: Path, **options: Any) -> None:
    """Copy a workspace, with its conversation and live state."""
    import shlex

    from generalagent.workspace import registry

    async def copy(agent: "Agent") -> Path:
        target = await agent.fork(directory)
        registry.remember(target, agent.project, chat=False, used=False)
        return target

    target = _with_agent(options, copy)
    click.echo(f"Forked. Open it with: generalagent --workspace {shlex.quote(str(target))}")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def workspaces(as_json: bool) -> None:
    """List your workspaces, latest first."""
    import json

    from generalagent.workspace import registry

    known = registry.known()
    if as_json:
        rows = [
            {"workspace": str(k.directory), "folder": str(k.folder), "used": k.when, "first_message": k.first_message()}
            for k in known
        ]
        click.echo(json.dumps(rows, indent=1))
        return
    for entry in known:
        click.echo(f"{entry.when}  {printable(str(entry.directory))}  {one_line(entry.first_message(), 60)}")
    if not known:
        say("There are no workspaces yet.")

"""The commands that look at a workspace or move it through time, with no model."""

import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from generalagent.cli.options import FOLDER, debug_option, say, together, trust_option, workspace_option
from generalagent.common.text import one_line, printable

if TYPE_CHECKING:
    from generalagent.agent import Agent
    from generalagent.workspace.moving import Moved
    from generalagent.workspace.registry import Known

T = TypeVar("T")
_opening = together(workspace_option, trust_option, debug_option)


def _existing(workspace: Path | None) -> Path:
    from generalagent.workspace import registry

    return registry.existing(workspace) if workspace else registry.latest_here()


def _with_agent(workspace: Path | None, trust: bool, work: "Callable[[Agent], Awaitable[T]]") -> T:
    """Open the workspace, say what the user should know about it, and do `work`."""
    import asyncio

    from generalagent.agent import Agent
    from generalagent.cli.launch import offer_trust
    from generalagent.events.plain_text import remark

    async def main() -> T:
        async with Agent(_existing(workspace), trust=trust) as agent:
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
    from generalagent.common.masking import Secrets
    from generalagent.workspace import transcript

    secrets = Secrets()
    secrets.watch(Path())
    text = transcript.of_workspace(_existing(workspace), as_json or kind == "json", with_undone, secrets)
    click.echo(printable(text) if sys.stdout.isatty() else text, nl=False)


@click.command()
@click.option("--keep", multiple=True, metavar="PATH", help="Leave this file or folder as it is.")
@_opening
def undo(keep: tuple[str, ...], workspace: Path | None, trust: bool, debug: bool) -> int:
    """Take back the last turn: messages, variables, shell state, files and git."""
    paths = [os.path.abspath(path) for path in keep]
    moved = _with_agent(workspace, trust, lambda agent: agent.undo(paths))
    return _report(moved, "undo")


@click.command()
@_opening
def redo(workspace: Path | None, trust: bool, debug: bool) -> int:
    """Reverse the last undo."""
    moved = _with_agent(workspace, trust, lambda agent: agent.redo())
    return _report(moved, "redo")


def _report(moved: "Moved | None", verb: str) -> int:
    from generalagent.workspace.reports import describe_move

    click.echo(printable(describe_move(moved, verb)))
    return 0 if moved else 1


@click.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--list", "lists", is_flag=True, help="Show the stored versions of PATH.")
@click.option("--number", type=int, metavar="N", help="Bring back the Nth of them.")
@_opening
def restore(path: str | None, lists: bool, number: int | None, workspace: Path | None, trust: bool, debug: bool) -> int:
    """Bring back the version of PATH that an undo last took away."""
    from generalagent.workspace import reports

    async def work(agent: "Agent") -> int:
        if path is None:
            click.echo(printable(reports.describe_taken(agent.history.taken_away())))
            return 0
        place = agent.history.locate(path, Path.cwd())
        if lists:
            click.echo(printable(reports.describe_versions(agent.history.versions(place))))
            return 0
        restored = await agent.restore(place, number)
        click.echo(printable(reports.describe_restore(restored)))
        return 1 if restored.reasons else 0

    return _with_agent(workspace, trust, work)


@click.command()
@click.argument("directory", type=FOLDER, metavar="DIR")
@_opening
def fork(directory: Path, workspace: Path | None, trust: bool, debug: bool) -> None:
    """Copy a workspace, with its conversation and live state."""
    import shlex

    from generalagent.workspace import registry

    async def copy(agent: "Agent") -> Path:
        target = await agent.fork(directory)
        registry.remember(target, agent.project, chat=False, used=False)
        return target

    target = _with_agent(workspace, trust, copy)
    click.echo(f"Forked. Open it with: generalagent --workspace {shlex.quote(str(target))}")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def workspaces(as_json: bool) -> None:
    """List your workspaces, latest first."""
    import json

    from generalagent.workspace import registry

    known = registry.known()
    if as_json:
        click.echo(json.dumps([_as_row(entry) for entry in known], indent=1))
        return
    for entry in known:
        click.echo(f"{entry.when}  {printable(str(entry.directory))}  {one_line(entry.first_message(), 60)}")
    if not known:
        say("There are no workspaces yet.")


def _as_row(entry: "Known") -> dict[str, str]:
    return {
        "workspace": str(entry.directory),
        "folder": str(entry.folder),
        "used": entry.when,
        "first_message": entry.first_message(),
    }

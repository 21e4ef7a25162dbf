"""`generalagent forget`."""

import os
from pathlib import Path

import click

from generalagent.cli.options import FOLDER, confirm, debug_option
from generalagent.common.text import one_line, visible
from generalagent.errors import AgentError, NobodyToAskError


@click.command()
@click.argument("directory", type=FOLDER, metavar="[DIR]", required=False)
@click.option("-y", "--yes", is_flag=True, help="Delete it without asking.")
@debug_option
def forget(directory: Path | None, yes: bool, debug: bool) -> None:
    """Delete a workspace: the one in DIR, or this folder's latest."""
    from generalagent.workspace import forgetting, registry

    directory = _named(directory) if directory else registry.latest_here()
    with forgetting.locked(directory):
        if not yes:
            _ask(directory)
        forgetting.forget(directory)
    click.echo(f"Deleted the workspace in {visible(str(directory))}.")


def _named(directory: Path) -> Path:
    """The workspace's full path, with a link at its end left as it is."""
    import shlex

    from generalagent.workspace import database, registry

    resolved = Path(os.path.realpath(directory))
    if os.path.lexists(directory / database.FOLDER):
        return directory.absolute() if directory.is_symlink() else resolved
    lines = [
        f"  {entry.when}  {visible(shlex.quote(str(entry.directory)))}  {one_line(entry.first_message(), 60)}"
        for entry in registry.begun_in(resolved)
    ]
    hint = "These were begun there. Name the one to delete:" if lines else "`generalagent workspaces` lists yours."
    raise AgentError("\n".join([f"There is no workspace in {resolved}. {hint}", *lines]))


def _ask(directory: Path) -> None:
    """Raises unless the user says yes."""
    import asyncio

    from generalagent.approval.tty import has_terminal
    from generalagent.workspace import registry

    if not has_terminal():
        raise NobodyToAskError(f"There is no terminal to ask on, so {directory} is kept. To delete it, pass -y.")
    first = one_line(registry.first_message(directory), 60) or "(no messages)"
    question = (
        f"Workspace: {visible(str(directory))}\nIt began:  {first}\n"
        "Delete its conversation, its variables and the files that undo keeps, for good?"
    )
    if not asyncio.run(confirm(question)):
        raise AgentError("Nothing was deleted.")

"""`generalagent [PROMPT]`: the options of a chat or a one-shot."""

from typing import Any

import click

from generalagent.cli.options import (
    FILE,
    model_options,
    sandbox_options,
    timeout_option,
    together,
    trust_option,
    workspace_option,
)

agent_options = together(
    trust_option,
    click.option("-y", "--auto-run", is_flag=True, help="Run actions without asking."),
    sandbox_options,
    model_options,
    click.option("--max-steps", type=click.IntRange(min=1), default=50, metavar="N", help="Replies in one turn (50)."),
    click.option(
        "--max-cost", type=click.FloatRange(min=0, min_open=True), metavar="DOLLARS", help="Spending in one turn."
    ),
    timeout_option,
    click.option("--system-prompt", type=FILE, help="A jinja2 template that replaces the role."),
    click.option("--full-prompt", type=FILE, help="Text that replaces the whole system prompt."),
    click.option("--tools", type=FILE, multiple=True, metavar="FILE.py", help="Offer this file's functions as tools."),
    click.option("--interpreter", "interpreters", multiple=True, metavar="FILE.py:Class", help="Add an interpreter."),
    click.option("--mcp", type=FILE, multiple=True, metavar="FILE.json", help="Offer these MCP servers' tools."),
)


@click.command()
@click.argument("prompt", nargs=-1)
@workspace_option
@click.option("--new", is_flag=True, help="Start a fresh workspace; with --workspace, beside that one.")
@click.option("-c", "--continue", "latest", is_flag=True, help="Resume the latest workspace begun in this folder.")
@click.option("-r", "--resume", "pick", is_flag=True, help="Pick from all your workspaces.")
@click.option("--no-save", is_flag=True, help="Leave nothing on disk.")
@agent_options
@click.option("--json", "as_json", is_flag=True, help="Print one event a line.")
def run(prompt: tuple[str, ...], **options: Any) -> int:
    """Chat, or with PROMPT or piped input do one turn (the default)."""
    from generalagent.cli.run_options import RunOptions
    from generalagent.cli.start import start

    return start(" ".join(prompt), RunOptions(**options))

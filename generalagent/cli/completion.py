"""`generalagent completion`: prints the script that lets a shell complete the command."""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a completion script, for: eval "$(generalagent completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "generalagent", "_GENERALAGENT_COMPLETE", f"{shell}_source")

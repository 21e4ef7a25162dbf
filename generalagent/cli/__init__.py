"""The `generalagent` command."""

from generalagent.cli.entry import main

__all__ = ["main"]

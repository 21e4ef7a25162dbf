"""`generalagent config`: shows the settings."""

import re
from typing import Any

import click

from generalagent.cli.options import load_settings, model_options
from generalagent.common.text import visible

_CREDENTIALS_IN_URL = re.compile(r"//[^/]*@")
_LONG_KEY = 32  # characters; the end of a shorter key would give away too much of it


@click.command()
@model_options
def config(**options: Any) -> None:
    """Show each setting and where it came from, with keys masked."""
    from generalagent.settings import KEY_VARIABLES, VARIABLES, config_file

    settings = load_settings(options)
    for field, (name, *_) in VARIABLES.items():
        value = getattr(settings, field)
        if value is None:
            click.echo(f"{name:<28} -")
            continue
        shown = _masked(value) if name in KEY_VARIABLES else _as_text(value)
        source = settings.sources.get(field, "default")
        click.echo(visible(f"{name:<28} {shown}  ({source})"))
    click.echo(f"\nYour config file is {config_file()}")


def _masked(key: str) -> str:
    end = key[-4:] if len(key) >= _LONG_KEY else ""
    return f"****{end}"


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _CREDENTIALS_IN_URL.sub("//…@", str(value))

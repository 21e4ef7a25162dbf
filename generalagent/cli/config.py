"""`generalagent config`."""

from typing import Any

import click

from generalagent.cli.options import load_settings, model_options
from generalagent.common.text import visible


@click.command()
@model_options
def config(**options: Any) -> None:
    """Show each setting and where it came from, with keys masked."""
    import re

    from generalagent.settings import KEY_VARIABLES, VARIABLES, config_file

    settings = load_settings(options)
    for field, (name, *_) in VARIABLES.items():
        value = getattr(settings, field)
        if value is None:
            click.echo(f"{name:<28} -")
            continue
        shown = re.sub(r"//[^/]*@", "//…@", {"True": "yes", "False": "no"}.get(str(value), str(value)))
        if name in KEY_VARIABLES:
            shown = "****" + (value[-4:] if len(value) >= 32 else "")
        click.echo(visible(f"{name:<28} {shown}  ({settings.sources.get(field, 'default')})"))
    click.echo(f"\nYour config file is {config_file()}")

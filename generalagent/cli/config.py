"""`generalagent config`: shows the settings."""

import json
import re
from typing import Any

import click

from generalagent.cli.options import load_settings, model_options
from generalagent.cli.projects import json_option
from generalagent.common.text import visible

_CREDENTIALS_IN_URL = re.compile(r"//[^/]*@")
_LONG_KEY = 32  # characters; the end of a shorter key would give away too much of it


@click.command()
@json_option
@model_options
def config(as_json: bool, **options: Any) -> None:
    """Show each setting and where it came from, with keys masked."""
    from generalagent.settings import KEY_VARIABLES, VARIABLES, config_file

    settings = load_settings(options)
    rows: dict[str, dict[str, Any]] = {}
    for field, (name, *_) in VARIABLES.items():
        value = getattr(settings, field)
        shown = _masked(value) if value and name in KEY_VARIABLES else _plain(value)
        rows[name] = {"value": shown, "source": settings.sources.get(field, "default")}
    if as_json:
        click.echo(json.dumps(rows, indent=1))
        return
    for name, row in rows.items():
        text = "-" if row["value"] is None else f"{_as_text(row['value'])}  ({row['source']})"
        click.echo(visible(f"{name:<28} {text}"))
    click.echo(f"\nYour config file is {config_file()}")


def _masked(key: str) -> str:
    end = key[-4:] if len(key) >= _LONG_KEY else ""
    return f"****{end}"


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)


def _plain(value: object) -> Any:
    """Give a setting as a JSON value, with no password in a URL."""
    if isinstance(value, bool | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [str(_plain(item)) for item in value]
    return _CREDENTIALS_IN_URL.sub("//…@", str(value))

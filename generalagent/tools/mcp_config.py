"""Reads an `mcpServers` configuration as other MCP clients do: with comments, variables, defaults and `~`."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generalagent.common.fileio import read_text
from generalagent.errors import AgentError

Config = str | os.PathLike[str] | Mapping[str, Any]
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^${}:]+|input:[^${}]+)(?::-(?P<default>[^{}]*))?\}|\$(?P<bare>\w+)")
_ONLY_A_BARE_VARIABLE = re.compile(r"(Bearer )?\$[A-Z_][A-Z0-9_]*")


@dataclass(frozen=True)
class Server:
    """How to reach one server: by `command`, or else at `url`."""

    command: str
    args: list[str]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]
    uses_sse: bool


def entries_in(config: Config) -> dict[str, Any]:
    """The entries that are not disabled, by name. `server_from` checks each, so that a bad one costs only itself."""
    label = "The MCP configuration" if isinstance(config, Mapping) else str(config)
    whole = config if isinstance(config, Mapping) else _read(Path(config))
    entries = whole.get("mcpServers", whole.get("servers")) if isinstance(whole, Mapping) else None
    if not isinstance(entries, Mapping):
        raise AgentError(f'{label} needs an "mcpServers" object.')
    return {name: entry for name, entry in entries.items() if not _is_disabled(entry)}


def server_from(entry: Any) -> Server:
    """Raises ValueError, which says what is wrong. A `Server` is taken as it is, with no variable filled in."""
    if isinstance(entry, Server):
        return entry
    if not (isinstance(entry, Mapping) and (entry.get("command") or entry.get("url"))):
        raise ValueError('it needs a "command" or a "url"')
    outer = {"userHome": os.path.expanduser("~"), "workspaceFolder": os.path.abspath("."), **os.environ}
    env = _texts_by_name(entry, "env", outer)
    variables = outer | env
    args = entry.get("args") or []
    if not isinstance(args, list | tuple):
        raise ValueError('its "args" must be a list')
    return Server(
        command=_text(entry.get("command") or "", variables),
        args=[_text(argument, variables) for argument in args if argument is not None],
        env=env,
        cwd=_text(entry.get("cwd") or "", variables),
        url=_text(entry.get("url") or "", variables),
        headers=_texts_by_name(entry, "headers", variables),
        uses_sse=entry.get("type") == "sse",
    )


def _read(path: Path) -> Any:
    import json5

    try:
        return json5.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise AgentError(f"{path} is not valid JSON: {error}.") from error


def _is_disabled(entry: Any) -> bool:
    return isinstance(entry, Mapping) and bool(entry.get("disabled") or entry.get("enabled") is False)


def _texts_by_name(entry: Mapping[str, Any], field: str, variables: Mapping[str, str]) -> dict[str, str]:
    values = entry.get(field) or {}
    if not isinstance(values, Mapping):
        raise ValueError(f'its "{field}" must be an object')
    return {name: _text(value, variables) for name, value in values.items() if value is not None}


def _text(value: object, variables: Mapping[str, str]) -> str:
    if not isinstance(value, str | os.PathLike):
        return json.dumps(value)
    text = str(value)

    def filled(match: re.Match[str]) -> str:
        name = match["name"] or match["bare"]
        if match["default"] is not None:
            return variables.get(name) or _text(match["default"], variables)
        if name in variables:
            return variables[name]
        if match["bare"] and not _ONLY_A_BARE_VARIABLE.fullmatch(text):
            return match.group()  # part of a password, or a script's own variable
        raise ValueError(f"the variable {name} is not set")

    expanded = _VARIABLE.sub(filled, text)
    return os.path.expanduser(expanded) if text == "~" or text.startswith("~/") else expanded

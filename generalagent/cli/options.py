"""Options that several commands share, and the settings that they stand for."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from generalagent.common.text import printable

if TYPE_CHECKING:
    from generalagent.settings import LocalEnv, Settings

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


workspace_option = click.option("--workspace", type=FOLDER, metavar="DIR", help="The workspace; resumed if it exists.")
trust_option = click.option(
    "--trust", is_flag=True, help="Load someone else's saved state; accept the project's skills."
)
debug_option = click.option("--debug", is_flag=True, help="Show tracebacks, and log requests without keys.")
timeout_option = click.option(
    "--timeout", type=click.FloatRange(min=0.01), metavar="SECONDS", help="The time limit for one action (300)."
)
sandbox_options = together(
    click.option("--sandbox/--no-sandbox", default=None, help="Run code unasked, confined to this folder."),
    click.option("--allow-host", multiple=True, metavar="HOST", help="Let the sandbox reach this host."),
    click.option(
        "--allow-write",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, resolve_path=True),
        metavar="DIR",
        help="Let the sandbox write in this folder.",
    ),
    click.option("--allow-env", multiple=True, metavar="NAME", help="Pass this secret into the sandbox."),
)
model_options = together(
    click.option(
        "--provider",
        type=click.Choice(["openai", "azure", "anthropic", "ollama", "local"]),
        help="By default, the one whose key is set.",
    ),
    click.option("-m", "--model", metavar="NAME", help="The model's name."),
    click.option("--context-tokens", type=click.IntRange(min=1), metavar="N", help="The model's context length."),
    click.option("--env-file", type=FILE, help="Read settings from this file."),
    debug_option,
)
_FLAGS = {
    "provider": "GENERALAGENT_PROVIDER",
    "context_tokens": "GENERALAGENT_CONTEXT_TOKENS",
    "timeout": "GENERALAGENT_TIMEOUT",
    "max_cost": "GENERALAGENT_MAX_COST",
    "auto_run": "AUTO_RUN",
}
_LIST_FLAGS = {
    "allow_host": "GENERALAGENT_ALLOW_HOSTS",
    "allow_write": "GENERALAGENT_ALLOW_WRITE",
    "allow_env": "GENERALAGENT_ALLOW_ENV",
}


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


async def confirm(question: str) -> bool:
    """Ask on the terminal. With no terminal, the answer is no."""
    from generalagent.approval.tty import ask_line, has_terminal

    if not has_terminal():
        return False
    answer = await ask_line(f"{printable(question)} [y/N] ")
    return answer is not None and answer.lower() in ("y", "yes")


def load_settings(options: Mapping[str, Any], review: bool = True, folder: Path = Path()) -> "Settings":
    """`options` are a command's own, whichever it has. With `review`, the user is asked about a new `./.env`."""
    from dataclasses import replace

    from generalagent.settings import Settings

    env_file = options.get("env_file")
    if options.get("debug"):
        _log_to_stderr()
    if review:
        _review_local_env(env_file, folder)
    settings = Settings.load(_flags(options), env_file, folder)
    return replace(settings, unaccepted=())  # the user has been told, or has declined


def _flags(options: Mapping[str, Any]) -> dict[str, str]:
    flags = {variable: str(options[name]) for name, variable in _FLAGS.items() if options.get(name)}
    for name, variable in _LIST_FLAGS.items():
        flags[variable] = ",".join('"' + value.replace('"', '""') + '"' for value in options.get(name, ()))
    if options.get("sandbox") is not None:
        flags["GENERALAGENT_SANDBOX"] = str(options["sandbox"])
    return flags


def _log_to_stderr() -> None:
    import logging

    log = logging.getLogger("generalagent")  # ours alone: the SDKs' own logs can hold headers
    log.setLevel(logging.DEBUG)
    log.handlers = [logging.StreamHandler()]


def _review_local_env(env_file: Path | None, folder: Path) -> None:
    from generalagent.settings import LocalEnv

    local = LocalEnv.find(folder)
    if local and not local.is_usable(env_file) and local.ours():
        _ask_to_accept(local)


def accepts_env(folder: Path, env_file: Path | None) -> bool:
    """Whether generated code may get the variables of a project's `.env`, which can make it run other code."""
    from generalagent.settings import LocalEnv

    local = LocalEnv.find(folder)
    if local is None:
        return False
    if local.is_usable(env_file):
        return True
    was_reviewed = local == LocalEnv.find() and local.ours()  # as the settings were loaded
    if local.variables() and not was_reviewed:
        _ask_to_accept(local)
    return local.accepted


def _ask_to_accept(local: "LocalEnv") -> None:
    import asyncio

    from generalagent.approval.tty import has_terminal

    if not has_terminal():
        path = os.path.relpath(local.path)
        say(f"Ignoring ./{path}, which you have not accepted. To use it, pass --env-file {path}")
        return
    if asyncio.run(confirm(question_about_env(local))):
        local.accept()


def question_about_env(local: "LocalEnv") -> str:
    from generalagent.common.masking.masks import replaced
    from generalagent.common.masking.shapes import url_passwords
    from generalagent.common.masking.variables import is_credential
    from generalagent.settings import KEY_VARIABLES

    lines = [f"{local.path} sets:"]
    for name, value in local.variables().items():
        is_secret = name in KEY_VARIABLES or is_credential(name, value)
        is_one_word = not re.search(r"[\s$`;|&]", value)  # so that no mask hides a command
        masked = replaced(value, url_passwords(value)) if is_one_word else value
        lines.append(f"  {name}={'(a key)' if is_secret else repr(masked)}")
    lines.append("Use these settings, for as long as the file is unchanged?")
    return "\n".join(lines)

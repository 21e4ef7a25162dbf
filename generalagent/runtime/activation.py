"""Makes `python` and `pip` mean the chosen Python in the processes that run blocks."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from generalagent.runtime.pythons import Python

# A wrapper, such as pyenv's, may look for `python` itself, and must not find the launcher again.
_LEAVE_PATH = """\
launchers={folder}:
case $PATH in *"$launchers"*) PATH=${{PATH%%"$launchers"*}}${{PATH#*"$launchers"}} ;; esac
"""
# Virtualenvs that uv makes have no pip, and the next one on PATH would install somewhere else.
_PIP = """\
if {python} -c 'import pip' 2>/dev/null; then exec {python} -m pip "$@"; fi
if command -v uv >/dev/null; then
  UV_PYTHON=$({python} -c 'import sys; print(sys.executable)') exec uv pip "$@"
fi
echo 'This Python has no pip. Add it with: python -m ensurepip' >&2
exit 1
"""


def activated(variables: Mapping[str, str], python: Python, launchers: Path | None = None) -> dict[str, str]:
    """The environment variables, as they would be with that Python's environment active."""
    result = dict(variables)
    if python.instead_of:
        folders = os.get_exec_path(variables)
        result["PATH"] = ":".join(
            each for each in folders if not any(map(Path(each).is_relative_to, python.instead_of))
        )
    front = path_front(python, launchers)
    if front:
        result["PATH"] = f"{front}:{result.get('PATH', os.defpath)}"
    if not python.is_wrapped:
        result.pop("VIRTUAL_ENV", None)
    if python.environment and os.path.isfile(python.environment / "pyvenv.cfg"):
        result["VIRTUAL_ENV"] = str(python.environment)
    return result


def path_front(python: Python, launchers: Path | None) -> str:
    """What goes before the user's PATH. The commands of our own dependencies must not hide the user's."""
    folders = [launchers, _commands_folder(python)]
    return ":".join(str(folder) for folder in folders if folder)


def write_launchers(python: Python, folder: Path) -> None:
    """Even an environment's own `pip` gets one, since that still names the old place after a move."""
    run = f'exec {python} "$@"\n'
    scripts = dict.fromkeys(("pip", "pip3"), _PIP.format(python=python))
    commands = _commands_folder(python)
    for name in ("python", "python3"):
        if not (commands and os.path.exists(commands / name)):
            scripts[name] = run
    may_be_a_wrapper = python.source == "configured" and not python.environment
    start = _LEAVE_PATH.format(folder=shlex.quote(str(folder))) if may_be_a_wrapper else ""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for name, script in scripts.items():
        (folder / name).write_bytes(os.fsencode(f"#!/bin/sh\n{start}{script}"))
        (folder / name).chmod(0o700)


def _commands_folder(python: Python) -> Path | None:
    environment = python.environment
    if environment is None or python.source == "ours" or ":" in str(environment):  # PATH cannot hold a colon
        return None
    return environment / "bin"

"""The one Python that an agent's blocks and shell use: which it is, and what the model is told of it."""

import glob
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path

from generalagent.common.text import one_line
from generalagent.interpreter.session import Session
from generalagent.runtime import exposure, host_code
from generalagent.runtime.pythons import Python, find_python, find_python_as_in_format_1, may_be_a_strangers

_SOURCES = {
    "configured": "from PYTHON_CMD",
    "active": "the user's environment",
    "project": "the project's .venv",
    "ours": "the agent's own",
}
_NOTABLE = re.compile(
    r"(?P<name>numpy|pandas|polars|pyarrow|duckdb|scipy|sympy|statsmodels|scikit_learn|torch|tensorflow|jax"
    r"|transformers|matplotlib|seaborn|plotly|pillow|opencv_python|openpyxl|requests|httpx|beautifulsoup4|playwright"
    r"|sqlalchemy|django|flask|fastapi|pydantic|pytest|ruff|mypy)-(?P<version>\d+(\.\d+)?)[\w.+!-]*\.(dist|egg)-info"
)
_VERSIONED = re.compile(r"(?:python|pypy)(?P<version>3\.\d{1,2})t?")
_MOST_ENTRIES = 5_000  # that are read from a folder of packages


class _Said(set[str]):
    """What both sides have been told already."""


def chosen_python(session: Session) -> Python:
    """Outside the sandbox, ours stands in for one that was changed inside."""
    python = wanted_python(session)
    changed = [] if session.sandbox else changed_places(python, session)
    if not changed:
        return python
    _tell_once(
        session,
        f"{changed[0]} has changed since the sandbox could write it. Until it is trusted (--trust), "
        "blocks use the agent's own Python.",
    )
    return Python((sys.executable,), "ours", instead_of=tuple(changed))


def changed_places(python: Python, session: Session) -> list[Path]:
    """The parts of a Python that may have been changed in a sandbox, and that the user has not trusted since."""
    if not exposure.has_any():
        return []
    return [place for place in _places_of(python, session) if exposure.was_changed(place)]


def untrusted_places(session: Session) -> list[Path]:
    if session.sandbox or not exposure.has_any():
        return []
    return changed_places(wanted_python(session), session)


def trust_python(session: Session) -> None:
    places = untrusted_places(session)
    for place in places:
        exposure.accept(place)
    if places:
        session.family.end_all()  # they run the Python that stood in


def _places_of(python: Python, session: Session) -> list[Path]:
    program = Path(python.command[0])
    programs = [program, Path(os.path.realpath(program))] if python.exists else []
    places = [each.parent.parent if each.parent.name == "bin" else each for each in programs]
    if python.is_wrapped:  # as `uv run` would choose it
        places.append(session.root / ".venv")
    return [place for place in dict.fromkeys(places) if not host_code.is_own(place)]


def wanted_python(session: Session) -> Python:
    """The one that the workspace began with, unless that is gone or `PYTHON_CMD` names another."""
    configured = session.settings.python
    kept = session.kept_python()
    if kept is None:
        found = find_python(configured, session.root)
        if found.exists:
            session.keep_python({"command": list(found.command), "source": found.source})
        return found
    if "command" not in kept:
        return find_python_as_in_format_1(configured)
    first = Python(tuple(kept["command"]), kept["source"])
    if configured:
        problem = "PYTHON_CMD overrules that"
    elif not first.exists:
        problem = "that is gone"
    elif may_be_a_strangers(first):
        problem = "git may have brought that from someone else"
    else:
        return first
    found = find_python(configured, session.root)
    if found.command != first.command:
        _tell_once(session, f"This conversation began with the Python {first}, but {problem}. Blocks now use {found}.")
    return found


def describe_python(session: Session) -> str:
    """Judged by the names of files, so nothing of it runs."""
    python = chosen_python(session)
    version = _version(python)
    title = f"Python {version}".strip()
    lines = [f"{title}: {one_line(str(python), 300)} ({_SOURCES[python.source]})"]
    packages = [] if session.settings.cache else _notable_packages(python, version)
    if packages:
        lines.append(f"Its packages include: {', '.join(packages)}")
    return "\n".join(lines)


def how_to_install(session: Session) -> str:
    """A command that installs for the chosen Python, from any shell."""
    python = chosen_python(session)
    command = _install_command(python)
    place = python.environment or Path(python.command[0])
    if session.sandbox and not python.is_wrapped and session.sandbox.access(place) != "writable":
        return f"{command} --target .packages (this Python is read-only here), then put that on sys.path or PYTHONPATH"
    return command


def _install_command(python: Python) -> str:
    command = one_line(str(python), 300)
    folders = _package_folders(python, _version(python))
    has_pip = any(os.path.isdir(Path(folder, "pip")) for folder in folders)
    if has_pip or not python.environment:
        return f"{command} -m pip install NAME"
    if shutil.which("uv"):
        return f"uv pip install --python {one_line(shlex.quote(python.command[0]), 300)} NAME"
    return f"{command} -m ensurepip && {command} -m pip install NAME"


def _tell_once(session: Session, text: str) -> None:
    said = session.shared(_Said, _Said)
    if text not in said:
        said.add(text)
        session.tell(text)


def _version(python: Python) -> str:
    if python.is_wrapped:
        return ""
    names = [os.path.basename(os.path.realpath(python.command[0]))]
    if python.environment:
        names += _names_in(python.environment / "lib")
    matches = filter(None, map(_VERSIONED.fullmatch, names))
    return next((match["version"] for match in matches), "")


def _notable_packages(python: Python, version: str) -> list[str]:
    versions: dict[str, str] = {}
    for folder in _package_folders(python, version):
        for match in filter(None, map(_NOTABLE.fullmatch, _names_in(Path(folder)))):
            versions.setdefault(match["name"].replace("_", "-"), match["version"][:12])
    return [f"{name} {number}" for name, number in sorted(versions.items())]


def _package_folders(python: Python, version: str) -> list[str]:
    if python.command == (sys.executable,):
        return [entry for entry in sys.path if entry.endswith("-packages")]
    if not version:
        return []
    program = Path(os.path.realpath(python.command[0]))
    prefixes = [python.environment] if python.environment else [Path.home() / ".local", program.parent.parent]
    patterns = [f"lib/*{version}*/site-packages", "lib/python3/dist-packages", f"local/lib/*{version}/dist-packages"]
    return [
        str(prefix / found)
        for prefix in prefixes
        for pattern in patterns
        for found in glob.glob(pattern, root_dir=prefix)
    ]


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(entry.name.lower() for entry in islice(entries, _MOST_ENTRIES))
    return []

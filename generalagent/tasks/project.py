"""A project: the plain files that hold functions, tasks, their compiled code and their data."""

import re
from functools import cached_property
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import cause, read_text, write_atomically
from generalagent.settings import read_env_file
from generalagent.tasks import SETTINGS
from generalagent.tasks.code import Origin, TaskCode
from generalagent.tasks.errors import ArgumentError, NoSuchTaskError, ProjectError
from generalagent.tasks.functions import Catalogue, digest
from generalagent.tasks.options import ProjectOptions

TEMPLATES = Path(__file__).with_name("templates")
FOLDERS = ("functions", "libs", "tasks", "code", "data")
URL_WITH_PASSWORD = re.compile(r"://[^/\s]+:(?!\$\{)[^/\s]+@")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|DSN|AUTH|WEBHOOK", re.IGNORECASE)
_IGNORED = (b".env", b".venv/", b"logs/", b"__pycache__/", b"general_agent_data*/")


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    @classmethod
    def create(cls, folder: Path) -> "Project":
        """Add whatever is missing. No file that exists is replaced."""
        try:
            for name in FOLDERS:
                (folder / name).mkdir(parents=True, exist_ok=True)
            _write_if_missing(folder / SETTINGS, (TEMPLATES / SETTINGS).read_bytes())
            _write_if_missing(folder / "instructions.txt", b"")
            _write_if_missing(folder / ".env", b"", mode=0o600)
            _add_ignore_rules(folder / ".gitignore")
        except OSError as error:
            raise ProjectError(f"Cannot make a project in {folder}: {cause(error)}.") from error
        return cls(folder)

    @cached_property
    def options(self) -> ProjectOptions:
        return ProjectOptions.read(self.folder)

    @property
    def own_python(self) -> Path:
        """The Python of the project's virtualenv, which may not exist."""
        return self.folder / ".venv" / "bin" / "python"

    def catalogue(self) -> Catalogue:
        return Catalogue.read(self.folder / "functions")

    def text(self, name: str) -> str:
        """Read one of the project's optional files. A missing one is empty."""
        path = self.folder / name
        return read_text(path).strip() if path.is_file() else ""

    def environment(self) -> dict[str, str]:
        """Read the variables in `.env`."""
        path = self.folder / ".env"
        return read_env_file(path) if path.is_file() else {}

    def secrets(self) -> dict[str, str]:
        """Give those variables in `.env` that look like secrets."""
        return {name: value for name, value in self.environment().items() if _looks_secret(name, value)}

    def names(self) -> list[str]:
        """List the tasks. A task has a description, code, or both."""
        paths = [*self.folder.glob("tasks/*.txt"), *self.folder.glob("code/*.py")]
        return sorted({path.stem for path in paths if _NAME.fullmatch(path.stem)})

    def description_path(self, name: str) -> Path:
        _check_name(name)
        return self.folder / "tasks" / f"{name}.txt"

    def code_path(self, name: str) -> Path:
        _check_name(name)
        return self.folder / "code" / f"{name}.py"

    def has(self, name: str) -> bool:
        return self.description_path(name).is_file() or self.code_path(name).is_file()

    def require(self, name: str) -> None:
        """Raise unless there is such a task."""
        if not self.has(name):
            names = ", ".join(self.names()) or "none"
            raise NoSuchTaskError(f"There is no task named {name}. The tasks are: {names}.")

    def description(self, name: str) -> str:
        self.require(name)
        return self.text(f"tasks/{name}.txt")

    def describe(self, name: str, description: str) -> None:
        description = description.strip()
        if not description:
            raise ArgumentError("The description is empty.")
        self.write(self.description_path(name), description + "\n")

    def remove(self, name: str) -> None:
        self.description_path(name).unlink(missing_ok=True)
        self.code_path(name).unlink(missing_ok=True)

    def code(self, name: str) -> TaskCode | None:
        """Read a task's code, if it has been compiled."""
        self.require(name)
        path = self.code_path(name)
        return TaskCode.parse(read_text(path)) if path.is_file() else None

    def runnable(self, name: str) -> TaskCode:
        """Read a task's code, and raise unless it has a `run` that can be called."""
        code = self.code(name)
        if code is None:
            raise NoSuchTaskError(f"The task {name} is not compiled yet. Run: generalagent task compile {name}")
        try:
            _ = code.parameters
        except SyntaxError as error:
            raise ProjectError(f"code/{name}.py, line {error.lineno}: {error.msg}.") from error
        except ValueError as error:
            raise ProjectError(f"code/{name}.py: {error}.") from error
        return code

    def keep(self, name: str, source: str, description: str, fixes: list[str]) -> None:
        """Store code that has passed the checks, with the hashes of what it was compiled from."""
        functions = self.catalogue().whole()
        used = sorted(TaskCode(source).names & functions.keys())
        origin = Origin(
            description=digest(description),
            functions={each: functions[each].digest for each in used},
            code=digest(source),
            fixes=fixes,
        )
        self.write(self.code_path(name), TaskCode(source, origin).text)

    def why_stale(self, name: str) -> str | None:
        """Say why a task needs compiling, if it does. Code that was written by hand never does."""
        if not self.code_path(name).is_file():
            return "not compiled"
        code = self.code(name)
        if code is None or code.origin is None:
            return None
        if code.origin.description != digest(self.description(name)):
            return "its description changed"
        now = {function.name: function.digest for function in self.catalogue().functions.values()}
        changed = [function for function, before in code.origin.functions.items() if now.get(function) != before]
        return f"{', '.join(changed)} changed" if changed else None

    def stale_names(self) -> list[str]:
        return [name for name in self.names() if self.why_stale(name)]

    def pinned_examples(self) -> list[str]:
        return [name for name in self.text("examples.txt").split() if name in self.names()]

    def pin_examples(self, names: list[str]) -> None:
        distinct = dict.fromkeys(names)
        self.write(self.folder / "examples.txt", "".join(f"{name}\n" for name in distinct))

    def write(self, path: Path, text: str) -> None:
        try:
            write_atomically(path, text.encode(errors="replace"))
        except OSError as error:
            raise ProjectError(f"Cannot write {path}: {cause(error)}.") from error


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ArgumentError(f"{name!r} cannot be a task's name. Use up to 64 letters, digits, _ and -, a letter first.")


def _looks_secret(name: str, value: str) -> bool:
    is_plain_word = value.isalpha() and value.islower() and len(value) < 12  # as in AUTH_MODE=password
    if len(value) < 8 or is_plain_word:
        return False
    return bool(_SECRET_NAME.search(name) or URL_WITH_PASSWORD.search(value))


def _write_if_missing(path: Path, content: bytes, mode: int | None = None) -> None:
    if not path.exists():
        write_atomically(path, content, mode)


def _add_ignore_rules(path: Path) -> None:
    content = access.read_bytes(path) if path.exists() else b""
    missing = [rule for rule in _IGNORED if rule not in content.splitlines()]
    if not missing:
        return
    addition = b"".join(rule + b"\n" for rule in missing)
    if content and not content.endswith(b"\n"):
        addition = b"\n" + addition
    access.append(path, addition)

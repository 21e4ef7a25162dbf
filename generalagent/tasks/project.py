"""A project: the plain files that hold functions, tasks, their compiled code and their data."""

import re
import tomllib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import cause, read_text, write_atomically
from generalagent.settings import read_env_file
from generalagent.tasks import SETTINGS
from generalagent.tasks.code import Code, Origin
from generalagent.tasks.errors import ArgumentError, NoSuchTaskError, ProjectError
from generalagent.tasks.functions import Catalogue, digest

TEMPLATES = Path(__file__).with_name("templates")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|DSN|AUTH|WEBHOOK", re.IGNORECASE)
URL_WITH_PASSWORD = re.compile(r"://[^/\s]+:(?!\$\{)[^/\s]+@")
_IGNORED = (".env", ".venv/", "logs/", "__pycache__/", "general_agent_data*/")


@dataclass(frozen=True)
class Options:
    timeout: float = 300
    repairs: int = 3
    examples: int = 3


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    @classmethod
    def create(cls, folder: Path) -> "Project":
        """Add whatever is missing. No file that exists is replaced."""
        try:
            for name in ("functions", "libs", "tasks", "code", "data"):
                (folder / name).mkdir(parents=True, exist_ok=True)
            starters = {SETTINGS: (TEMPLATES / SETTINGS).read_bytes(), "instructions.txt": b"", ".env": b""}
            for name, content in starters.items():
                if not (folder / name).exists():
                    write_atomically(folder / name, content, 0o600 if name == ".env" else None)
            _add_ignore_rules(folder / ".gitignore")
        except OSError as error:
            raise ProjectError(f"Cannot make a project in {folder}: {cause(error)}.") from error
        return cls(folder)

    @cached_property
    def options(self) -> Options:
        try:
            values = tomllib.loads(access.read_bytes(self.folder / SETTINGS).decode("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise ProjectError(f"Cannot read {SETTINGS}: {cause(error)}.") from error
        known = [each.name for each in fields(Options)]
        for name, value in values.items():
            if name not in known:
                raise ProjectError(f"{SETTINGS} has no setting {name}. It has: {', '.join(known)}.")
            if (
                type(value) not in ((int, float) if name == "timeout" else (int,))
                or not value >= (name == "timeout") / 100
            ):
                raise ProjectError(f"{SETTINGS}: {name} must be a positive number, not {value!r}.")
        return Options(**values)

    def catalogue(self) -> Catalogue:
        return Catalogue.read(self.folder / "functions")

    def text(self, name: str) -> str:
        """One of its optional files."""
        return read_text(path).strip() if (path := self.folder / name).is_file() else ""

    def environment(self) -> dict[str, str]:
        return read_env_file(path) if (path := self.folder / ".env").is_file() else {}

    def secrets(self) -> dict[str, str]:
        """Those of its variables that look like secrets. A plain word, as in AUTH_MODE=password, is none."""
        return {
            name: value
            for name, value in self.environment().items()
            if len(value) >= 8 and (_SECRET_NAME.search(name) or URL_WITH_PASSWORD.search(value))
            if not (value.isalpha() and value.islower() and len(value) < 12)
        }

    def names(self) -> list[str]:
        paths = [*self.folder.glob("tasks/*.txt"), *self.folder.glob("code/*.py")]
        return sorted({path.stem for path in paths if _NAME.fullmatch(path.stem)})

    def paths(self, name: str) -> tuple[Path, Path]:
        """Of a task's description and its code."""
        if not _NAME.fullmatch(name):
            raise ArgumentError(
                f"{name!r} cannot be a task's name. Use up to 64 letters, digits, _ and -, a letter first."
            )
        return self.folder / "tasks" / f"{name}.txt", self.folder / "code" / f"{name}.py"

    def has(self, name: str) -> bool:
        return any(path.is_file() for path in self.paths(name))

    def require(self, name: str) -> None:
        if not self.has(name):
            raise NoSuchTaskError(f"There is no task named {name}. The tasks are: {', '.join(self.names()) or 'none'}.")

    def description(self, name: str) -> str:
        self.require(name)
        return self.text(f"tasks/{name}.txt")

    def describe(self, name: str, description: str) -> None:
        if not description.strip():
            raise ArgumentError("The description is empty.")
        self.write(self.paths(name)[0], description.strip() + "\n")

    def code(self, name: str) -> Code | None:
        self.require(name)
        if not (path := self.paths(name)[1]).is_file():
            return None
        return Code.parse(read_text(path))

    def runnable(self, name: str) -> Code:
        if (code := self.code(name)) is None:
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
        used = {used: functions[used].digest for used in sorted(Code(source).names & functions.keys())}
        self.write(self.paths(name)[1], Code(source, Origin(digest(description), used, digest(source), fixes)).text)

    def why_stale(self, name: str) -> str | None:
        if not self.paths(name)[1].is_file():
            return "not compiled"
        if (code := self.code(name)) is None or code.origin is None:
            return None
        if code.origin.description != digest(self.description(name)):
            return "its description changed"
        now = {name: function.digest for name, function in self.catalogue().functions.items()}
        changed = [name for name, before in code.origin.functions.items() if now.get(name) != before]
        return f"{', '.join(changed)} changed" if changed else None

    def pinned_examples(self) -> list[str]:
        return [name for name in self.text("examples.txt").split() if name in self.names()]

    def pin_examples(self, names: list[str]) -> None:
        self.write(self.folder / "examples.txt", "".join(f"{name}\n" for name in dict.fromkeys(names)))

    def write(self, path: Path, text: str) -> None:
        try:
            write_atomically(path, text.encode(errors="replace"))
        except OSError as error:
            raise ProjectError(f"Cannot write {path}: {cause(error)}.") from error


def _add_ignore_rules(path: Path) -> None:
    had = access.read_bytes(path) if path.exists() else b""
    missing = [line.encode() + b"\n" for line in _IGNORED if line.encode() not in had.splitlines()]
    if missing:
        line_end = b"\n" if had and not had.endswith(b"\n") else b""
        access.append(path, line_end + b"".join(missing))

"""A project: the plain files that hold functions, tasks, their compiled code and their data."""

import re
from functools import cached_property
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import cause, read_text, write_atomically
from generalagent.settings import read_env_file
from generalagent.tasks import RUNTIMES, SETTINGS
from generalagent.tasks.code import UNKNOWN_ORIGIN, Origin, TaskCode
from generalagent.tasks.errors import ArgumentError, NoSuchTaskError, ProjectError, StaleTaskError
from generalagent.tasks.functions import Catalogue, digest
from generalagent.tasks.language import language_named
from generalagent.tasks.options import ProjectOptions, runtime_of
from generalagent.tasks.replaced import ReplacedCode

TEMPLATES = Path(__file__).with_name("templates")
FOLDERS = ("functions", "libs", "tasks", "code", "data")
URL_WITH_PASSWORD = re.compile(r"://[^/\s]+:(?!\$\{)[^/\s]+@")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_TXT = ".[tT][xX][tT]"  # a glob
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|DSN|AUTH|WEBHOOK", re.IGNORECASE)
_IGNORED = (b".env", b".venv/", b"logs/", b"__pycache__/", b"general_agent_data*/")


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.log_path = self.folder / "logs" / "runs.jsonl"
        self.language = language_named(runtime_of(self.folder))
        self.replaced = ReplacedCode(self.folder, self.language.suffix)

    @classmethod
    def create(cls, folder: Path, runtime: str | None = None) -> "Project":
        """Add whatever is missing. No file that exists is replaced, so a project keeps the runtime that it has."""
        present = runtime_of(folder)
        runtime = runtime or present
        if runtime != present and (folder / SETTINGS).exists():
            raise ProjectError(
                f'{folder} is a {present} project. To change that, set runtime = "{runtime}" in {SETTINGS}.'
            )
        packaging = language_named(runtime).packaging
        try:
            for name in FOLDERS:
                (folder / name).mkdir(parents=True, exist_ok=True)
            _write_if_missing(folder / SETTINGS, _new_settings(runtime))
            for name, text in packaging.new_files.items():
                _write_if_missing(folder / name, text.encode())
            _write_if_missing(folder / "instructions.txt", b"")
            _write_if_missing(folder / ".env", b"", mode=0o600)
            _add_ignore_rules(folder / ".gitignore", [*_IGNORED, *map(str.encode, packaging.ignored)])
        except OSError as error:
            raise ProjectError(f"Cannot make a project in {folder}: {cause(error)}.") from error
        return cls(folder)

    @cached_property
    def options(self) -> ProjectOptions:
        return ProjectOptions.read(self.folder)

    def catalogue(self) -> Catalogue:
        return Catalogue.read(self.folder / "functions", self.language.suffix, self.language.functions_in)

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
        paths = [*self.folder.glob(f"tasks/*{_TXT}"), *self.folder.glob(f"code/*{self.language.suffix}")]
        return sorted({path.stem for path in paths if _NAME.fullmatch(path.stem)})

    def description_path(self, name: str) -> Path:
        _check_name(name)
        usual = self.folder / "tasks" / f"{name}.txt"
        return usual if usual.exists() else min(usual.parent.glob(name + _TXT), default=usual)

    def code_path(self, name: str) -> Path:
        _check_name(name)
        return self.folder / "code" / f"{name}{self.language.suffix}"

    def code_name(self, name: str) -> str:
        """Name a task's file of code, for the user."""
        return f"code/{self.code_path(name).name}"

    def has(self, name: str) -> bool:
        return self.description_path(name).is_file() or self.code_path(name).is_file()

    def require(self, name: str) -> None:
        """Raise unless there is such a task."""
        if not self.has(name):
            names = ", ".join(self.names()) or "none"
            raise NoSuchTaskError(f"There is no task named {name}. The tasks are: {names}.")

    def description(self, name: str) -> str:
        self.require(name)
        return self.text(f"tasks/{self.description_path(name).name}")

    def describe(self, name: str, description: str) -> None:
        description = description.strip()
        if not description:
            raise ArgumentError("The description is empty.")
        self.write(self.description_path(name), description + "\n")

    def remove(self, name: str) -> None:
        self._set_aside(name)
        self.description_path(name).unlink(missing_ok=True)
        self.code_path(name).unlink(missing_ok=True)

    def code(self, name: str) -> TaskCode | None:
        """Read a task's code, if it has been compiled."""
        self.require(name)
        path = self.code_path(name)
        return self.language.code.parse(read_text(path)) if path.is_file() else None

    def runnable(self, name: str) -> TaskCode:
        """Read a task's code, and raise unless it can be called and is up to date."""
        code = self.well_formed(name)
        why = self.why_stale(name)
        if why:
            self._functions_for(code)
            raise StaleTaskError(
                f"The task {name} is stale: {why}. Run `generalagent task migrate`, "
                f"or `generalagent task keep {name}` if its code is still right."
            )
        return code

    def well_formed(self, name: str) -> TaskCode:
        """Read a task's code, stale or not, and raise unless it has a `run` that can be called."""
        code = self.code(name)
        if code is None:
            raise NoSuchTaskError(f"The task {name} is not compiled yet. Run: generalagent task compile {name}")
        try:
            _ = code.parameters
        except SyntaxError as error:
            raise ProjectError(f"{self.code_name(name)}, line {error.lineno}: {error.msg}.") from error
        except ValueError as error:
            raise ProjectError(f"{self.code_name(name)}: {error}.") from error
        return code

    def store(self, name: str, source: str, description: str, fixes: list[str]) -> None:
        """Store code that has passed the checks, with the hashes of what it was compiled from."""
        self.catalogue().whole()
        origin = Origin(digest(description), self._functions_for(self.language.code(source)), digest(source), fixes)
        previous = self.code(name) if self.has(name) else None
        if previous and previous.source != source:
            self._set_aside(name)
        self.write(self.code_path(name), self.language.code(source, origin).text)

    def keep(self, name: str) -> bool:
        """Record that the code is right for today's description and functions. False if that was on record.

        Code that was edited by hand goes on counting as such, so it is still not replaced unasked.
        """
        code = self.well_formed(name)
        description = self.description(name)
        if code.origin is None and not description:
            return False
        before = code.origin or UNKNOWN_ORIGIN
        fixes = before.fixes if _was_written_for(before, description) else []
        origin = Origin(digest(description), self._functions_for(code), before.code, fixes)
        if origin == before:
            return False
        self.write(self.code_path(name), self.language.code(code.source, origin).text)
        return True

    def misfits(self, name: str) -> list[str]:
        """List the code's calls that the functions can no longer answer."""
        code = self.well_formed(name)
        called_before = code.origin.functions if code.origin else {}
        return self.language.call_faults(code.text, self.catalogue().whole(), called_before)

    def restore(self, name: str, number: int | None = None) -> int:
        """Bring back replaced code, by default the latest, and give its number. What it replaces is kept in turn."""
        _check_name(name)
        version = self.replaced.find(name, number)
        self._set_aside(name)
        if version.description and not self.has(name):
            self.describe(name, version.description)
        self.write(self.code_path(name), version.text)
        return version.number

    def why_stale(self, name: str) -> str | None:
        """Say why a task needs compiling, if it does. Code with no record of what it was written for never does."""
        if not self.code_path(name).is_file():
            return "not compiled"
        code = self.code(name)
        description = self.description(name)
        if code is None or code.origin is None or (code.is_edited and not description):
            return None
        if description and not _was_written_for(code.origin, description):
            return "its description changed"
        now = self.catalogue().functions
        changed = [
            function
            for function, before in code.origin.functions.items()
            if (function not in now or before not in now[function].digests) and _may_call(code, function)
        ]
        return f"{', '.join(changed)} changed" if changed else None

    def stale_names(self) -> list[str]:
        """List the tasks that are to be compiled: the stale ones, and those with no code yet."""
        return [name for name in self.names() if self.why_stale(name)]

    def _functions_for(self, code: TaskCode) -> dict[str, str]:
        """Give the hashes of the functions that the code calls. Raise if one may be in a file that cannot be read."""
        catalogue = self.catalogue()
        functions = catalogue.functions
        if code.origin and not code.origin.functions.keys() <= functions.keys():
            catalogue.whole()
        return {name: functions[name].digests[0] for name in code.calls_among(functions)}

    def _set_aside(self, name: str) -> None:
        if self.code_path(name).is_file():
            self.replaced.add(name, self.code_path(name), self.description(name))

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


def _was_written_for(origin: Origin, description: str) -> bool:
    """Saving it again with other line ends, or with a second BOM, is no change. A stored hash may be of either form."""
    plain = description.lstrip("\ufeff").replace("\r", "\n")
    return origin.description in (digest(description), digest(plain))


def _may_call(code: TaskCode, function: str) -> bool:
    try:
        return function in code.names
    except (SyntaxError, ValueError):
        return True


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ArgumentError(f"{name!r} cannot be a task's name. Use up to 64 letters, digits, _ and -, a letter first.")


def _looks_secret(name: str, value: str) -> bool:
    is_plain_word = value.isalpha() and value.islower() and len(value) < 12  # as in AUTH_MODE=password
    if len(value) < 8 or is_plain_word:
        return False
    return bool(_SECRET_NAME.search(name) or URL_WITH_PASSWORD.search(value))


def _new_settings(runtime: str) -> bytes:
    content = (TEMPLATES / SETTINGS).read_bytes()
    if runtime == RUNTIMES[0]:
        return content
    return content + f'\n# The language of the functions and tasks.\nruntime = "{runtime}"\n'.encode()


def _write_if_missing(path: Path, content: bytes, mode: int | None = None) -> None:
    if not path.exists():
        write_atomically(path, content, mode)


def _add_ignore_rules(path: Path, rules: list[bytes]) -> None:
    content = access.read_bytes(path) if path.exists() else b""
    missing = [rule for rule in rules if rule not in content.splitlines()]
    if not missing:
        return
    addition = b"".join(rule + b"\n" for rule in missing)
    if content and not content.endswith(b"\n"):
        addition = b"\n" + addition
    access.append(path, addition)

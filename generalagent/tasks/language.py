"""What a project needs from the language that it is written in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from generalagent.settings import Settings
from generalagent.tasks.code import TaskCode
from generalagent.tasks.functions import Function

if TYPE_CHECKING:
    from generalagent.tasks.project import Project


@dataclass(frozen=True)
class Packaging:
    """What a language adds to a new project and to an export. The defaults suit Python, which an export has anyway."""

    new_files: dict[str, str] = field(default_factory=dict)  # for a new project, by name
    ignored: tuple[str, ...] = ()  # rules for git and Docker
    extras: tuple[str, ...] = ()  # of this package
    dockerfile: str = "Dockerfile"  # in templates/
    needs: str = "Python 3.11 or newer"
    install_command: str = ""  # besides pip's


@dataclass(frozen=True)
class ExportedDependencies:
    requirements: list[str] = field(default_factory=list)  # lines for the export's requirements.txt
    files: dict[str, str] = field(default_factory=dict)  # more files for it, by name


class Dependencies(Protocol):
    def import_names(self) -> set[str]:
        """Give the names that a task may import, beyond the language's own."""

    def unlisted(self, text: str) -> dict[str, str]:
        """Find the installed packages that code in `text` imports and the project does not list, by import name."""

    def adopt(self, requirements: list[str]) -> None:
        """List packages that `unlisted` found, and see that tasks have them."""

    def versions(self) -> dict[str, str | None]:
        """Give each requirement as it is written, with the version that is installed."""

    def add(self, requirements: list[str]) -> None:
        """Install packages, and list them."""

    def remove(self, names: list[str]) -> None: ...

    def install(self) -> None:
        """Install all that is listed."""

    def for_export(self) -> ExportedDependencies:
        """Give what an export needs to install them. Raise if that would leak or break there."""


class Language(Protocol):
    name: str  # the tag of its fenced blocks
    tags: tuple[str, ...]  # every tag that a model may give them
    suffix: str
    code: type[TaskCode]
    packaging: Packaging

    def functions_in(self, source: bytes, module: str) -> list[Function]:
        """Describe a file's public functions, running nothing. Raises SyntaxError."""

    def faults(self, source: str, functions: Mapping[str, Function], modules: Collection[str], once: bool) -> list[str]:
        """List all that is wrong with code that a model wrote."""

    def call_faults(self, source: str, functions: Mapping[str, Function], called_before: Collection[str]) -> list[str]:
        """List only the calls that do not fit a function, or whose function is gone."""

    def compile_prompt(self, **values: object) -> str:
        """Render the compiler's system prompt."""

    def dependencies(self, project: "Project", settings: Settings) -> Dependencies: ...

    def command(self, project: "Project", settings: Settings) -> list[str]:
        """Give the command of a process that runs one task, as `runner.py` describes."""

    def folders_needed(self, settings: Settings) -> list[Path]:
        """List what a sandbox must show for that command, besides the project, this package and Python."""


def language_named(runtime: str) -> Language:
    """Import only the one that is asked for."""
    if runtime == "javascript":
        from generalagent.tasks.javascript.language import JavaScript

        return JavaScript()
    from generalagent.tasks.python.language import Python

    return Python()

"""What a project needs from the language that it is written in."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Protocol

from generalagent.settings import Settings
from generalagent.tasks.code import TaskCode
from generalagent.tasks.functions import Function

if TYPE_CHECKING:
    from generalagent.tasks.project import Project


class Dependencies(Protocol):
    def import_names(self) -> set[str]:
        """Give the names that a task may import, beyond the language's own."""

    def unlisted(self, text: str) -> dict[str, str]:
        """Find the installed packages that code in `text` imports and the project does not list, by import name."""

    def adopt(self, requirements: list[str]) -> None:
        """List packages that `unlisted` found, and see that tasks have them."""


class Language(Protocol):
    name: str  # the tag of its fenced blocks
    tags: tuple[str, ...]  # every tag that a model may give them
    suffix: str
    code: type[TaskCode]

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

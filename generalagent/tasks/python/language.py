"""Python, as a project's language."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent import prompts
from generalagent.blocks.fences import PYTHON_TAGS
from generalagent.runtime.worker_client import users_python
from generalagent.settings import Settings
from generalagent.tasks.code import TaskCode
from generalagent.tasks.functions import Function
from generalagent.tasks.language import Dependencies, Packaging
from generalagent.tasks.python import checks
from generalagent.tasks.python.code import PythonCode
from generalagent.tasks.python.functions import public_functions
from generalagent.tasks.python.parameters import TYPES

if TYPE_CHECKING:
    from generalagent.tasks.project import Project

_SCRIPT = str(Path(__file__).with_name("child") / "main.py")


def own_python(project: "Project") -> Path:
    """The Python of the project's virtualenv, which may not exist."""
    return project.folder / ".venv" / "bin" / "python"


class Python:
    name = "python"
    tags: tuple[str, ...] = PYTHON_TAGS
    suffix = ".py"
    code: type[TaskCode] = PythonCode
    packaging = Packaging()

    def functions_in(self, source: bytes, module: str) -> list[Function]:
        return public_functions(source, module)

    def faults(self, source: str, functions: Mapping[str, Function], modules: Collection[str], once: bool) -> list[str]:
        return checks.faults(source, functions, modules, once)

    def call_faults(self, source: str, functions: Mapping[str, Function], called_before: Collection[str]) -> list[str]:
        return checks.call_faults(source, functions, called_before)

    def compile_prompt(self, **values: object) -> str:
        return prompts.render("compile", types=TYPES, **values)

    def dependencies(self, project: "Project", settings: Settings) -> Dependencies:
        from generalagent.tasks.python.modules import Modules  # slow to import, and running a task has no need of it

        return Modules(project, settings)

    def command(self, project: "Project", settings: Settings) -> list[str]:
        own = own_python(project)
        python = [str(own)] if own.exists() else users_python(settings.python)
        return [*python, _SCRIPT]

    def folders_needed(self, settings: Settings) -> list[Path]:
        return []

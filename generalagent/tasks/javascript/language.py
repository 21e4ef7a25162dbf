"""JavaScript, as a project's language."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent import prompts
from generalagent.settings import Settings
from generalagent.tasks.code import TaskCode
from generalagent.tasks.functions import Function
from generalagent.tasks.javascript import checks
from generalagent.tasks.javascript.code import JavaScriptCode
from generalagent.tasks.javascript.functions import public_functions
from generalagent.tasks.javascript.node import find_node
from generalagent.tasks.javascript.syntax import grammar
from generalagent.tasks.javascript.type_expressions import TYPES
from generalagent.tasks.language import Dependencies, Packaging

if TYPE_CHECKING:
    from generalagent.tasks.project import Project

MANIFEST = "package.json"
NEW_MANIFEST = '{\n  "private": true,\n  "type": "module"\n}\n'
_SCRIPT = str(Path(__file__).with_name("child") / "main.cjs")
# Node cannot move a descriptor itself. The runner's socket becomes its 3, and the task finds stdin empty.
_WITH_EMPTY_STDIN = ("/bin/sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh")


class JavaScript:
    name = "javascript"
    tags: tuple[str, ...] = ("javascript", "js", "mjs", "node")
    suffix = ".js"
    code: type[TaskCode] = JavaScriptCode
    packaging = Packaging(
        new_files={MANIFEST: NEW_MANIFEST},
        ignored=("node_modules/",),
        extras=("javascript",),
        dockerfile="Dockerfile.javascript",
        needs="Python 3.11 or newer, and Node 20.6 or newer",
        install_command="npm ci --omit=dev --ignore-scripts",
    )

    def __init__(self) -> None:
        grammar()  # so that a missing extra is named at once

    def functions_in(self, source: bytes, module: str) -> list[Function]:
        return public_functions(source, module)

    def faults(self, source: str, functions: Mapping[str, Function], modules: Collection[str], once: bool) -> list[str]:
        return checks.faults(source, functions, modules, once)

    def call_faults(self, source: str, functions: Mapping[str, Function], called_before: Collection[str]) -> list[str]:
        return checks.call_faults(source, functions, called_before)

    def compile_prompt(self, **values: object) -> str:
        return prompts.render("compile_javascript", types=TYPES, **values)

    def dependencies(self, project: "Project", settings: Settings) -> Dependencies:
        from generalagent.tasks.javascript.packages import Packages  # running a task has no need of it

        return Packages(project, settings)

    def command(self, project: "Project", settings: Settings) -> list[str]:
        return [*_WITH_EMPTY_STDIN, *find_node(settings), _SCRIPT]

    def folders_needed(self, settings: Settings) -> list[Path]:
        program = Path(find_node(settings)[0])
        return [each.parent.parent if each.parent.name == "bin" else each for each in (program, program.resolve())]

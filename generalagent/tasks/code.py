"""A task's compiled code, and the first line that records what it was compiled from."""

import ast
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache

from generalagent.tasks.functions import Definition, digest
from generalagent.tasks.parameters import Parameters

_MARK = "# Compiled by generalagent from: "


@dataclass(frozen=True)
class Origin:
    """Hashes of the description, the functions and the code, as they were when the task was compiled."""

    description: str
    functions: dict[str, str]
    code: str
    fixes: list[str] = field(default_factory=list)  # feedback from `task fix`, which a recompile must still honour


@dataclass(frozen=True, eq=False)
class TaskCode:
    """The code of one task. Its properties raise SyntaxError or ValueError if the source is not a task."""

    source: str
    origin: Origin | None = None  # None for code that was written by hand

    @staticmethod
    @lru_cache(256)
    def parse(text: str) -> "TaskCode":
        """Read a file in `code/`. The line with the origin may have been moved down, by a licence for example."""
        before, _, rest = text.partition(_MARK)
        line, _, after = rest.partition("\n")
        try:
            origin = Origin(**json.loads(line))
        except (ValueError, TypeError):
            return TaskCode(text)
        return TaskCode(before + after, origin)

    @property
    def text(self) -> str:
        """The content of its file."""
        if self.origin is None:
            return self.source
        return f"{_MARK}{json.dumps(asdict(self.origin))}\n{self.source}"

    @property
    def is_edited(self) -> bool:
        return self.origin is None or self.origin.code != digest(self.source)

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.text)

    @cached_property
    def names(self) -> set[str]:
        """Every name that the code mentions."""
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}

    @cached_property
    def run(self) -> Definition:
        for node in reversed(self.tree.body):
            if isinstance(node, Definition) and node.name == "run":
                return node
        raise ValueError("there is no function named run at the top level")

    @cached_property
    def parameters(self) -> Parameters:
        return Parameters(self.run)

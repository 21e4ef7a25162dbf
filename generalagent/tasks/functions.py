"""The project's functions, read from their source without importing it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Signature
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.tasks.errors import ProjectError


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Function:
    name: str
    module: str
    header: str  # all that the model sees: the signature and the docstring
    signature: Signature
    digests: tuple[str, ...]  # of its code, less comments and layout; the first is stored, and any of them matches
    takes_writer: bool


@dataclass(frozen=True)
class Catalogue:
    """The functions in a folder. A file that cannot be read is a problem only for the work that needs it."""

    functions: dict[str, Function]
    problems: list[str]

    @classmethod
    def read(cls, folder: Path, suffix: str, functions_in: Callable[[bytes, str], list[Function]]) -> "Catalogue":
        functions: dict[str, Function] = {}
        problems = []
        for path in sorted(folder.glob(f"[!._]*{suffix}")):
            try:
                found = functions_in(access.read_bytes(path), path.stem)
            except SyntaxError as error:
                problems.append(f"functions/{path.name}, line {error.lineno}: {error.msg}.")
                continue
            except (OSError, ValueError) as error:
                problems.append(f"functions/{path.name}: {cause(error)}.")
                continue
            for function in found:
                other = functions.pop(function.name, None)
                if other:
                    problems.append(f"{function.name} is in both functions/{other.module}{suffix} and {path.name}.")
                else:
                    functions[function.name] = function
        return cls(functions, problems)

    def whole(self) -> dict[str, Function]:
        """Give all the functions, or raise if any file has a problem."""
        if self.problems:
            raise ProjectError("\n".join(self.problems))
        return self.functions

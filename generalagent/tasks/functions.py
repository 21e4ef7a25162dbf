"""The project's functions, read from their source without importing it."""

import ast
import copy
import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.tasks.errors import ProjectError

Definition = ast.FunctionDef | ast.AsyncFunctionDef
WRITER = "stream_writer"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Function:
    name: str
    module: str
    header: str  # all that the model sees: the signature and the docstring
    signature: inspect.Signature
    digest: str  # of its code; comments and layout don't count
    takes_writer: bool


def signature_of(
    node: Definition, describe: Callable[[ast.arg], Any] = lambda arg: inspect.Parameter.empty
) -> inspect.Signature:
    """Each default is its syntax tree. `describe` gives a parameter's annotation."""
    kind, arguments = inspect.Parameter, node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    kinds = [kind.POSITIONAL_ONLY] * len(arguments.posonlyargs) + [kind.POSITIONAL_OR_KEYWORD] * len(arguments.args)
    defaults = [None] * (len(positional) - len(arguments.defaults)) + list(arguments.defaults)
    rows: list[tuple[Any, Any, Any]] = [
        *zip(positional, kinds, defaults, strict=True),
        (arguments.vararg, kind.VAR_POSITIONAL, None),
        *(
            (arg, kind.KEYWORD_ONLY, value)
            for arg, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        ),
        (arguments.kwarg, kind.VAR_KEYWORD, None),
    ]
    return inspect.Signature(
        [
            kind(arg.arg, sort, default=default or kind.empty, annotation=describe(arg))
            for arg, sort, default in rows
            if arg
        ]
    )


def _describe(node: Definition, module: str) -> Function:
    header = copy.deepcopy(node)
    header.decorator_list = []
    header.body = [*node.body[: ast.get_docstring(node) is not None], ast.Expr(ast.Constant(...))]
    arguments, takes_writer = header.args, WRITER in signature_of(node).parameters
    if arguments.args and arguments.args[-1].arg == WRITER:  # the runner fills it in
        del arguments.args[-1], arguments.defaults[-1:]
    elif WRITER in (names := [arg.arg for arg in arguments.kwonlyargs]):
        del arguments.kwonlyargs[names.index(WRITER)], arguments.kw_defaults[names.index(WRITER)]
    elif takes_writer:
        raise SyntaxError(f"{WRITER} must be the last parameter of {node.name}", (None, node.lineno, 0, None))
    return Function(
        node.name, module, ast.unparse(header), signature_of(header), digest(ast.unparse(node)), takes_writer
    )


@lru_cache(1024)
def _in_source(source: bytes, module: str) -> list[Function]:
    nodes = (node for node in ast.parse(source).body if isinstance(node, Definition))
    return list({node.name: _describe(node, module) for node in nodes if not node.name.startswith("_")}.values())


@dataclass(frozen=True)
class Catalogue:
    """A file that cannot be read is a problem only for the work that needs it."""

    functions: dict[str, Function]
    problems: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Catalogue":
        functions: dict[str, Function] = {}
        problems = []
        for path in sorted(folder.glob("[!._]*.py")):
            try:
                found = _in_source(access.read_bytes(path), path.stem)
            except SyntaxError as error:
                problems.append(f"functions/{path.name}, line {error.lineno}: {error.msg}.")
            except (OSError, ValueError) as error:
                problems.append(f"functions/{path.name}: {cause(error)}.")
            else:
                for function in found:
                    if other := functions.pop(function.name, None):
                        problems.append(f"{function.name} is in both functions/{other.module}.py and {path.name}.")
                    else:
                        functions[function.name] = function
        return cls(functions, problems)

    def whole(self) -> dict[str, Function]:
        if self.problems:
            raise ProjectError("\n".join(self.problems))
        return self.functions

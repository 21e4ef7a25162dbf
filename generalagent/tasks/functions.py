"""The project's functions, read from their source without importing it."""

import ast
import copy
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from inspect import Parameter, Signature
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
    signature: Signature
    digest: str  # of its code; comments and layout don't count
    takes_writer: bool


def signature_of(node: Definition, annotation_of: Callable[[ast.arg], Any] = lambda arg: Parameter.empty) -> Signature:
    """Build a function's signature from its source. Each default stays a syntax tree."""
    arguments = node.args
    parameters: list[Parameter] = []

    def add(arg: ast.arg, kind: Any, default: ast.expr | None = None) -> None:
        parameters.append(Parameter(arg.arg, kind, default=default or Parameter.empty, annotation=annotation_of(arg)))

    positional = [*arguments.posonlyargs, *arguments.args]
    # The defaults belong to the last parameters.
    defaults = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
    for arg in arguments.posonlyargs:
        add(arg, Parameter.POSITIONAL_ONLY, defaults.get(arg))
    for arg in arguments.args:
        add(arg, Parameter.POSITIONAL_OR_KEYWORD, defaults.get(arg))
    if arguments.vararg:
        add(arguments.vararg, Parameter.VAR_POSITIONAL)
    for arg, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        add(arg, Parameter.KEYWORD_ONLY, default)
    if arguments.kwarg:
        add(arguments.kwarg, Parameter.VAR_KEYWORD)
    return Signature(parameters)


def _describe(node: Definition, module: str) -> Function:
    header = _header_of(node)
    takes_writer = WRITER in signature_of(node).parameters
    if takes_writer:
        _drop_writer(header)
    return Function(
        name=node.name,
        module=module,
        header=ast.unparse(header),
        signature=signature_of(header),
        digest=digest(ast.unparse(node)),
        takes_writer=takes_writer,
    )


def _header_of(node: Definition) -> Definition:
    """Copy a function, with no decorators and with `...` in place of its code."""
    header = copy.deepcopy(node)
    header.decorator_list = []
    header.body = [ast.Expr(ast.Constant(...))]
    if ast.get_docstring(node) is not None:
        header.body.insert(0, node.body[0])
    return header


def _drop_writer(header: Definition) -> None:
    """Hide the parameter that the runner fills in."""
    arguments = header.args
    keyword_only = [arg.arg for arg in arguments.kwonlyargs]
    if arguments.args and arguments.args[-1].arg == WRITER:
        arguments.args.pop()
        if arguments.defaults:
            arguments.defaults.pop()
    elif WRITER in keyword_only:
        position = keyword_only.index(WRITER)
        del arguments.kwonlyargs[position]
        del arguments.kw_defaults[position]
    else:
        error = SyntaxError(f"{WRITER} must be the last parameter of {header.name}")
        error.lineno = header.lineno
        raise error


@lru_cache(1024)
def _public_functions(source: bytes, module: str) -> list[Function]:
    """Describe a file's public functions. Of two with one name the later counts, as it does in Python."""
    functions = {}
    for node in ast.parse(source).body:
        if isinstance(node, Definition) and not node.name.startswith("_"):
            functions[node.name] = _describe(node, module)
    return list(functions.values())


@dataclass(frozen=True)
class Catalogue:
    """The functions in a folder. A file that cannot be read is a problem only for the work that needs it."""

    functions: dict[str, Function]
    problems: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Catalogue":
        functions: dict[str, Function] = {}
        problems = []
        for path in sorted(folder.glob("[!._]*.py")):
            try:
                found = _public_functions(access.read_bytes(path), path.stem)
            except SyntaxError as error:
                problems.append(f"functions/{path.name}, line {error.lineno}: {error.msg}.")
                continue
            except (OSError, ValueError) as error:
                problems.append(f"functions/{path.name}: {cause(error)}.")
                continue
            for function in found:
                other = functions.pop(function.name, None)
                if other:
                    problems.append(f"{function.name} is in both functions/{other.module}.py and {path.name}.")
                else:
                    functions[function.name] = function
        return cls(functions, problems)

    def whole(self) -> dict[str, Function]:
        """Give all the functions, or raise if any file has a problem."""
        if self.problems:
            raise ProjectError("\n".join(self.problems))
        return self.functions

"""Reads the public functions of a Python file, without importing it."""

import ast
import copy
from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter, Signature
from typing import Any

from generalagent.tasks.functions import Function, digest

Definition = ast.FunctionDef | ast.AsyncFunctionDef
WRITER = "stream_writer"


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
        digests=(digest(_outline(node)), digest(ast.unparse(node))),
        takes_writer=takes_writer,
    )


def _outline(part: object) -> str:
    """Write a syntax tree the same way in every version of Python, which `ast.unparse` and `ast.dump` do not."""
    if isinstance(part, list):
        return f"[{','.join(map(_outline, part))}]"
    if isinstance(part, ast.Constant):
        return ascii(part.value)
    if isinstance(part, ast.JoinedStr):
        pieces = [_outline(piece) for piece in part.values]
        return "f" + ",".join(piece for piece in pieces if piece != "''") + ";"
    if isinstance(part, ast.AST):
        filled = [f"{name}={_outline(value)}" for name, value in ast.iter_fields(part) if value]
        return f"{type(part).__name__}({','.join(filled)})"
    return ascii(part)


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
def public_functions(source: bytes, module: str) -> list[Function]:
    """Describe a file's public functions. Of two with one name the later counts, as it does in Python."""
    functions = {}
    for node in ast.parse(source).body:
        if isinstance(node, Definition) and not node.name.startswith("_"):
            functions[node.name] = _describe(node, module)
    return list(functions.values())

"""Checks a task's code without running it. This catches a model's mistakes; it is not a sandbox."""

import ast
import builtins
import symtable
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.functions import Function
from generalagent.tasks.python.code import PythonCode
from generalagent.tasks.python.functions import WRITER, Definition

_GIVEN = {*dir(builtins), "DATA_FILES", WRITER, "__file__"}
# Reaching other programs and machines is the job of the project's functions.
_REACHING = (
    *("subprocess", "multiprocessing", "pty", "ctypes", "importlib", "runpy", "webbrowser"),
    *("socket", "ssl", "http", "xmlrpc", "urllib.request", "ftplib", "smtplib", "imaplib", "poplib"),
)


@dataclass(frozen=True)
class _GlobalNames:
    bound: set[str]
    read: set[str]


def faults(source: str, functions: Mapping[str, Function], modules: Collection[str], once: bool = False) -> list[str]:
    """List what is wrong with the source, in words for the model.

    `modules` are the project's dependencies, by their import names. Code that runs `once` gets no arguments.
    """
    code = PythonCode(source)
    fatal = _fatal_fault(code, once)
    if fatal:
        return [fatal]
    names = _global_names(symtable.symtable(source, "task", "exec"))
    return [
        *_type_faults(code.run),
        *_name_faults(names, set(functions)),
        *_import_faults(code.tree, modules),
        *call_faults(source, functions),
        *_top_level_faults(code.tree),
    ]


def call_faults(source: str, functions: Mapping[str, Function], called_before: Collection[str] = ()) -> list[str]:
    """List the calls that do not fit the project's functions, and those of earlier functions that are gone."""
    tree = ast.parse(source)
    names = _global_names(symtable.symtable(source, "task", "exec"))
    shadowed = names.bound | _variables(tree)
    reachable = {name: function for name, function in functions.items() if name not in shadowed}
    gone = sorted(names.read.intersection(called_before) - names.bound - functions.keys())
    return [*(f"{name} is no longer in functions/." for name in gone), *_call_faults(tree, reachable)]


def _fatal_fault(code: PythonCode, once: bool) -> str | None:
    """Find a fault that makes the other checks impossible."""
    try:
        compile(code.source, "task", "exec", dont_inherit=True)
        parameters = code.parameters
        if once:
            parameters.convert()
    except ArgumentError:
        return "run is called with no arguments, so it must need none."
    except SyntaxError as error:
        return f"Line {error.lineno}: {error.msg}."
    except ValueError as error:
        return f"{error}."
    return None


def _global_names(table: symtable.SymbolTable) -> _GlobalNames:
    """Collect the global names that a scope and the scopes inside it bind or read."""
    is_top_level = table.get_type() == "module"
    symbols = [symbol for symbol in table.get_symbols() if is_top_level or symbol.is_global()]
    bound = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    read = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    for child in table.get_children():
        inner = _global_names(child)
        bound |= inner.bound
        read |= inner.read
    return _GlobalNames(bound, read)


def _variables(tree: ast.Module) -> set[str]:
    """Collect the names of all variables and parameters, in any scope."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def _type_faults(run: Definition) -> Iterator[str]:
    for parameter in (*run.args.args, *run.args.kwonlyargs):
        if parameter.annotation is None:
            yield f"Give run's parameter {parameter.arg} a type."


def _name_faults(names: _GlobalNames, functions: set[str]) -> Iterator[str]:
    for name in sorted(names.read - names.bound - _GIVEN - functions):
        yield f"{name} is not defined, and is not one of the functions."
    for name in sorted(names.bound & functions):
        yield f"{name} is one of the functions. Call it; do not define or import it."


def _import_faults(tree: ast.Module, modules: Collection[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        for name in _imported_names(node):
            top = name.partition(".")[0]
            if top not in modules and top not in sys.stdlib_module_names:
                yield f"Line {node.lineno}: {name} is neither in the standard library nor a module of the project."
            elif _reaches_outside(name):
                yield f"Line {node.lineno}: {name} reaches outside the project. Only the functions may do that."
            elif name.endswith("*"):
                yield f"Line {node.lineno}: import names one by one, not with *."


def _imported_names(node: ast.Import | ast.ImportFrom) -> list[str]:
    """Give each name in full: `from urllib import request` imports `urllib.request`."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    package = "." * node.level + (node.module or "")
    return [f"{package}.{alias.name}" for alias in node.names]


def _reaches_outside(name: str) -> bool:
    return any(name == module or name.startswith(f"{module}.") for module in _REACHING)


def _call_faults(tree: ast.Module, functions: Mapping[str, Function]) -> Iterator[str]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            continue
        function = functions.get(node.func.id)
        if function is None or _unpacks_arguments(node):
            continue
        keywords = {str(keyword.arg): keyword for keyword in node.keywords}
        try:
            function.signature.bind(*node.args, **keywords)
        except TypeError as error:
            first_line = function.header.splitlines()[0]
            yield f"Line {node.lineno}: wrong arguments for {first_line} {error}."


def _unpacks_arguments(call: ast.Call) -> bool:
    """Tell whether a call has `*` or `**`, so that its arguments are known only when it runs."""
    has_star = any(isinstance(argument, ast.Starred) for argument in call.args)
    has_double_star = any(keyword.arg is None for keyword in call.keywords)
    return has_star or has_double_star


def _top_level_faults(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        if not _is_declaration(node):
            yield f"Line {node.lineno}: only imports, constants and definitions belong at the top level."


def _is_declaration(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        uses_run = any(isinstance(inner, ast.Name) and inner.id == "run" for inner in ast.walk(node))
        return not uses_run
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_main_guard = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    return is_docstring or is_main_guard or isinstance(node, ast.Import | ast.ImportFrom | ast.ClassDef | Definition)

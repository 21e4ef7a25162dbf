"""Checks a task's code without running it. This catches a model's mistakes; it is not a sandbox."""

import ast
import builtins
import symtable
import sys
from collections.abc import Collection, Iterator, Mapping

from generalagent.tasks.code import Code
from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.functions import WRITER, Definition, Function

_GIVEN = {*dir(builtins), "DATA_FILES", WRITER, "__file__"}
# Reaching other programs and machines is the job of the project's functions.
_REACHING = (
    *("subprocess", "multiprocessing", "pty", "ctypes", "importlib", "runpy", "webbrowser"),
    *("socket", "ssl", "http", "xmlrpc", "urllib.request", "ftplib", "smtplib", "imaplib", "poplib"),
)


def faults(source: str, functions: Mapping[str, Function], modules: Collection[str], once: bool = False) -> list[str]:
    """`modules` are the project's dependencies, by their import names. Code that runs `once` gets no arguments."""
    code = Code(source)
    try:
        compile(source, "task", "exec", dont_inherit=True)
        parameters = code.parameters
        if once:
            parameters.convert()
    except ArgumentError:
        return ["run is called with no arguments, so it must need none."]
    except SyntaxError as error:
        return [f"Line {error.lineno}: {error.msg}."]
    except ValueError as error:
        return [f"{error}."]
    untyped = [arg.arg for arg in (*code.run.args.args, *code.run.args.kwonlyargs) if arg.annotation is None]
    bound, used = _symbols(symtable.symtable(source, "task", "exec"))
    local = {node.id for node in ast.walk(code.tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    local |= {node.arg for node in ast.walk(code.tree) if isinstance(node, ast.arg)}
    return [
        *(f"Give run's parameter {name} a type." for name in untyped),
        *(
            f"{name} is not defined, and is not one of the functions."
            for name in sorted(used - bound - _GIVEN - {*functions})
        ),
        *(
            f"{name} is one of the functions. Call it; do not define or import it."
            for name in sorted(bound & {*functions})
        ),
        *_import_faults(code.tree, modules),
        *_call_faults(code.tree, {name: functions[name] for name in functions.keys() - bound - local}),
        *(
            f"Line {node.lineno}: only imports, constants and definitions belong at the top level."
            for node in code.tree.body
            if not _is_declaration(node)
        ),
    ]


def _symbols(table: symtable.SymbolTable) -> tuple[set[str], set[str]]:
    """The global names that the code binds, and those that it reads."""
    symbols = [each for each in table.get_symbols() if each.is_global() or table.get_type() == "module"]
    bound = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
    used = {each.get_name() for each in symbols if each.is_referenced()}
    for child_bound, child_used in map(_symbols, table.get_children()):
        bound, used = bound | child_bound, used | child_used
    return bound, used


def _import_faults(tree: ast.Module, modules: Collection[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = "." * node.level + f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
            for name in (package + alias.name for alias in node.names):
                top = name.partition(".")[0]
                if top not in modules and top not in sys.stdlib_module_names:
                    yield f"Line {node.lineno}: {name} is neither in the standard library nor a module of the project."
                elif any(f"{name}.".startswith(f"{reaching}.") for reaching in _REACHING):
                    yield f"Line {node.lineno}: {name} reaches outside the project. Only the functions may do that."
                elif name.endswith("*"):
                    yield f"Line {node.lineno}: import names one by one, not with *."


def _call_faults(tree: ast.Module, functions: Mapping[str, Function]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and (function := functions.get(node.func.id)):
            if any(isinstance(arg, ast.Starred) for arg in node.args) or any(not each.arg for each in node.keywords):
                continue
            try:
                function.signature.bind(*node.args, **{str(each.arg): each for each in node.keywords})
            except TypeError as error:
                yield f"Line {node.lineno}: wrong arguments for {function.header.splitlines()[0]} {error}."


def _is_declaration(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return not any(isinstance(inner, ast.Name) and inner.id == "run" for inner in ast.walk(node))
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_main_guard = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    return is_docstring or is_main_guard or isinstance(node, ast.Import | ast.ImportFrom | ast.ClassDef | Definition)

"""Checks a task's code without running it. This catches a model's mistakes; it is not a sandbox."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.functions import Function
from generalagent.tasks.javascript import built_in
from generalagent.tasks.javascript.code import JavaScriptCode
from generalagent.tasks.javascript.functions import WRITER
from generalagent.tasks.javascript.scopes import Names, names_of
from generalagent.tasks.javascript.syntax import (
    FUNCTIONS,
    field_text,
    imports_in,
    line_of,
    package_of,
    parse,
    parts_of,
    string_value,
    text_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_GIVEN = {*built_in.GLOBALS, "DATA_FILES", WRITER}
_DECLARATIONS = (
    *("import_statement", "export_statement", "lexical_declaration", "variable_declaration", "class_declaration"),
    *("empty_statement", *FUNCTIONS),
)
_ONLY_FUNCTIONS = "reaches outside the project. Only the functions may do that."


def faults(source: str, functions: Mapping[str, Function], modules: Collection[str], once: bool = False) -> list[str]:
    """List what is wrong with the source, in words for the model.

    `modules` are the project's packages. Code that runs `once` gets no arguments.
    """
    code = JavaScriptCode(source)
    fatal = _fatal_fault(code, once)
    if fatal:
        return [fatal]
    root = parse(source)
    names = names_of(source)
    return [
        *(f"Give run's parameter {name} a type: @param {{TYPE}} {name}" for name in code.run_parameters.untyped),
        *_name_faults(names, set(functions)),
        *_import_faults(root, modules),
        *_member_faults(root, names),
        *call_faults(source, functions),
        *_top_level_faults(root),
    ]


def call_faults(source: str, functions: Mapping[str, Function], called_before: Collection[str] = ()) -> list[str]:
    """List the calls that do not fit the project's functions, and those of earlier functions that are gone."""
    free = {node.id: text_of(node) for node in names_of(source).free}
    gone = sorted(set(free.values()).intersection(called_before) - functions.keys())
    found = [f"{name} is no longer in functions/." for name in gone]
    for node in walk(parse(source)):
        name = free.get(node.children[0].id, "") if node.type == "call_expression" else ""
        if name in functions:
            found += _argument_faults(node, functions[name])
    return found


def _argument_faults(call: "Node", function: Function) -> Iterator[str]:
    brackets = call.child_by_field_name("arguments")
    arguments = parts_of(brackets)
    is_tagged_template = brackets is None or brackets.type != "arguments"
    if is_tagged_template or any(argument.type == "spread_element" for argument in arguments):
        return
    try:
        function.signature.bind(*arguments)
    except TypeError as error:
        yield f"Line {line_of(call)}: wrong arguments for {function.header.splitlines()[-1]}: {error}."


def _fatal_fault(code: JavaScriptCode, once: bool) -> str | None:
    """Find a fault that makes the other checks impossible."""
    try:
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


def _name_faults(names: Names, functions: set[str]) -> Iterator[str]:
    for name in sorted({text_of(node) for node in names.free} - _GIVEN - functions):
        if name in built_in.REACHING_GLOBALS:
            yield f"{name} {_ONLY_FUNCTIONS}"
        elif name in built_in.COMMONJS:
            yield f"{name} is not defined in an ES module. Use import and export."
        else:
            yield f"{name} is not defined, and is not one of the functions."
    for name in sorted(names.top_level & functions):
        yield f"{name} is one of the functions. Call it; do not define or import it."


def _import_faults(root: "Node", modules: Collection[str]) -> Iterator[str]:
    for node, specifier in imports_in(root):
        place = f"Line {line_of(node)}:"
        if specifier is None:
            yield f"{place} name what is imported with a plain string."
            continue
        package = package_of(specifier)
        own = built_in.module_named(package)
        is_a_dependency = package in modules and ".." not in specifier.split("/")
        if own in built_in.REACHING_MODULES:
            yield f"{place} {specifier} {_ONLY_FUNCTIONS}"
        elif own is None and not is_a_dependency:
            yield f"{place} {specifier} is neither built into Node nor a module of the project."


def _member_faults(root: "Node", names: Names) -> Iterator[str]:
    """Find the likes of `globalThis.fetch`."""
    free = {node.id for node in names.free}
    for node in walk(root):
        if node.type not in ("member_expression", "subscript_expression") or node.children[0].id not in free:
            continue
        owner = text_of(node.children[0])
        member = field_text(node, "property") or string_value(node.child_by_field_name("index"))
        if member in built_in.REACHING_MEMBERS.get(owner, ()):
            yield f"Line {line_of(node)}: {owner}.{member} {_ONLY_FUNCTIONS}"


def _top_level_faults(root: "Node") -> Iterator[str]:
    for node in parts_of(root):
        is_directive = node.type == "expression_statement" and node.children[0].type == "string"
        if not is_directive and (node.type not in _DECLARATIONS or _calls_run(node)):
            yield f"Line {line_of(node)}: only imports, constants and definitions belong at the top level."


def _calls_run(statement: "Node") -> bool:
    """Tell whether loading the module would call `run`."""
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if node.type == "call_expression" and text_of(node.children[0]) == "run":
            return True
        if node.type not in (*FUNCTIONS, "method_definition"):
            waiting.extend(node.named_children)
    return False

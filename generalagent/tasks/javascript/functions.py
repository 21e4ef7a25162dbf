"""Reads the public functions of a JavaScript file, without running it."""

import re
from functools import lru_cache
from inspect import Parameter, Signature
from typing import TYPE_CHECKING

from generalagent.tasks.functions import Function, digest
from generalagent.tasks.javascript.exports import (
    AnyName,
    Definition,
    WrittenParameter,
    exported_functions,
    type_definitions,
)
from generalagent.tasks.javascript.jsdoc import JSDoc, content_of
from generalagent.tasks.javascript.scopes import names_of
from generalagent.tasks.javascript.syntax import has_keyword, parse, string_value, syntax_error, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

WRITER = "streamWriter"
_WRITER_TAG = re.compile(rf"^[ \t]*\*[ \t]*@param[ \t]+(\{{.*\}}[ \t]*)?\[?{WRITER}\b(?!.*\*/).*\n", re.MULTILINE)


@lru_cache(1024)
def public_functions(content: bytes, module: str) -> list[Function]:
    try:
        source = content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ValueError("it is not in UTF-8, the only encoding that Node reads") from None
    root = parse(source)
    exported = exported_functions(root)
    if not exported:
        _refuse_commonjs(source)
    types = type_definitions(root)
    public = {name: each for name, each in exported.items() if not name.startswith("_")}
    return [_describe(name, definition, module, types) for name, definition in public.items()]


def _refuse_commonjs(source: str) -> None:
    for node in names_of(source).free:
        if text_of(node) in ("module", "exports"):
            raise syntax_error(node, "this is CommonJS. Write an ES module, with: export function NAME(...)")


def _describe(name: str, definition: Definition, module: str, types: list[str]) -> Function:
    parameters = definition.parameters
    if WRITER in [each.name for each in parameters[:-1]]:
        raise syntax_error(definition.node, f"{WRITER} must be the last parameter of {name}")
    takes_writer = bool(parameters) and parameters[-1].name == WRITER
    comment = definition.comment
    if takes_writer:
        parameters.pop()
        comment = _WRITER_TAG.sub("", comment)
    start = "async function" if has_keyword(definition.node, "async") else "function"
    star = "*" if has_keyword(definition.node, "*") else ""
    written = ", ".join(" ".join(text_of(each.node).split()) for each in parameters)
    lines = [*_types_used(comment, types), comment, f"{start}{star} {name}({written})"]
    words = " ".join(content_of(definition.comment).split())
    return Function(
        name=name,
        module=module,
        header="\n".join(filter(None, lines)),
        signature=_signature(parameters, JSDoc.parse(comment)),
        digests=(digest(f"{words}\n{_outline(definition.node)}"),),
        takes_writer=takes_writer,
    )


def _types_used(comment: str, types: list[str]) -> list[str]:
    """Pick the type definitions that a comment names, and those that they name in turn."""
    used = [comment]
    for text in used:
        words = set(re.findall(r"[\w$]+", text))
        used += [each for each in types if each not in used and words & JSDoc.parse(each).named("typedef").keys()]
    return used[1:]


def _signature(written: list[WrittenParameter], doc: JSDoc) -> Signature:
    """A parameter is needed unless it and all after it have a default, or are optional in the JSDoc."""
    tags = doc.named("param")
    parameters: list[Parameter] = []
    is_needed = False
    for place, each in reversed(list(enumerate(written))):
        if each.target.type == "rest_pattern":
            parameters.append(Parameter(f"argument{place + 1}", Parameter.VAR_POSITIONAL))
            continue
        is_optional = each.default is not None or (each.name in tags and tags[each.name].is_optional)
        is_needed = is_needed or not is_optional
        name = each.name or f"argument{place + 1}"
        default = Parameter.empty if is_needed else None
        parameters.append(AnyName(name, Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return Signature(parameters[::-1])


def _outline(function: "Node") -> str:
    """Write code so that comments, layout and what a formatter changes make no difference."""
    tokens: list[str] = []
    waiting: list[Node | str] = [function]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            tokens.append(node)
        elif node.type == "string":
            tokens.append(ascii(string_value(node)))
        elif node.child_count == 0:
            tokens.append(text_of(node))
        else:
            waiting.extend(reversed(_essentials(node)))
    return " ".join(tokens)


def _essentials(node: "Node") -> list["Node | str"]:
    children = [child for child in node.children if child.type != "comment"]
    if node.type.endswith(("statement", "declaration")):  # its end counts, whether or not it has a semicolon
        return [*(children[:-1] if children[-1].type == ";" else children), ";"]
    has_trailing_comma = len(children) > 3 and children[-2].type == "," and children[-3].is_named
    if has_trailing_comma and children[-1].type in (")", "]", "}"):
        del children[-2]
    if node.type == "arrow_function" and node.child_by_field_name("parameter"):
        return [*children[:-3], "(", children[-3], ")", *children[-2:]]
    return list(children)

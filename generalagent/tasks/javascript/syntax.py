"""Parses JavaScript, running nothing, and answers small questions about the tree."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from generalagent.common.text import one_line
from generalagent.tasks.errors import ProjectError

if TYPE_CHECKING:
    from tree_sitter import Language, Node

FUNCTIONS = (
    *("function_declaration", "generator_function_declaration"),
    *("function_expression", "generator_function", "arrow_function"),
)
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


@cache
def grammar() -> "Language":
    try:
        import tree_sitter
        import tree_sitter_javascript
    except ImportError:
        raise ProjectError(
            "A JavaScript project needs the javascript extra. In generalagent's clone: pip install '.[javascript]'"
        ) from None
    return tree_sitter.Language(tree_sitter_javascript.language())


def parse_leniently(source: str) -> "Node":
    """Give a tree even for text that is not all code."""
    language = grammar()
    from tree_sitter import Parser

    return Parser(language).parse(source.encode(errors="replace")).root_node


@lru_cache(64)
def parse(source: str) -> "Node":
    """Give a module's tree. Raises SyntaxError."""
    root = parse_leniently(source)
    if not root.has_error:
        return root
    node = root
    while not node.is_missing:
        faulty = [child for child in node.children if child.has_error]
        if not faulty:
            break
        node = faulty[0]
    if node.is_missing:
        raise syntax_error(node, f"invalid syntax: {node.type} is missing")
    raise syntax_error(node, f"invalid syntax at: {one_line(text_of(node), 40)}")


def syntax_error(node: "Node", message: str) -> SyntaxError:
    error = SyntaxError(message)
    error.lineno = line_of(node)
    return error


def line_of(node: "Node") -> int:
    return node.start_point[0] + 1


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: "Node", name: str) -> str:
    return text_of(node.child_by_field_name(name))


def parts_of(node: "Node | None") -> list["Node"]:
    """List a node's children, less punctuation and comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def has_keyword(node: "Node", keyword: str) -> bool:
    return any(child.type == keyword for child in node.children)


def walk(root: "Node") -> Iterator["Node"]:
    """Give every node, in the order of the source."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(node.children))


def string_value(node: "Node | None") -> str | None:
    """Give the value of a string literal, and None for anything else."""
    if node is None or node.type not in ("string", "template_string"):
        return None
    if any(part.type == "template_substitution" for part in node.children):
        return None
    return unquoted(text_of(node))


def unquoted(literal: str) -> str:
    halves = _ESCAPE.sub(_unescaped, literal[1:-1])
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _unescaped(match: re.Match[str]) -> str:
    if match[4] is not None:
        return _ESCAPED.get(match[4], match[4])
    try:
        return chr(int(match[1] or match[2] or match[3], 16))
    except (ValueError, OverflowError):
        return match[0]


def imports_in(root: "Node") -> Iterator[tuple["Node", str | None]]:
    """Give each import, static or dynamic, with what it names. That is None if it is computed."""
    for node in walk(root):
        if node.type in ("import_statement", "export_statement") and node.child_by_field_name("source"):
            yield node, string_value(node.child_by_field_name("source"))
        elif node.type == "call_expression" and node.children[0].type == "import":
            arguments = parts_of(node.child_by_field_name("arguments"))
            yield node, string_value(arguments[0]) if arguments else None


def package_of(specifier: str) -> str:
    """Give the package that an import names: `@scope/name` for `@scope/name/part`."""
    steps = specifier.split("/")
    return "/".join(steps[:2]) if specifier.startswith("@") else steps[0]

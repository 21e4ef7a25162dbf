"""Works out which declaration each name in a module refers to."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from generalagent.tasks.javascript.syntax import FUNCTIONS, field_text, has_keyword, parse, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_CALLABLE = (*FUNCTIONS, "method_definition", "class_static_block")
_BLOCKS = ("statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body", "class")
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_ONCE_ONLY = ("let", "const", "class", "import")


@dataclass
class _Scope:
    parent: "_Scope | None"
    function: "Node | None"  # the one that it lies in
    holds_vars: bool
    kinds: dict[str, str] = field(default_factory=dict)  # how each of its names was declared

    def kind_of(self, name: str) -> str | None:
        scope: _Scope | None = self
        while scope and name not in scope.kinds:
            scope = scope.parent
        return scope.kinds[name] if scope else None


class Names:
    """`free` are the uses of names that the module does not declare. `mistakes` are those that Node would refuse."""

    def __init__(self, root: "Node") -> None:
        self.mistakes: list[tuple[Node, str]] = []
        self._not_uses: set[int] = set()
        self._uses: list[tuple[Node, _Scope]] = []
        self._assigned: list[tuple[Node, _Scope]] = []
        top = _Scope(None, None, holds_vars=True)
        waiting = [(root, top)]
        while waiting:
            node, scope = waiting.pop()
            inner = self._visit(node, scope)
            waiting.extend((child, inner) for child in reversed(node.named_children))
        self.top_level = set(top.kinds)
        self.free = [node for node, scope in self._uses if scope.kind_of(text_of(node)) is None]
        for node, scope in self._assigned:
            if scope.kind_of(text_of(node)) in ("const", "import"):
                self.mistakes.append((node, f"{text_of(node)} is a constant, and cannot be assigned to"))

    def _visit(self, node: "Node", scope: _Scope) -> _Scope:
        """Note what a node declares or uses, and give the scope of its children."""
        # The grammar takes the first word of `await (a)(b)` for a name.
        if node.type in _NAMES and node.id not in self._not_uses and text_of(node) != "await":
            self._uses.append((node, scope))
        self._check(node, scope)
        inner = scope
        if node.type in _CALLABLE:
            inner = _Scope(scope, node, holds_vars=True)
        elif node.type in _BLOCKS:
            inner = _Scope(scope, scope.function, holds_vars=False)
        self._declare_in(node, scope, inner)
        return inner

    def _check(self, node: "Node", scope: _Scope) -> None:
        awaits = node.type == "await_expression" or (node.type == "for_in_statement" and has_keyword(node, "await"))
        if awaits and scope.function and not has_keyword(scope.function, "async"):
            self.mistakes.append((node, "await is only allowed in an async function"))
        if node.type in ("jsx_element", "jsx_self_closing_element"):
            self.mistakes.append((node, "Node does not run JSX"))
        if node.type in ("assignment_expression", "augmented_assignment_expression", "update_expression"):
            self._assigned += [(name, scope) for name in names_in_pattern(parts_of(node)[0])]

    def _declare_in(self, node: "Node", scope: _Scope, inner: _Scope) -> None:
        name = node.child_by_field_name("name")
        if node.type in FUNCTIONS or node.type == "method_definition":
            self._declare(name, scope if node.type.endswith("declaration") else inner, "function")
            self._declare(node.child_by_field_name("parameter"), inner, "parameter")
            self._declare(node.child_by_field_name("parameters"), inner, "parameter")
        elif node.type in ("class", "class_declaration"):
            self._declare(name, inner, "class")
        elif node.type in ("lexical_declaration", "variable_declaration"):
            for declarator in parts_of(node):
                self._declare(declarator.child_by_field_name("name"), scope, field_text(node, "kind") or "var")
        elif node.type == "for_in_statement" and node.child_by_field_name("kind"):
            self._declare(node.child_by_field_name("left"), inner, field_text(node, "kind"))
        elif node.type == "catch_clause":
            self._declare(node.child_by_field_name("parameter"), inner, "parameter")
        elif node.type in ("import_clause", "namespace_import"):
            for part in parts_of(node):
                self._declare(part, scope, "import")
        elif node.type == "import_specifier":
            self._not_uses.update(part.id for part in parts_of(node))
            self._declare(parts_of(node)[-1], scope, "import")
        elif node.type == "export_statement" and node.child_by_field_name("source"):
            self._not_uses.update(part.id for part in walk(node))
        elif node.type == "export_specifier":
            self._not_uses.update(alias.id for alias in parts_of(node)[1:])

    def _declare(self, pattern: "Node | None", scope: _Scope, kind: str) -> None:
        while kind == "var" and scope.parent and not scope.holds_vars:
            scope = scope.parent
        for node in names_in_pattern(pattern):
            name = text_of(node)
            earlier = scope.kinds.get(name)
            if earlier and (kind in _ONCE_ONLY or earlier in _ONCE_ONLY):
                self.mistakes.append((node, f"{name} is declared twice"))
            scope.kinds[name] = kind
            self._not_uses.add(node.id)


@lru_cache(64)
def names_of(source: str) -> Names:
    """Raises SyntaxError."""
    return Names(parse(source))


def names_in_pattern(pattern: "Node | None") -> list["Node"]:
    """List the names that a pattern binds: `a` and `c` in `{a, b: [c = d]}`."""
    found = []
    waiting = [pattern]
    while waiting:
        node = waiting.pop()
        if node is None:
            continue
        if node.type in _NAMES:
            found.append(node)
        elif node.type in ("assignment_pattern", "object_assignment_pattern"):
            waiting.append(node.child_by_field_name("left"))
        elif node.type == "pair_pattern":
            waiting.append(node.child_by_field_name("value"))
        elif node.type in ("formal_parameters", "object_pattern", "array_pattern", "rest_pattern"):
            waiting.extend(reversed(parts_of(node)))
    return found

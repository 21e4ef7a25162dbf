"""Finds the functions that a module exports, each with its JSDoc and its parameters."""

from dataclasses import dataclass
from inspect import Parameter
from typing import TYPE_CHECKING, Any, Self

from generalagent.tasks.javascript.syntax import FUNCTIONS, field_text, has_keyword, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class AnyName(Parameter):
    """A parameter of a `Signature` that may have a name which Python does not allow, such as `from`."""

    def __init__(
        self, name: str, kind: Any, *, default: Any = Parameter.empty, annotation: Any = Parameter.empty
    ) -> None:
        super().__init__("unnamed", kind, default=default, annotation=annotation)
        self._own_name = name

    @property
    def name(self) -> str:
        return self._own_name

    def replace(self, **changes: Any) -> Self:
        fields = {"name": self.name, "kind": self.kind, "default": self.default, "annotation": self.annotation}
        return type(self)(**fields | changes)


@dataclass(frozen=True)
class WrittenParameter:
    node: "Node"
    target: "Node"  # a name, or a pattern that takes the argument apart
    default: "Node | None"

    @classmethod
    def read(cls, node: "Node") -> "WrittenParameter":
        if node.type in ("assignment_pattern", "object_assignment_pattern"):
            target, default = parts_of(node)
            return cls(node, target, default)
        return cls(node, node, None)

    @property
    def name(self) -> str:
        """Empty for a pattern."""
        is_name = self.target.type in ("identifier", "property_identifier", "shorthand_property_identifier_pattern")
        return text_of(self.target) if is_name else ""


@dataclass(frozen=True)
class Definition:
    node: "Node"
    comment: str  # its JSDoc, or nothing

    @property
    def parameters(self) -> list[WrittenParameter]:
        lone = self.node.child_by_field_name("parameter")
        nodes = [lone] if lone else parts_of(self.node.child_by_field_name("parameters"))
        return [WrittenParameter.read(node) for node in nodes]


def exported_functions(root: "Node") -> dict[str, Definition]:
    """Give them by the names that they are exported under. A default export has none."""
    defined: dict[str, Definition] = {}
    local_names: dict[str, str] = {}
    comment = ""
    for statement in root.named_children:
        if statement.type == "comment":
            comment = text_of(statement) if is_jsdoc(statement) else comment
            continue
        declaration = statement.child_by_field_name("declaration") or statement
        found = _functions_of(declaration)
        defined |= {name: Definition(node, comment) for name, node in found.items()}
        comment = ""
        if statement.type != "export_statement" or has_keyword(statement, "default"):
            continue
        local_names |= {name: name for name in found}
        if not statement.child_by_field_name("source"):
            local_names |= _listed_exports(statement)
    return {name: defined[local] for name, local in local_names.items() if local in defined and name != "default"}


def is_jsdoc(node: "Node") -> bool:
    return node.type == "comment" and text_of(node).startswith("/**")


def type_definitions(root: "Node") -> list[str]:
    """List the module's comments that define a type."""
    comments = [text_of(node) for node in root.named_children if is_jsdoc(node)]
    return [comment for comment in comments if "@typedef" in comment]


def _functions_of(declaration: "Node") -> dict[str, "Node"]:
    if declaration.type in FUNCTIONS:
        return {field_text(declaration, "name"): declaration}
    found = {}
    if declaration.type in ("lexical_declaration", "variable_declaration"):
        for declarator in parts_of(declaration):
            value = declarator.child_by_field_name("value")
            if value and value.type in FUNCTIONS:
                found[field_text(declarator, "name")] = value
    return found


def _listed_exports(statement: "Node") -> dict[str, str]:
    """Read `export { local as name }`."""
    local_names = {}
    for clause in parts_of(statement):
        if clause.type == "export_clause":
            for specifier in parts_of(clause):
                local = field_text(specifier, "name")
                local_names[field_text(specifier, "alias") or local] = local
    return local_names

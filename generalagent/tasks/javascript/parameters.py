"""Reads the parameters of a task's `run` from its source and its JSDoc, without running it."""

import json
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from generalagent.tasks.javascript.exports import AnyName, Definition, WrittenParameter
from generalagent.tasks.javascript.jsdoc import JSDoc, Tag
from generalagent.tasks.javascript.kinds import ANYTHING, NAMED
from generalagent.tasks.javascript.syntax import parts_of, string_value, text_of
from generalagent.tasks.javascript.type_expressions import TYPES, Types, UnknownTypeError
from generalagent.tasks.parameters import Parameters

if TYPE_CHECKING:
    from tree_sitter import Node

_NAMED_ONLY = "run must have named parameters only, as in run(a, b) or run({ a, b }), with no ...rest"
_TYPE_OF_DEFAULT = {"true": "boolean", "false": "boolean", "number": "number", "string": "string"}


@dataclass(frozen=True)
class RunParameters:
    parameters: Parameters
    as_one_object: bool  # run({ a, b }), not run(a, b)
    untyped: list[str]


def parameters_of(run: Definition, types: Types) -> RunParameters:
    """Raises ValueError if there is one that arguments cannot be converted to."""
    written = run.parameters
    tags = JSDoc.parse(run.comment).named("param")
    as_one_object = len(written) == 1 and written[0].target.type == "object_pattern"
    if as_one_object:
        written = [_part(node) for node in parts_of(written[0].target)]
        tags = _tags_of_parts(written, tags, types)
    if not all(each.name for each in written):
        raise ValueError(_NAMED_ONLY)
    parameters = [_parameter(each, tags, types) for each in written]
    text = ", ".join(_as_text(each, tags.get(each.name)) for each in written)
    # JavaScript lets a parameter that is needed follow one that is not.
    signature = Signature(parameters, __validate_parameters__=False)
    untyped = [each.name for each in written if each.name not in tags or not tags[each.name].type]
    return RunParameters(Parameters(signature, text), as_one_object, untyped)


def _part(node: "Node") -> WrittenParameter:
    """Read one part of `{ a, b = 1, c: other = 2 }`. It is known by its key."""
    if node.type != "pair_pattern":
        return WrittenParameter.read(node)
    key, value = parts_of(node)
    return WrittenParameter(node, key, WrittenParameter.read(value).default)


def _tags_of_parts(written: list[WrittenParameter], tags: dict[str, Tag], types: Types) -> dict[str, Tag]:
    """The JSDoc may describe the object and its parts, or only the parts."""
    names = {each.name for each in written}
    whole = next(iter(tags), None)
    if whole is None or (whole in names and "." not in "".join(tags)):
        return tags
    if "." in whole:
        return {name.partition(".")[2]: tag for name, tag in tags.items()}
    try:
        return types.parts(whole, tags)
    except (UnknownTypeError, RecursionError):
        raise _unknown_type(whole) from None


def _parameter(written: WrittenParameter, tags: dict[str, Tag], types: Types) -> Parameter:
    tag = tags.get(written.name)
    try:
        kind = types.of(written.name, tags) if tag else _implied_type(written.default)
    except (UnknownTypeError, RecursionError, ValueError):
        raise _unknown_type(written.name) from None
    if text_of(written.default) == "null":
        kind = kind | None
    if tag and tag.about:
        kind = Annotated[kind, Field(description=tag.about)]
    is_optional = written.default is not None or (tag is not None and tag.is_optional)
    default = _literal_default(written.default) if is_optional else Parameter.empty
    return AnyName(written.name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=kind)


def _unknown_type(name: str) -> ValueError:
    return ValueError(f"the type of run's parameter {name} must be made of: {', '.join(TYPES)}")


def _implied_type(default: "Node | None") -> Any:
    """With no JSDoc, `limit = 10` still takes a number: the text "5" would be joined, not added."""
    name = _TYPE_OF_DEFAULT.get(default.type) if default else None
    return NAMED[name] if name else ANYTHING


def _literal_default(node: "Node | None") -> Any:
    """Give a default, for the schema. One that would have to be computed stands as None."""
    if string_value(node) is not None:
        return string_value(node)
    try:
        return json.loads(text_of(node), parse_constant=lambda name: None)
    except ValueError:
        return None


def _as_text(written: WrittenParameter, tag: Tag | None) -> str:
    mark = "?" if tag and tag.is_optional and not written.default else ""
    kind = f": {tag.type}" if tag and tag.type else ""
    default = f" = {' '.join(text_of(written.default).split())}" if written.default else ""
    return f"{written.name}{mark}{kind}{default}"

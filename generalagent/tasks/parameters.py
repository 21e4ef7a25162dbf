"""A task's parameters, read from its `run` without importing it, and arguments converted to their types."""

import ast
import datetime
import inspect
import json
import re
import typing
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from generalagent.errors import ActionError
from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.functions import Definition, signature_of
from generalagent.tools.schema import FromSignature

_KINDS = (str, int, float, bool, list, dict, tuple, set, datetime.date, datetime.datetime, Decimal, Path)
TYPES: dict[str, Any] = {kind.__name__: kind for kind in _KINDS} | {
    name: getattr(typing, name) for name in ("Any", "Literal", "Optional", "Union", "List", "Dict")
}


def _type(node: ast.expr) -> Any:
    """Only known types are built, so nothing in the file is evaluated."""
    match node:
        case ast.Constant(value=str(text)):
            return _type(ast.parse(text, mode="eval").body)
        case ast.Constant(value=value) if value in (None, ...):
            return value
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in TYPES:
            return TYPES[name]
        case ast.BinOp(op=ast.BitOr()):
            return _type(node.left) | _type(node.right)
        case ast.Tuple():
            return tuple(map(_type, node.elts))
        case ast.Subscript():
            outer = _type(node.value)
            return outer[ast.literal_eval(node.slice) if outer is typing.Literal else _type(node.slice)]
    raise TypeError


def _annotation(arg: ast.arg) -> Any:
    try:
        return Any if arg.annotation is None else _type(arg.annotation)
    except (TypeError, ValueError, SyntaxError):
        raise ValueError(f"the type of run's parameter {arg.arg} must be made of: {', '.join(TYPES)}") from None


class Parameters:
    """Raises ValueError if `run` has a parameter that arguments cannot be converted to."""

    def __init__(self, run: Definition) -> None:
        if run.args.vararg or run.args.kwarg or run.args.posonlyargs:
            raise ValueError("run must have named parameters only, with no *args, **kwargs or /")
        self.names = [arg.arg for arg in (*run.args.args, *run.args.kwonlyargs)]
        self.text = ast.unparse(run.args)
        self._signature = signature_of(run, _annotation)

    @cached_property
    def _checker(self) -> FromSignature:
        def stand_in() -> None: ...

        def literal(parameter: inspect.Parameter) -> Any:
            with suppress(ValueError):
                return (
                    parameter.default if parameter.default is parameter.empty else ast.literal_eval(parameter.default)
                )
            return None

        plain = [each.replace(default=literal(each)) for each in self._signature.parameters.values()]
        stand_in.__dict__["__signature__"] = inspect.Signature(plain)
        return FromSignature(stand_in)

    @property
    def schema(self) -> dict[str, Any]:
        return self._checker.schema

    def convert(self, positional: Sequence[Any] = (), named: Mapping[str, Any] | None = None) -> dict[str, Any]:
        given = self._bind(positional, named or {})
        try:
            converted = self._checker.check(given)
            _refuse_timestamps(given, converted)
        except ActionError as error:
            raise ArgumentError(f"{error}. The task takes ({self.text}).") from None
        return converted

    def from_words(self, words: Sequence[str]) -> dict[str, Any]:
        """From a command line: values in order, `name=value`, or `--name value`. Lists and dicts are JSON."""
        parameters, positional, named = self._signature.parameters, [], {}
        remaining = list(words)
        while remaining:
            word = remaining.pop(0)
            name, equals, value = word.removeprefix("--").partition("=")
            name = name.replace("-", "_")
            if name in parameters and equals:
                named[name] = value
            elif word.startswith("--"):
                bare = not remaining or remaining[0].startswith("--")
                named[name] = value if equals else "true" if bare else remaining.pop(0)
            else:
                positional.append(word)
        given = self._bind(positional, named)
        return self.convert((), {name: _decoded(text, parameters[name].annotation) for name, text in given.items()})

    def _bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._signature.bind(*positional, **named).arguments)
        except TypeError as error:
            raise ArgumentError(f"The arguments are wrong: {error}. The task takes ({self.text}).") from None


def _decoded(text: str, kind: Any) -> Any:
    """A word stays a string for any type that takes it as one, so that "007" and "[x]" arrive unchanged."""
    from pydantic import TypeAdapter

    with suppress(ValueError):
        TypeAdapter(kind).validate_python(text)
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=Decimal if "Decimal" in str(kind) else float)
    return text


def _refuse_timestamps(given: Any, converted: Any) -> None:
    """pydantic would read 20260901 as seconds since 1970."""
    if isinstance(converted, datetime.date) and not re.match(r"\d{4}-\d", str(given)):
        raise ActionError(f"Write {given} as an ISO date, such as 2026-09-01")
    if isinstance(converted, dict) and isinstance(given, dict):
        given, converted = [given.get(key, value) for key, value in converted.items()], list(converted.values())
    if isinstance(converted, list | tuple) and isinstance(given, list | tuple):
        for pair in zip(given, converted, strict=False):
            _refuse_timestamps(*pair)

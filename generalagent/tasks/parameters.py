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
_TYPING_NAMES = ("Any", "Literal", "Optional", "Union", "List", "Dict")
TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in _KINDS},
    **{name: getattr(typing, name) for name in _TYPING_NAMES},
}


def _type(node: ast.expr) -> Any:
    """Build the type that an annotation names. Only known types are built, so nothing in the file is evaluated."""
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
            inner = ast.literal_eval(node.slice) if outer is typing.Literal else _type(node.slice)
            return outer[inner]
    raise TypeError


def _annotation(arg: ast.arg) -> Any:
    if arg.annotation is None:
        return Any
    try:
        return _type(arg.annotation)
    except (TypeError, ValueError, SyntaxError):
        raise ValueError(f"the type of run's parameter {arg.arg} must be made of: {', '.join(TYPES)}") from None


class Parameters:
    """The parameters of `run`. Raises ValueError if there is one that arguments cannot be converted to."""

    def __init__(self, run: Definition) -> None:
        if run.args.vararg or run.args.kwarg or run.args.posonlyargs:
            raise ValueError("run must have named parameters only, with no *args, **kwargs or /")
        self.names = [arg.arg for arg in (*run.args.args, *run.args.kwonlyargs)]
        self.text = ast.unparse(run.args)
        self._signature = signature_of(run, _annotation)

    @cached_property
    def _checker(self) -> FromSignature:
        def stand_in() -> None: ...

        plain = [each.replace(default=_literal_default(each)) for each in self._signature.parameters.values()]
        stand_in.__dict__["__signature__"] = inspect.Signature(plain)
        return FromSignature(stand_in)

    @property
    def schema(self) -> dict[str, Any]:
        return self._checker.schema

    def convert(self, positional: Sequence[Any] = (), named: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Give the arguments by name, each converted to its parameter's type."""
        given = self._bind(positional, named or {})
        try:
            converted = self._checker.check(given)
            _refuse_timestamps(given, converted)
        except ActionError as error:
            raise ArgumentError(f"{error}. The task takes ({self.text}).") from None
        return converted

    def from_words(self, words: Sequence[str]) -> dict[str, Any]:
        """Convert a command line: values in order, `name=value`, or `--name value`. Lists and dicts are JSON."""
        parameters = self._signature.parameters
        decoded = {}
        for name, text in self._bind_words(words).items():
            decoded[name] = _decoded(text, parameters[name].annotation)
        return self.convert(named=decoded)

    def _bind_words(self, words: Sequence[str]) -> dict[str, str]:
        positional = []
        named = {}
        remaining = list(words)
        while remaining:
            word = remaining.pop(0)
            is_option = word.startswith("--")
            name, equals, value = word.removeprefix("--").partition("=")
            name = name.replace("-", "_")
            if equals and (is_option or name in self.names):
                named[name] = value
            elif is_option:
                value_follows = remaining and not remaining[0].startswith("--")
                named[name] = remaining.pop(0) if value_follows else "true"
            else:
                positional.append(word)
        return self._bind(positional, named)

    def _bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._signature.bind(*positional, **named).arguments)
        except TypeError as error:
            raise ArgumentError(f"The arguments are wrong: {error}. The task takes ({self.text}).") from None


def _literal_default(parameter: inspect.Parameter) -> Any:
    """Give a parameter's default value. One that would have to be computed stands as None."""
    if parameter.default is parameter.empty:
        return parameter.empty
    try:
        return ast.literal_eval(parameter.default)
    except ValueError:
        return None


def _decoded(text: str, kind: Any) -> Any:
    """Read a word as JSON, unless the type takes it as a string, so that "007" and "[x]" arrive unchanged."""
    from pydantic import TypeAdapter

    with suppress(ValueError):
        TypeAdapter(kind).validate_python(text)
        return text
    number_type = Decimal if "Decimal" in str(kind) else float
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=number_type)
    return text


def _refuse_timestamps(given: Any, converted: Any) -> None:
    """Raise if a date was given as a number: pydantic would read 20260901 as seconds since 1970."""
    if isinstance(converted, datetime.date) and not re.match(r"\d{4}-\d", str(given)):
        raise ActionError(f"Write {given} as an ISO date, such as 2026-09-01")
    if isinstance(converted, dict) and isinstance(given, dict):
        for key, value in converted.items():
            _refuse_timestamps(given.get(key, value), value)
    if isinstance(converted, list | tuple) and isinstance(given, list | tuple):
        for given_item, converted_item in zip(given, converted, strict=False):
            _refuse_timestamps(given_item, converted_item)

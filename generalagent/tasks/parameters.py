"""A task's parameters, and arguments converted to their types."""

import datetime
import inspect
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Annotated, Any, get_args, get_origin

from pydantic import BeforeValidator, Tag, TypeAdapter

from generalagent.common.numbers import WrittenFloat
from generalagent.common.text import listed
from generalagent.errors import ActionError
from generalagent.tasks.errors import ArgumentError
from generalagent.tools.schema import FromSignature

LARGEST_SAFE_INTEGER = 2**53 - 1  # that a float tells from its neighbours
_SURE_DIGITS = 15  # that every float keeps
_NAMED = re.compile(r"(?P<dashes>-{0,2})(?P<name>[^\W\d][\w-]*)(=(?P<value>.*))?", re.DOTALL)
_YES_OR_NO = ("true", "false", "yes", "no", "y", "n", "t", "f", "on", "off", "1", "0")


class LongInteger(int):
    """An argument that is to be a long integer however small it is, in a language that has two kinds."""


def _with_every_digit(value: Any) -> Any:
    if isinstance(value, WrittenFloat):
        return value.text
    if isinstance(value, float) and len(Decimal(repr(value)).normalize().as_tuple().digits) > _SURE_DIGITS:
        raise ValueError("a number this long may have been rounded on its way, so give it as a string")
    return value


def _not_yes_or_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it takes a number, not true or false")
    return value


def _not_rounded(value: Any) -> Any:
    if isinstance(value, WrittenFloat) and Decimal(value.text) != Decimal(value):
        raise ValueError("it takes a whole number, written without a point or an exponent")
    return _not_yes_or_no(value)


def rounded_as_float(value: Any) -> float | None:
    """Give the float that a number or its text would become, if that has other digits."""
    text = value.text if isinstance(value, WrittenFloat) else value
    try:
        written = Decimal(text) if isinstance(text, str | int | Decimal) else None
    except InvalidOperation:
        return None
    if written is None or not written.is_finite():
        return None
    rounded = float(written)
    return None if Decimal(repr(rounded)) == written else rounded


def _fits_a_float(value: Any) -> Any:
    if rounded_as_float(value) is not None:
        raise ValueError("a float would round it")
    return _not_yes_or_no(value)


# For a union with Decimal, which then gets the numbers that a float would round.
UNROUNDED_FLOAT: Any = Annotated[float, BeforeValidator(_fits_a_float), Tag("float")]
# What a signature has in place of these types, so that no argument is changed in silence.
# A tag names the type in an error about a union.
EXACT: dict[Any, Any] = {
    Decimal: Annotated[Decimal, BeforeValidator(_with_every_digit), Tag("Decimal")],
    int: Annotated[int, BeforeValidator(_not_rounded), Tag("int")],
    float: Annotated[float, BeforeValidator(_not_yes_or_no), Tag("float")],
}


class Parameters:
    """The parameters of `run`. `signature` has Python's types in any language; `text` is as the task has them."""

    def __init__(self, signature: inspect.Signature, text: str) -> None:
        self.names = list(signature.parameters)
        self.text = text
        self._signature = signature

    @cached_property
    def _checker(self) -> FromSignature:
        def stand_in() -> None: ...

        by_name = [each.replace(kind=each.KEYWORD_ONLY) for each in self._signature.parameters.values()]
        stand_in.__dict__["__signature__"] = inspect.Signature(by_name)
        return FromSignature(stand_in)

    @property
    def schema(self) -> dict[str, Any]:
        return self._checker.schema

    def convert(self, positional: Sequence[Any] = (), named: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Give the arguments by name, each converted to its parameter's type."""
        given = self._bind(positional, named or {})
        try:
            converted = self._checker.check(given)
            _refuse_misreadings(given, converted)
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
            match = _NAMED.fullmatch(word)
            if match is None or (not match["dashes"] and match["value"] is None):
                positional.append(word)
                continue
            name = match["name"].replace("-", "_")
            if name not in self.names or match["dashes"] == "-":
                unknown = name if name not in self.names else f"-{name}"
                raise self._refusal(f"there is no parameter {unknown!r} (if that is a value, write PARAMETER=VALUE)")
            if name in named:
                raise self._refusal(f"{name} is given twice")
            named[name] = self._option_value(name, remaining) if match["value"] is None else match["value"]
        return self._bind(positional, named)

    def _option_value(self, name: str, remaining: list[str]) -> str:
        """Take the value of `--name` from the words after it. Only a yes-or-no parameter can do without one."""
        kind = self._signature.parameters[name].annotation
        if get_origin(kind) is Annotated:
            kind = get_args(kind)[0]
        if kind in (bool, bool | None):
            has_value = remaining and remaining[0].lower() in _YES_OR_NO
            return remaining.pop(0) if has_value else "true"
        if remaining and not remaining[0].startswith("--"):
            return remaining.pop(0)
        is_untyped_flag = kind is Any and self._signature.parameters[name].default is False
        if is_untyped_flag:
            return "true"
        raise self._refusal(f"--{name} needs a value")

    def _bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._signature.bind(*positional, **named).arguments)
        except TypeError as error:
            raise self._refusal(str(error)) from None

    def _refusal(self, fault: str) -> ArgumentError:
        return ArgumentError(f"The arguments are wrong: {fault}. The task takes ({self.text}).")


def _decoded(text: str, kind: Any) -> Any:
    """Read a word as JSON, unless the type takes it as a string, so that "007" and "[x]" arrive unchanged."""
    with suppress(ValueError):
        TypeAdapter(kind).validate_python(text)
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=WrittenFloat)
    return text


def _refuse_misreadings(given: Any, converted: Any) -> None:
    """Raise if pydantic has read a number such as 20260901 as seconds since 1970, or has merged two keys."""
    if isinstance(converted, datetime.date):
        _refuse_timestamp(given)
    if isinstance(converted, dict) and isinstance(given, dict):
        _refuse_misread_entries(given, converted)
    if isinstance(converted, list | tuple) and isinstance(given, list | tuple):
        for given_item, converted_item in zip(given, converted, strict=False):
            _refuse_misreadings(given_item, converted_item)
    if isinstance(converted, set) and all(isinstance(member, datetime.date) for member in converted):
        for given_item in given:
            _refuse_timestamp(given_item)


def _refuse_timestamp(given: Any) -> None:
    if not re.match(r"\d{4}-\d", str(given)):
        raise ActionError(f"Write {given} as an ISO date, such as 2026-09-01")


def _refuse_misread_entries(given: dict[Any, Any], converted: dict[Any, Any]) -> None:
    if given.keys() <= converted.keys():  # they may be in another order
        for key, value in given.items():
            _refuse_misreadings(value, converted[key])
    elif len(given) == len(converted):
        _refuse_misreadings(list(given.items()), list(converted.items()))
    else:
        raise ActionError(f"Two of the keys {listed([str(key) for key in given])} stand for the same one")

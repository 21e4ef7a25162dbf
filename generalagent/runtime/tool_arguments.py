"""Reads the arguments that a block gives a tool, as `worker/arguments.py` wrote them.

A pickle would let a block run code in the agent. Here it can only choose among fixed constructors, and fill in
instances of the classes that the tools' signatures name or that the host program itself has defined.
"""

import base64
import collections
import dataclasses
import datetime
import enum
import inspect
import sys
import types
import typing
import uuid
import zoneinfo
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from generalagent.runtime import table_arguments
from generalagent.runtime.worker_client import is_hosts_own


def _mapping(*parts: Any) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _fraction(text: str) -> Fraction:
    return Fraction(*map(int, text.split("/")))  # its own parser would work out any power of ten


def _with_zone(kind: Any) -> Callable[..., Any]:
    return lambda text, zone, fold: kind.fromisoformat(text).replace(tzinfo=zone, fold=fold)


_MAKERS: dict[str, Callable[..., Any]] = {
    "int": lambda text: int(text, 16),
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "deque": lambda *items: collections.deque(items),
    "dict": _mapping,
    "defaultdict": lambda *parts: collections.defaultdict(None, _mapping(*parts)),
    "OrderedDict": lambda *parts: collections.OrderedDict(_mapping(*parts)),
    "Counter": lambda *parts: collections.Counter(_mapping(*parts)),
    "bytes": base64.b64decode,
    "bytearray": lambda text: bytearray(base64.b64decode(text)),
    "Decimal": Decimal,
    "Fraction": _fraction,
    "UUID": uuid.UUID,
    "complex": complex,
    "range": range,
    "slice": slice,
    "Path": Path,
    "PurePath": PurePath,
    "namespace": lambda attributes: types.SimpleNamespace(**attributes),
    "datetime": _with_zone(datetime.datetime),
    "time": _with_zone(datetime.time),
    "date": datetime.date.fromisoformat,
    "timedelta": datetime.timedelta,
    "timezone": datetime.timezone,
    "zone": zoneinfo.ZoneInfo,
    **table_arguments.MAKERS,
}


class ArgumentReader:
    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        self._functions = functions
        self._makers = {**_MAKERS, "enum": self._member, "namedtuple": self._named_tuple, "instance": self._instance}

    def read(self, form: Any) -> Any:
        if not isinstance(form, list):
            return form
        kind, *parts = form
        return self._makers[kind](*map(self.read, parts))

    def _member(self, module: str, name: str, value: Any) -> Any:
        kind = self._declared.get((module, name)) or _loaded_class(module, name)
        if not (kind and issubclass(kind, enum.Enum)):
            raise _refusal(name)
        return kind(value)

    def _named_tuple(self, module: str, name: str, *items: Any) -> Any:
        return tuple.__new__(self._accepted_class(module, name), items)

    def _instance(self, module: str, name: str, attributes: dict[str, Any], slots: dict[str, Any]) -> Any:
        kind = self._accepted_class(module, name)
        instance: Any = object.__new__(kind)
        if attributes:
            vars(instance).update(attributes)
        for slot, value in slots.items():
            member = inspect.getattr_static(kind, slot)
            if not isinstance(member, types.MemberDescriptorType):
                raise _refusal(name)
            member.__set__(instance, value)
        return instance

    def _accepted_class(self, module: str, name: str) -> Any:
        kind = self._declared.get((module, name)) or _loaded_class(module, name)
        if kind is None or hasattr(kind, "__del__"):  # that would act on made-up attributes, with nobody asked
            raise _refusal(name)
        is_declared_record = (module, name) in self._declared and _is_record(kind)
        if not (is_declared_record or _is_programs_own(kind)):
            raise _refusal(name)
        return kind

    @cached_property
    def _declared(self) -> dict[tuple[str, str], type]:
        """The classes in the tools' signatures, and in those classes' fields."""
        found: dict[tuple[str, str], type] = {}
        waiting = [hint for function in self._functions for hint in _hints(getattr(function, "func", function))]
        while waiting:
            hint = waiting.pop()
            waiting += typing.get_args(hint)
            if isinstance(hint, type) and (hint.__module__, hint.__qualname__) not in found:
                found[hint.__module__, hint.__qualname__] = hint
                waiting += _hints(hint)
        return found


def _hints(thing: Any) -> list[Any]:
    with suppress(Exception):  # a name in quotes may not be there
        return list(typing.get_type_hints(thing).values())
    return list(getattr(thing, "__annotations__", {}).values())


def _loaded_class(module: str, name: str) -> type | None:
    """Nothing is imported for it."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = inspect.getattr_static(found, part, None)
    return found if isinstance(found, type) else None


def _is_record(kind: type) -> bool:
    marks = ("__pydantic_fields_set__", "_fields", "__attrs_attrs__")
    return dataclasses.is_dataclass(kind) or any(hasattr(kind, mark) for mark in marks)


def _is_programs_own(kind: type) -> bool:
    module = kind.__module__
    is_ours = module.partition(".")[0] == "generalagent"
    return module == "__main__" or (not is_ours and is_hosts_own(sys.modules.get(module)))


def _refusal(name: str) -> TypeError:
    return TypeError(
        f"A {name} cannot be passed to a tool. Pass plain data, or a dataclass or model that its signature names."
    )

"""Saves classes that no import would bring back.

A class is made empty and then given its attributes one by one, methods and constants first, so that its data may hold
its own instances. The user's metaclasses and `__init_subclass__` hooks are not run again: what they did is in what is
saved.
"""

from __future__ import annotations

import abc
import collections
import contextlib
import dataclasses
import enum
import inspect
import sys
import types
import typing
from typing import Any, Callable, Iterator

from . import graph, imported
from .calls import Call, Reduced, fill_nothing, made_then_filled

cloudpickle: Any = sys.modules["_generalagent_cloudpickle"]
_BEHAVIOUR = (types.FunctionType, classmethod, staticmethod, property)
_NEEDED_AT_CREATION = ("__module__", "__slots__", "__orig_bases__")
_REMADE = {"__dict__", "__weakref__", "_abc_impl", "__slotnames__", "__annotations_cache__", *_NEEDED_AT_CREATION}
_DATACLASS_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")
_FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "metadata", "kw_only")


def reduce_class(kind: Any, is_saved_too: Callable[[Any], bool]) -> Reduced:
    attributes = {name: value for name, value in vars(kind).items() if not _is_remade(kind, name, value)}
    methods = {name: value for name, value in attributes.items() if issubclass(type(value), _BEHAVIOUR)}
    steps: list[Any] = [Call(fill_attribute, kind, name, value) for name, value in methods.items()]
    if _is_dataclass(kind):
        steps.append(_dataclass_step(kind))
    constants = {name: value for name, value in attributes.items() if graph.is_fixed(value)}
    steps += [Call(fill_attribute, kind, name, value) for name, value in constants.items()]
    steps += filter(is_saved_too, type.__subclasses__(kind))  # so that they are made in the same order
    data = {name: value for name, value in attributes.items() if name not in methods and name not in constants}
    steps += [Call(fill_attribute, kind, name, value) for name, value in data.items()]
    if isinstance(kind, abc.ABCMeta):
        steps += [Call(abc.ABCMeta.register, kind, member) for member in registered_with(kind)]
    if issubclass(kind, enum.Flag):
        steps.append(Call(fill_flag_masks, kind))
    steps.append(Call(fill_order, kind, list(vars(kind))))
    outline = {
        "name": kind.__name__,
        "metaclass": type(kind),
        "bases": kind.__bases__,
        "body": {
            name: vars(kind)[name] for name in _NEEDED_AT_CREATION if name in vars(kind) and name not in attributes
        },
        "qualified_name": kind.__qualname__,
        # A class that came with a tool's result must be the same one that the next result brings.
        "host_id": cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS.get(kind),
    }
    if _is_named_tuple(kind):
        outline["fields"] = kind._fields
        steps.insert(0, Call(fill_tuple_defaults, kind, kind.__new__.__defaults__))
    return made_then_filled(make_class, ([], Call(dict, tuple(outline.items()))), fill_nothing, steps)


def registered_with(kind: Any) -> list[type]:
    """The virtual subclasses of an abstract class."""
    references = abc._get_dump(kind)[0]  # type: ignore[attr-defined]
    return sorted(filter(None, (reference() for reference in references)), key=repr)


def _is_remade(kind: type, name: str, value: Any) -> bool:
    """Whether making the class gives it this attribute anyway, in the form that the running Python needs."""
    if name == "__slots__":
        return _was_made_with(kind, value)
    if name in _REMADE:
        return name != "__dict__" or not isinstance(value, property)
    if type(value) is types.MemberDescriptorType:
        return value.__objclass__ is kind and value.__name__ == name
    if _is_dataclass(kind) and name in ("__dataclass_fields__", "__dataclass_params__"):
        return True
    if type(value).__name__ == "_tuplegetter":
        return _is_named_tuple(kind)
    function = value.__func__ if type(value) in (classmethod, staticmethod) else value
    if type(function) is not types.FunctionType:
        return False
    maker = str(function.__globals__.get("__name__"))
    if _is_named_tuple(kind):
        return maker == "collections" or maker.startswith("namedtuple_")
    if _is_dataclass(kind) and name.startswith("__"):
        return name == "__replace__" or inspect.unwrap(function).__code__.co_filename == "<string>"
    return maker == "typing" and name in ("__subclasshook__", "__init__")


def _was_made_with(kind: type, slots: Any) -> bool:
    """A class from workspace format 1 was given its `__slots__` afterwards, and so they mean nothing."""
    names = {slots} if isinstance(slots, str) else set(slots)
    if "__dict__" in vars(kind) and "__dict__" not in names:
        return False
    has_members = any(type(value) is types.MemberDescriptorType for value in vars(kind).values())
    return has_members or names <= {"__dict__", "__weakref__"}


def _is_dataclass(kind: type) -> bool:
    """Libraries such as pydantic make dataclasses of their own, which are saved like any other class."""
    return "__dataclass_fields__" in vars(kind) and not hasattr(kind, "__pydantic_fields__")


def _is_named_tuple(kind: type) -> bool:
    return tuple in kind.__bases__ and {"_fields", "_field_defaults", "_make"} <= vars(kind).keys()


def make_class(made: list[type], outline: dict[str, Any]) -> type:
    """A class that its own base refers to is asked for twice. `made` is the same list both times."""
    if not made:
        kind = _empty_named_tuple(outline) if "fields" in outline else _empty_class(outline)
        fill_attribute(kind, "__qualname__", outline["qualified_name"])
        made.append(cloudpickle._lookup_class_or_track(outline["host_id"], kind))
    return made[0]


def _empty_class(outline: dict[str, Any]) -> type:
    name = outline["name"]
    bases = outline["bases"]
    maker = _maker_of(outline["metaclass"])
    body = maker.__prepare__(name, bases)
    for key, value in outline["body"].items():
        body[key] = value
    with _without_subclass_hooks(bases):
        kind: type = maker.__new__(outline["metaclass"], name, bases, body)
    maker.__init__(kind, name, bases, body)
    return kind


def _maker_of(metaclass: type) -> Any:
    """The nearest metaclass that belongs to Python or to a library."""
    if metaclass.__name__ == "_TypedDictMeta":  # it only works out attributes, and refuses the bases that it gave
        return type
    return next(each for each in metaclass.__mro__ if issubclass(each, type) and not imported.is_users(each))


@contextlib.contextmanager
def _without_subclass_hooks(bases: tuple[type, ...]) -> Iterator[None]:
    ancestors = {each for base in bases for each in base.__mro__ if imported.is_users(each)}
    hooks = {each: vars(each)["__init_subclass__"] for each in ancestors if "__init_subclass__" in vars(each)}
    for ancestor in hooks:
        type.__delattr__(ancestor, "__init_subclass__")
    try:
        yield
    finally:
        for ancestor, hook in hooks.items():
            type.__setattr__(ancestor, "__init_subclass__", hook)


def _empty_named_tuple(outline: dict[str, Any]) -> type:
    kind: Any = collections.namedtuple(outline["name"], outline["fields"], rename=True)  # type: ignore[misc]
    if outline["bases"] != kind.__bases__:  # it is generic
        kind.__bases__ = outline["bases"]
    for name, value in outline["body"].items():
        setattr(kind, name, value)
    made: type = kind
    return made


def fill_tuple_defaults(kind: Any, defaults: Any) -> None:
    kind.__new__.__defaults__ = defaults


def fill_attribute(kind: type, name: str, value: Any) -> None:
    maker = type if isinstance(kind, enum.EnumMeta) else _maker_of(type(kind))
    maker.__setattr__(kind, name, value)


def fill_flag_masks(kind: Any) -> None:
    """From Python 3.11 a flag class sums up its members. One that an older Python saved has no such sums."""
    if vars(kind).get("_flag_mask_") != 0:
        return
    for member in kind._member_map_.values():
        bits = member._value_
        fill_attribute(kind, "_flag_mask_", kind._flag_mask_ | bits)
        if bits & (bits - 1) == 0:
            fill_attribute(kind, "_singles_mask_", getattr(kind, "_singles_mask_", 0) | bits)
    fill_attribute(kind, "_all_bits_", 2 ** kind._flag_mask_.bit_length() - 1)


def fill_order(kind: type, names: list[str]) -> None:
    """Put the ordinary attributes in the order of their definition, which `vars` and test runners show."""
    if _maker_of(type(kind)) not in (type, abc.ABCMeta):
        return
    for name in names:
        if name in vars(kind) and not name.startswith("__"):
            value = vars(kind)[name]
            type.__delattr__(kind, name)
            type.__setattr__(kind, name, value)


def _dataclass_step(kind: Any) -> Call:
    """The generated methods have no source, so they are generated again from the fields."""
    inherited = {
        id(field) for base in kind.__mro__[1:] for field in vars(base).get("__dataclass_fields__", {}).values()
    }
    fields = []
    for field in kind.__dataclass_fields__.values():
        if id(field) not in inherited:
            options = {name: getattr(field, name, dataclasses.MISSING) for name in _FIELD_OPTIONS}
            options["metadata"] = dict(field.metadata) or None
            # By its type, since a class from workspace format 1 holds copies of `MISSING`.
            given = {name: value for name, value in options.items() if type(value) is not type(dataclasses.MISSING)}
            fields.append((field.name, field.type, field._field_type.name, given))
    options = {name: getattr(kind.__dataclass_params__, name) for name in _DATACLASS_OPTIONS}
    return Call(fill_dataclass, kind, fields, options)


def fill_dataclass(kind: Any, fields: list[tuple[str, Any, str, dict[str, Any]]], options: dict[str, bool]) -> None:
    marks = {"_FIELD_CLASSVAR": typing.ClassVar, "_FIELD_INITVAR": dataclasses.InitVar}
    names = [name for name, _, _, _ in fields]
    # What the decorator would refuse to overwrite, or would take for a field's default, is set aside meanwhile.
    in_the_way = {*names, "__hash__", "__setattr__", "__delattr__", "__lt__", "__le__", "__gt__", "__ge__", "__init__"}
    aside = {name: value for name, value in vars(kind).items() if name in in_the_way}
    for name in aside:
        type.__delattr__(kind, name)
    fill_attribute(kind, "__annotations__", {name: marks.get(role, annotation) for name, annotation, role, _ in fields})
    for name, _, _, given in fields:
        fill_attribute(kind, name, dataclasses.field(**given))
    fill_attribute(kind, "__doc__", "-")  # or the decorator works one out, from a class that is not whole yet
    dataclasses.dataclass(kind, **options)
    for name, annotation, _, _ in fields:
        kind.__dataclass_fields__[name].type = annotation
        if name in vars(kind):
            type.__delattr__(kind, name)
    for name, value in aside.items():
        fill_attribute(kind, name, value)

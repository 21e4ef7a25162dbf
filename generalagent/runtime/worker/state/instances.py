"""Saves instances by what they hold, and makes them again without running any of their class's code."""

from __future__ import annotations

import collections
import copyreg
import enum
import sys
import types
from typing import Any, NamedTuple

from . import imported
from .calls import Reduced, made_then_filled

VALUE_BASES = (int, float, complex, str, bytes, tuple, frozenset)  # whose value is fixed when they are made
_CONTAINER_BASES = (collections.OrderedDict, collections.defaultdict, collections.deque, dict, list, set, bytearray)
_BASES = (*VALUE_BASES, *_CONTAINER_BASES, types.SimpleNamespace)
PLAIN_DATA = (*_BASES, type(None))
_HOOKS = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__getnewargs__", "__getnewargs_ex__")
# By their modules. A BeautifulSoup's would parse it anew, and leave the tags that variables hold in another tree.
_HOOKS_THAT_ADD_NOTHING = ("collections", "dataclasses", "enum", "bs4")
_COMPILED_METHODS = (types.WrapperDescriptorType, types.MethodDescriptorType, types.BuiltinFunctionType)
_HEAP_TYPE = 1 << 9
_COMPILED_FLAGS = 1 << 7 | 1 << 8  # it cannot be instantiated, or its class cannot be changed
_ERROR_LINKS = ("args", "__cause__", "__context__", "__suppress_context__", "__traceback__")
_ERROR_DETAILS = {
    OSError: ("errno", "strerror"),
    SyntaxError: ("msg", "filename", "lineno", "offset", "text", "end_lineno", "end_offset"),
    ImportError: ("name", "path"),
    NameError: ("name",),
    AttributeError: ("name",),
}


class InstanceLayout(NamedTuple):
    """Where the instances of a class keep what they hold."""

    base: Any  # the built-in type underneath
    slots: dict[str, Any]  # descriptors, by name
    has_dict: bool
    has_hooks: bool  # the class says how it wants to be pickled
    is_hashed_by_value: bool
    is_simple: bool  # pickle's own way of making and filling it runs none of its code


_layouts: dict[int, tuple[type, InstanceLayout | None]] = {}  # by id, since a metaclass can make classes unhashable


def layout_of(kind: type) -> InstanceLayout | None:
    """None if part of an instance is out of sight, in compiled code."""
    if id(kind) not in _layouts:
        _layouts[id(kind)] = (kind, _work_out_layout(kind))
    return _layouts[id(kind)][1]


def forget_layouts() -> None:
    """Blocks can change a class at any time."""
    _layouts.clear()


def is_built_in_container(kind: type) -> bool:
    return kind in _CONTAINER_BASES or kind in VALUE_BASES


def _work_out_layout(kind: type) -> InstanceLayout | None:
    base: Any = next((each for each in kind.__mro__ if each in _BASES), object)
    if issubclass(kind, BaseException):
        base = _built_in_error(kind)
    above = [each for each in kind.__mro__ if each not in base.__mro__]
    if not all(map(is_written_in_python, above)):
        return None
    slots = {
        name: member
        for each in reversed(above)
        for name, member in vars(each).items()
        if type(member) is types.MemberDescriptorType and member.__objclass__ is each
    }
    defined = {name for each in above for name in vars(each)}
    has_hooks = any(_is_hook(vars(each).get(name)) for each in above for name in _HOOKS) or _is_singleton(kind)
    has_hooks = has_hooks and not issubclass(kind, (BaseException, enum.Enum))
    has_dict = kind.__dictoffset__ != 0
    is_hashed_by_value = type(kind.__hash__) is types.FunctionType and not issubclass(kind, enum.Enum)
    runs_code = bool(defined & {"__new__", "__getattr__", "__getattribute__", "__setstate__"})
    is_simple = base is object and has_dict and not (slots or runs_code or is_hashed_by_value)
    return InstanceLayout(
        base, slots, has_dict, has_hooks or kind in copyreg.dispatch_table, is_hashed_by_value, is_simple
    )


def _built_in_error(kind: type) -> type:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins" and issubclass(base, BaseException))


def is_written_in_python(kind: type) -> bool:
    if kind.__flags__ & _COMPILED_FLAGS or not kind.__flags__ & _HEAP_TYPE:
        return False
    for name, member in vars(kind).items():
        if type(member) in _COMPILED_METHODS and getattr(member, "__objclass__", None) is kind:
            return False
        if name == "__new__" and getattr(member, "__self__", None) is kind:
            return False
    return True


def _is_hook(method: Any) -> bool:
    return method is not None and getattr(method, "__module__", None) not in _HOOKS_THAT_ADD_NOTHING


def _is_singleton(kind: type) -> bool:
    """A library's `__new__` that takes no arguments may hand out one shared instance, so pickle must call it."""
    new: Any = kind.__new__
    if type(new) is not types.FunctionType or imported.is_users(new) or issubclass(kind, PLAIN_DATA):
        return False
    return bool(new.__code__.co_argcount - len(new.__defaults__ or ()) <= 1)


def attributes_of(instance: Any) -> dict[str, Any]:
    found: dict[str, Any] = object.__getattribute__(instance, "__dict__")
    return found


def contents_of(instance: Any, layout: InstanceLayout) -> dict[str, Any]:
    """All that can change in an instance: its `attributes`, `slots` and `items`."""
    contents: dict[str, Any] = {}
    if layout.has_dict:
        contents["attributes"] = attributes_of(instance)
    slots = {}
    for name, member in layout.slots.items():
        try:
            slots[name] = member.__get__(instance)
        except AttributeError:  # not set
            continue
    if layout.slots:
        contents["slots"] = slots
    base = layout.base
    if issubclass(base, dict):
        contents["keys"] = list(base.keys(instance))
        contents["items"] = list(base.values(instance))
    elif base in _CONTAINER_BASES:
        contents["items"] = list(base.__iter__(instance))
    if base is collections.defaultdict:
        contents["built_in"] = {"default_factory": vars(base)["default_factory"].__get__(instance)}
    elif issubclass(base, BaseException):
        details = [name for each, names in _ERROR_DETAILS.items() if issubclass(base, each) for name in names]
        members = {name: getattr(base, name) for name in (*_ERROR_LINKS, *details) if hasattr(base, name)}
        contents["built_in"] = {name: member.__get__(instance) for name, member in members.items()}
    return contents


def fill_contents(instance: Any, contents: dict[str, Any]) -> None:
    layout = _layout_for_filling(instance)
    base = layout.base
    if "attributes" in contents and base is types.SimpleNamespace:  # whose dict cannot be replaced
        attributes_of(instance).clear()
        attributes_of(instance).update(contents["attributes"])
    elif "attributes" in contents and not layout.has_dict:  # a named tuple from workspace format 1 had one
        fill_some(instance, contents["attributes"])
    elif "attributes" in contents:
        # The dict itself is assigned, since it may be shared: with a variable, other instances or the instance itself.
        object.__setattr__(instance, "__dict__", contents["attributes"])
    for name, value in contents.get("slots", {}).items():
        layout.slots[name].__set__(instance, value)
    for name, value in contents.get("built_in", {}).items():
        if hasattr(base, name):
            getattr(base, name).__set__(instance, value)
    if "items" not in contents:
        return
    base.clear(instance)
    if "keys" in contents:
        for key, value in zip(contents["keys"], contents["items"]):
            base.__setitem__(instance, key, value)
    elif base is set:
        set.update(instance, contents["items"])
    else:
        base.extend(instance, contents["items"])


def _layout_for_filling(instance: Any) -> InstanceLayout:
    layout = layout_of(type(instance))
    if layout is None:
        raise TypeError(f"{type(instance).__name__} is no longer a class whose instances can be filled in")
    return layout


def reduce_empty(instance: Any, layout: InstanceLayout, early: dict[str, Any] | None = None) -> Reduced:
    """How to make the instance with nothing in it but the `early` attributes, which its hash may need."""
    base = layout.base
    kind = type(instance)
    if issubclass(base, BaseException):
        return make_error, (kind, base.__reduce__(instance)[1])
    value: tuple[Any, ...] = ()
    if base in (tuple, frozenset):
        value = (tuple(base.__iter__(instance)),)
    elif base in VALUE_BASES:
        value = base.__getnewargs__(instance)
    elif base is collections.deque:
        value = ((), base.maxlen.__get__(instance))
    if issubclass(kind, enum.Enum):
        early = {"_name_": attributes_of(instance).get("_name_")}
    return make_instance, (kind, base, value, early or None)


def make_instance(kind: type, base: Any, value: tuple[Any, ...], early: dict[str, Any] | None) -> Any:
    instance = base.__new__(kind, *value)
    if base is collections.deque:
        base.__init__(instance, *value)
    fill_some(instance, early or {})
    return instance


def fill_some(instance: Any, attributes: dict[str, Any]) -> None:
    """Set attributes, in slots or in the instance's dict, with no descriptor or `__setattr__` in between."""
    for name, value in attributes.items():
        member = getattr(type(instance), name, None) if isinstance(name, str) else None
        if type(member) is types.MemberDescriptorType:
            member.__set__(instance, value)
        else:
            attributes_of(instance)[name] = value


def make_error(kind: Any, arguments: tuple[Any, ...]) -> Any:
    """Pickle would call the class with its `args`, which fails if its `__init__` takes others."""
    base: Any = _built_in_error(kind)
    error = base.__new__(kind, *arguments)
    base.__init__(error, *arguments)
    return error


def reduce_plain(instance: Any, layout: InstanceLayout) -> Reduced:
    make, arguments = reduce_empty(instance, layout)
    return made_then_filled(make, arguments, fill_contents, contents_of(instance, layout))


def reduce_simple(instance: Any, walked: dict[int, Any]) -> Reduced | None:
    """The quick way, for the commonest instance. None if something else holds its dict, which this way copies."""
    attributes = instance.__dict__
    if sys.getrefcount(attributes) - (id(attributes) in walked) > _HOLDERS_OF_AN_UNSHARED_DICT:
        return None
    return copyreg.__newobj__, (type(instance),), attributes or None  # type: ignore[attr-defined]


def _count_holders() -> int:
    probe = type("Probe", (), {})()
    attributes = probe.__dict__
    return sys.getrefcount(attributes)


_HOLDERS_OF_AN_UNSHARED_DICT = _count_holders()


def fill_as_pickle_does(instance: Any, state: Any) -> None:
    """But `__setstate__` is looked up on the class, since an empty instance's `__getattr__` may never return."""
    if hasattr(type(instance), "__setstate__"):
        type(instance).__setstate__(instance, state)
        return
    attributes, slots = state if isinstance(state, tuple) and len(state) == 2 else (state, None)
    fill_some(instance, {**(attributes or {}), **(slots or {})})

"""Reads and changes, in place, the objects that an import made: modules, classes, functions, instances, containers."""

from __future__ import annotations

import types
from typing import Any

from . import classes, imported, instances
from .functions import CACHE_WRAPPER
from .graph import Sort, is_fixed, sort_of

ITEMS = "<items>"  # stands among the attributes for all that a container holds, which is saved as one


def can_read(value: Any) -> bool:
    kind = type(value)
    if kind in (types.FunctionType, CACHE_WRAPPER, types.CellType) or sort_of(kind) in (Sort.MODULE, Sort.CLASS):
        return True
    layout = instances.layout_of(kind)
    return layout is not None and sort_of(kind) in (Sort.PLAIN, Sort.FOREIGN) and kind is not bytearray


def read(value: Any) -> dict[str, Any]:
    """The object's attributes, and under `ITEMS` a container's keys and items."""
    kind = type(value)
    if sort_of(kind) == Sort.MODULE:
        return dict(imported.globals_of(value))
    if sort_of(kind) == Sort.CLASS or kind is CACHE_WRAPPER:
        return dict(vars(value))
    if kind is types.FunctionType:
        defaults = {"__defaults__": value.__defaults__, "__kwdefaults__": value.__kwdefaults__}
        return {**{name: each for name, each in defaults.items() if each}, **vars(value)}
    if kind is types.CellType:
        try:
            return {"cell_contents": value.cell_contents}
        except ValueError:  # it is empty
            return {}
    layout = instances.layout_of(kind)
    assert layout
    contents = instances.contents_of(value, layout)
    found = {**contents.get("attributes", {}), **contents.get("slots", {})}
    if "items" in contents:
        found[ITEMS] = {part: contents[part] for part in ("keys", "items") if part in contents}
    return found


def write(target: Any, name: str, value: Any) -> None:
    kind = type(target)
    if name == ITEMS:
        instances.fill_contents(target, value)
    elif sort_of(kind) == Sort.CLASS:
        classes.fill_attribute(target, name, value)
    elif kind in (types.FunctionType, types.CellType):
        setattr(target, name, value)
    else:
        instances.fill_some(target, {name: value})


def remove(target: Any, name: str) -> None:
    if name in read(target):
        (type.__delattr__ if sort_of(type(target)) == Sort.CLASS else object.__delattr__)(target, name)


def values_under(name: str, value: Any) -> list[Any]:
    """The objects that one of `read`'s entries holds."""
    return [*value.get("keys", ()), *value["items"]] if name == ITEMS else [value]


def is_same(name: str, first: Any, second: Any) -> bool:
    """Whether two readings of an entry hold the same objects, or equal numbers and strings."""
    firsts = values_under(name, first)
    seconds = values_under(name, second)
    return len(firsts) == len(seconds) and all(map(_is_same_value, firsts, seconds))


def _is_same_value(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if type(first) is tuple:
        return len(first) == len(second) and all(map(_is_same_value, first, second))
    return type(first) in (str, bytes, int, float) and bool(first == second)


class Patch:
    """What to set on an imported object after the next import. It is pickled and walked like any other value."""

    def __init__(self, address: tuple[str, ...], label: str, values: dict[str, Any], removed: list[str]) -> None:
        self.address = address  # a module's name, and the way from there to the object
        self.label = label  # the same, for people
        self.values = values
        self.removed = removed

    def apply(self, target: Any) -> None:
        for name, value in self.values.items():
            write(target, name, value)
        for name in self.removed:
            remove(target, name)

    def undoing(self, target: Any) -> Patch:
        """The patch that would take this one back. Ask before applying it."""
        now = read(target)
        earlier = {name: now[name] for name in (*self.values, *self.removed) if name in now}
        return Patch(self.address, self.label, earlier, [name for name in self.values if name not in now])

    def pieces(self) -> list[Patch]:
        """A patch for each value that this one sets."""
        return [Patch(self.address, self.label, {name: value}, []) for name, value in self.values.items()]

    def sets_only_constants(self) -> bool:
        return all(is_fixed(each) for name, value in self.values.items() for each in values_under(name, value))


def patches_in(root: Any) -> list[Patch]:
    """Those that a root consists of. A variable has none."""
    return root if type(root) is list and root and issubclass(type(root[0]), Patch) else []

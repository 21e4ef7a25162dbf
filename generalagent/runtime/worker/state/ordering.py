"""Orders the work of pickling for the shapes that plain recursion gets wrong.

A set hashes its members as it loads, but in a cycle a member may not have its attributes yet. And a long chain
overflows the stack. So an instance gets at once what a hash could need, and the rest after everything is made.
"""

from __future__ import annotations

import enum
import functools
import types
import weakref
from typing import Any

from . import graph, imported, instances
from .calls import Call, Reduced, made_then_filled
from .graph import Group, Sort, sort_of
from .instances import InstanceLayout

_DEEPEST = 30  # levels that are pickled within one another
_CODE = (Sort.CLASS, Sort.FUNCTION, Sort.MODULE)
_ONLY_HOLD = (types.CellType, types.MethodType, types.BuiltinFunctionType, functools.partial, weakref.ref)


class Ordering:
    def __init__(self, group: Group) -> None:
        self.postponed: list[Call] = []
        self._group = group
        self._depths: dict[int, int] = {}  # by id, for instances that are about to be pickled inside another
        self._breakable: set[int] = set()
        self._shells: dict[int, Call] = {}

    def take_postponed(self) -> list[Call]:
        """The last first, since it lies deepest, and what holds it may need its hash."""
        calls = self.postponed[::-1]
        self.postponed = []
        return calls

    def reduce_instance(self, instance: Any, layout: InstanceLayout) -> Reduced:
        contents = instances.contents_of(instance, layout)
        named = {**contents.get("attributes", {}), **contents.get("slots", {})}
        leaves = {name: value for name, value in named.items() if graph.is_fixed(value)}
        make, arguments = instances.reduce_empty(instance, layout, leaves)
        depth = self._depths.get(id(instance), 0) + 1
        items = [*contents.get("items", ()), *contents.get("built_in", {}).values()]
        keys = contents.get("keys", items if layout.base is set else ())
        early = {name: value for name, value in named.items() if self._can_go_early(value, depth)}
        if len(early) == len(named) and all(map(graph.is_constant, keys)) and self._can_go_early(items, depth):
            return made_then_filled(make, arguments, instances.fill_contents, contents)
        self.postponed.append(Call(instances.fill_contents, instance, contents))
        return made_then_filled(make, arguments, instances.fill_some, early)

    def _can_go_early(self, value: Any, depth: int) -> bool:
        """Whether loading it hashes no instance, and goes no deeper than is safe."""
        kind = type(value)
        if graph.is_constant(value) or sort_of(kind) in (Sort.CLASS, Sort.MODULE) or issubclass(kind, enum.Enum):
            return True
        if depth > _DEEPEST:
            return False
        if kind in (set, dict) and not all(map(self._is_safe_key, value)):
            return False
        if kind in (tuple, frozenset, list, set, dict):
            parts = value.values() if kind is dict else value
            return all(self._can_go_early(part, depth + 1) for part in parts)
        if sort_of(kind) == Sort.ARRAY:
            return not value.dtype.hasobject
        layout = instances.layout_of(kind)
        if layout is None or layout.has_hooks or instances.is_built_in_container(kind):
            return self._is_small_and_apart(value)
        self._depths[id(value)] = depth
        return True

    def _is_small_and_apart(self, value: Any) -> bool:
        """Whether a value such as a function leads to few objects, and to no instance with a hash of its own."""
        found = {id(value)}
        waiting = [value]
        while waiting and len(found) <= _DEEPEST:
            holder = waiting.pop()
            if id(holder) not in self._group.objects or sort_of(type(holder)) in (Sort.CLASS, Sort.MODULE):
                continue
            parts = [part for part in graph.parts_of(holder) if id(part) not in found and not graph.is_constant(part)]
            layouts = filter(None, map(instances.layout_of, set(map(type, parts))))
            if any(layout.is_hashed_by_value for layout in layouts):
                return False
            found.update(map(id, parts))
            waiting += parts
        return not waiting

    def _is_safe_key(self, key: Any) -> bool:
        return all(map(self._is_safe_key, key)) if type(key) is tuple else graph.is_constant(key)

    def break_up(self, values: dict[str, Any]) -> list[Any]:
        """Have the containers that no pickling hook depends on made empty and filled later.

        Tuples cannot be. They are given deepest first, to be pickled before anything else.
        """
        tuples = []
        seen = set()
        frontier = list(values.values())
        while frontier:
            level = [each for each in frontier if id(each) in self._group.objects]
            frontier = []
            for value in level:
                if id(value) in seen:
                    continue
                seen.add(id(value))
                if type(value) in (list, dict, set):
                    self._breakable.add(id(value))
                elif type(value) is tuple or (issubclass(type(value), tuple) and not _reads_its_parts(type(value))):
                    tuples.append(value)
                if not _reads_its_parts(type(value)) or imported.is_standard(imported.package_of(type(value))):
                    frontier += _data_in(value)
        self._breakable -= self._read_by_hooks()
        return tuples[::-1]

    def _read_by_hooks(self) -> set[int]:
        """What an object with its own way of loading may look at, and must find whole."""
        objects = self._group.objects
        readers = [each for each in objects.values() if _reads_its_parts(type(each))]
        # A built-in one, such as an iterator, looks no further than what it holds.
        found = {id(part) for each in readers for part in graph.parts_of(each)}
        waiting = [each for each in readers if not imported.is_standard(imported.package_of(type(each)))]
        seen = set()
        while waiting:
            value = waiting.pop()
            if id(value) in objects and id(value) not in seen and sort_of(type(value)) not in _CODE:
                seen.add(id(value))
                waiting += graph.parts_of(value)
        return found | seen

    def shell_for(self, container: Any) -> Call | None:
        key = id(container)
        if key not in self._breakable:
            return None
        if key not in self._shells:
            layout = instances.layout_of(type(container))
            assert layout
            self._shells[key] = Call(type(container))
            self.postponed.append(Call(instances.fill_contents, container, instances.contents_of(container, layout)))
        return self._shells[key]


def _reads_its_parts(kind: type) -> bool:
    if kind in _ONLY_HOLD or sort_of(kind) in (*_CODE, Sort.ARRAY):
        return False
    layout = instances.layout_of(kind)
    return layout is None or layout.has_hooks


def _data_in(value: Any) -> list[Any]:
    """What an object holds, without the dicts and tuples that Python builds it from, which must stay whole."""
    kind = type(value)
    if kind is types.FunctionType:
        return [*(value.__closure__ or ()), *(value.__defaults__ or ()), *vars(value).values()]
    if kind is functools.partial:
        return [value.func, *value.args, *value.keywords.values()]
    if sort_of(kind) == Sort.CLASS:
        return [each for name, each in vars(value).items() if not name.startswith("_")]
    if sort_of(kind) in _CODE:
        return []
    if not kind.__dictoffset__:
        return graph.parts_of(value)
    attributes = instances.attributes_of(value)
    return [*attributes.values(), *(part for part in graph.parts_of(value) if part is not attributes)]

"""Orders the work of pickling for the shapes that plain recursion gets wrong.

A set hashes its members as it loads, but in a cycle a member may not have its attributes yet. And a long chain
overflows the stack. So an instance gets at once what a hash could need, and the rest after everything is made.
"""

from __future__ import annotations

import enum
from typing import Any

from . import graph, instances
from .calls import Call, Reduced, made_then_filled
from .graph import Group, Sort, sort_of
from .instances import Layout

_DEEPEST = 30  # levels that are pickled within one another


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

    def reduce_instance(self, instance: Any, layout: Layout) -> Reduced:
        contents = instances.contents_of(instance, layout)
        named = {**contents.get("attributes", {}), **contents.get("slots", {})}
        leaves = {name: value for name, value in named.items() if graph.is_constant(value)}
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
        if layout is None or layout.has_hooks or (kind is layout.base and kind is not object):
            return False
        self._depths[id(value)] = depth
        return True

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
                layout = instances.layout_of(type(value))
                if type(value) in (list, dict, set):
                    self._breakable.add(id(value))
                elif layout is None or layout.has_hooks:
                    continue
                elif issubclass(type(value), tuple):
                    tuples.append(value)
                elif layout.has_dict:  # its dict is filled along with it
                    seen.add(id(instances.attributes_of(value)))
                    frontier += instances.attributes_of(value).values()
                frontier += graph.parts_of(value)
        return tuples[::-1]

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

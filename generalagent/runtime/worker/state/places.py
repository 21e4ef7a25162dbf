"""Finds where in the variables an object lies, as in `results['db']`, to tell the user what cannot be saved."""

from __future__ import annotations

import collections
import functools
import types
from typing import Any, Collection, Iterator, NamedTuple

from . import arrays, graph, imported, instances
from .contents import ITEMS, Patch
from .graph import Group, Sort, sort_of
from .project_caches import CachePatch

_SEQUENCES = (list, tuple, collections.deque)
# These work as well with a stand-in among their parts as they would with any other object.
_OPEN_KINDS = (types.SimpleNamespace, types.MethodType, types.MappingProxyType, functools.partial, slice)
_OPEN_KINDS += (classmethod, staticmethod, property, BaseException)  # type: ignore[assignment]


class ObjectRoute(NamedTuple):
    root: str
    objects: list[Any]  # from the variable's value to the object that was looked for


def routes_to(
    targets: Collection[int], roots: dict[str, Any], group: Group, closed: Collection[int] = ()
) -> Iterator[ObjectRoute]:
    """A shortest route to each holder of each target, through none of the objects in `closed`."""
    parents: dict[int, Any] = {}
    root_names: dict[int, str] = {}
    queue: collections.deque[Any] = collections.deque()
    for name, value in roots.items():
        if id(value) in targets:
            yield ObjectRoute(name, [value])
        elif id(value) in group.objects and id(value) not in root_names:
            root_names[id(value)] = name
            queue.append(value)
    while queue:
        holder = queue.popleft()
        if id(holder) in closed:
            continue
        for part in graph.parts_of(holder):
            key = id(part)
            if key in targets:
                route = [part, holder]
                while id(route[-1]) not in root_names:
                    route.append(parents[id(route[-1])])
                yield ObjectRoute(root_names[id(route[-1])], route[::-1])
            elif key not in parents and key not in root_names and _is_inside(part, holder, group):
                parents[key] = holder
                queue.append(part)


def _is_inside(part: Any, holder: Any, group: Group) -> bool:
    """An instance may have been given its dict only when it was pickled, after the group was walked."""
    return id(part) in group.objects or (type(part) is dict and part is _attributes(holder))


def spoilt_on(route: ObjectRoute) -> Any:
    """The first library object on the route that depends on what is missing, and so cannot work without it."""
    for index, holder in enumerate(route.objects[:-1]):
        kind = type(holder)
        if arrays.is_pandas(kind):
            return None
        if sort_of(kind) != Sort.FOREIGN or issubclass(kind, _OPEN_KINDS) or imported.package_of(kind) == "weakref":
            continue
        attribute = _attribute_leading_to(holder, route.objects[index + 1 : index + 3])
        if attribute is None or attribute.startswith("_"):
            return holder
    return None


def describe(route: ObjectRoute) -> str:
    """As Python would spell it, as far as it can."""
    text = route.root
    objects = route.objects
    index = 0
    if len(objects) > 1 and type(objects[1]) is CachePatch:
        return f"a cached result of {objects[1].label}"
    if len(objects) > 3 and type(objects[1]) is Patch:
        text, index = _start_in_patch(objects)
    while index + 1 < len(objects):
        holder = objects[index]
        attribute = _attribute_leading_to(holder, objects[index + 1 : index + 3])
        if attribute is not None and not arrays.is_pandas(type(holder)):
            text += f".{attribute}"
            index += 2 if _own_dict_is(holder, objects[index + 1]) else 1
            continue
        item = _item_leading_to(holder, objects[index + 1])
        if item is None:
            return f"a part of {text}"
        text += item
        index += 1
    return text


def _start_in_patch(objects: list[Any]) -> tuple[str, int]:
    """For a route through a module's patches: the name that the user knows, and the position of its value."""
    patch = objects[1]
    index = 1 + next((index for index, each in enumerate(objects) if each is patch.values), len(objects))
    names = [name for name, value in patch.values.items() if index < len(objects) and value is objects[index]]
    return (f"{patch.label}.{names[0]}", index) if names and names[0] != ITEMS else (patch.label, len(objects))


def _attributes(holder: Any) -> Any:
    if issubclass(type(holder), type):
        return vars(holder)
    try:
        return instances.attributes_of(holder)
    except (AttributeError, TypeError):
        return {}


def _own_dict_is(holder: Any, part: Any) -> bool:
    if issubclass(type(holder), type):
        return type(part) is dict and part.keys() == vars(holder).keys()
    return part is _attributes(holder)


def _attribute_leading_to(holder: Any, following: list[Any]) -> str | None:
    part = following[-1] if _own_dict_is(holder, following[0]) else following[0]
    layout = instances.layout_of(type(holder))
    slots = instances.contents_of(holder, layout)["slots"] if layout and layout.slots else {}
    return next((str(name) for name, value in {**_attributes(holder), **slots}.items() if value is part), None)


def _item_leading_to(holder: Any, part: Any) -> str | None:
    if issubclass(type(holder), dict):
        keys = (key for key, value in dict.items(holder) if value is part and type(key) in (str, int, bytes, bool))
        return next((f"[{key!r}]" for key in keys), None)
    for base in _SEQUENCES:
        if issubclass(type(holder), base):
            items = enumerate(base.__iter__(holder))
            return next((f"[{index}]" for index, value in items if value is part), None)
    return None

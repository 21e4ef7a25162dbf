"""Finds the variables that share mutable objects, which must be saved together to stay aliases."""

from __future__ import annotations

import enum
import functools
import gc
import itertools
import sys
import types
import weakref
from typing import Any, Callable

from .pickling import CACHE_WRAPPER, given

_LEAF, _PLAIN, _FIXED, _OTHER, _CLASS, _FUNCTION, _ARRAY, _PANDAS = range(8)
_LEAF_TYPES = (str, bytes, int, float, complex, type(None), range, types.ModuleType, types.CodeType, weakref.ref)
_LEAF_MODULES = ("datetime", "decimal", "fractions", "pathlib", "re", "uuid", "zoneinfo", "typing", "logging", "_abc")
# Shared by unrelated values, and never changed in place.
_LEAF_BASES = {"dtype", "generic", "ExtensionDtype", "NAType", "NaTType", "Timestamp", "_FIELD_BASE", "_MISSING_TYPE"}
_TRANSPARENT = {"__main__", "builtins", "numpy", "pandas", "collections", "functools", "dataclasses", "_io"}


def _classify(kind: type) -> int:
    package = _package(kind)
    if kind in (list, dict, set, bytearray) or package == "collections":
        return _PLAIN
    if issubclass(kind, type):
        return _CLASS
    if package == "__main__":
        return _FIXED if issubclass(kind, (enum.Enum, tuple)) else _PLAIN
    if kind in (tuple, frozenset):
        return _FIXED
    if kind in (types.FunctionType, CACHE_WRAPPER):
        return _FUNCTION
    bases = {base.__name__ for base in kind.__mro__}
    if issubclass(kind, (*_LEAF_TYPES, enum.Enum)) or package in _LEAF_MODULES or bases & _LEAF_BASES:
        return _LEAF
    if "ndarray" in bases:
        return _ARRAY
    return _PANDAS if package == "pandas" else _OTHER


_sort: Callable[[type], int] = functools.lru_cache(4096)(_classify)


def _package(kind: type) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def is_constant(value: Any) -> bool:
    """Whether the value is known not to change while it keeps its identity."""
    return _sort(type(value)) == _LEAF and not isinstance(value, types.ModuleType)


class Reach:
    """Every object that one value leads to, short of what is immutable or belongs to a library."""

    def __init__(self, value: Any) -> None:
        self.objects: dict[int, Any] = {}
        self.arrays: list[Any] = []  # those outside pandas, whose shared buffers are copy-on-write
        self.kinds: set[type] = set()
        self._given = {id(value) for value in given.values() if callable(value)}
        inside_pandas = self._walk([value], stop_at_pandas=True)
        self._walk(inside_pandas, stop_at_pandas=False)

    def _walk(self, frontier: list[Any], stop_at_pandas: bool) -> list[Any]:
        postponed = []
        while frontier:
            kinds = set(map(type, frontier))
            self.kinds |= kinds
            sorts = {kind: _sort(kind) for kind in kinds}
            fresh = {id(o): o for o in frontier if sorts[type(o)] and id(o) not in self.objects}
            frontier, ordinary = [], []
            for key, obj in fresh.items():
                sort = sorts[type(obj)]
                if sort == _PANDAS and stop_at_pandas:
                    postponed.append(obj)
                    continue
                if sort in (_CLASS, _FUNCTION):
                    if key in self._given or not _is_local(obj):
                        continue
                    frontier += _parts(obj)
                elif sort == _ARRAY:
                    frontier += _inside_array(obj)
                    if stop_at_pandas:
                        self.arrays.append(obj)
                elif type(obj) is dict and "__spec__" in obj:  # a module's globals, as a generator holds them
                    continue
                else:
                    ordinary.append(obj)
                self.objects[key] = obj
            frontier += gc.get_referents(*ordinary)
        return postponed


def _is_local(obj: Any) -> bool:
    return getattr(obj, "__module__", None) == "__main__" or "<locals>" in getattr(obj, "__qualname__", "")


def _parts(obj: Any) -> list[Any]:
    if isinstance(obj, type):
        return [*obj.__bases__, type(obj), *vars(obj).values()]
    names = ("__closure__", "__defaults__", "__kwdefaults__")
    annotations = getattr(obj, "__annotations__", {}) if sys.version_info < (3, 14) else {}
    return [*(getattr(obj, name, None) for name in names), *vars(obj).values(), *annotations.values()]


def _inside_array(array: Any) -> list[Any]:
    if array.base is not None:
        return [array.base]
    return array.ravel().tolist() if array.dtype == object else []


class Group:
    """Variables that are saved as one pickle."""

    def __init__(self, name: str, reach: Reach) -> None:
        self.names = [name]
        self.objects, self.arrays, self.kinds = reach.objects, reach.arrays, reach.kinds

    def absorb(self, other: Group) -> None:
        self.names += other.names
        smaller, self.objects = sorted([self.objects, other.objects], key=len)
        self.objects.update(smaller)
        self.arrays += other.arrays
        self.kinds |= other.kinds
        other.objects, other.arrays = {}, []

    def libraries(self) -> set[str]:
        """The packages whose objects are here, and which may share data in ways that cannot be seen."""
        return {_package(kind) for kind in self.kinds if _sort(kind) == _OTHER} - _TRANSPARENT

    def views(self) -> dict[int, Any]:
        """By id, each array that is a view, and the array that owns the buffer."""
        return {
            id(array): array.base
            for array in self.arrays
            if type(array) is type(array.base) and type(array).__name__ == "ndarray"
            if array.base.flags.forc and array.dtype != object and array.size
        }

    def is_held_elsewhere(self, variables: dict[str, Any]) -> bool:
        """Whether a library holds one of these objects, so that it can change without a block naming it."""
        self.arrays = []
        roots = {id(variables[name]) for name in self.names}
        sorts = {kind: _sort(kind) for kind in self.kinds}
        watched = [obj for obj in self.objects.values() if sorts[type(obj)] in (_PLAIN, _ARRAY)]
        watched += [root for root in map(self.objects.get, roots) if sorts.get(type(root)) in (_OTHER, _PANDAS)]
        watched.append([])  # held by nothing else, so it shows how many references the counting itself adds
        counts = list(map(sys.getrefcount, watched))
        outside = sum(counts) - counts[-1] * len(counts) - (len(watched) - 1)  # less one each for `self.objects`
        keys = set(map(id, watched))
        inner = itertools.chain(
            gc.get_referents(*self.objects.values()),
            *(_inside_array(obj) for obj in self.objects.values() if sorts[type(obj)] == _ARRAY),
            (variables[name] for name in self.names),
            given.values(),
        )
        return outside > sum(map(keys.__contains__, map(id, inner)))


def group(variables: dict[str, Any], names: list[str]) -> list[Group]:
    groups: dict[str, Group] = {}
    owners: dict[int, str] = {}  # by object id, the first variable that reached it
    merged: dict[str, str] = {}
    for name in names:
        groups[name] = new = Group(name, Reach(variables[name]))
        shared = {owners[key] for key in new.objects.keys() & owners.keys() if not _is_fixed(new.objects[key])}
        if name != names[-1]:
            owners.update(dict.fromkeys(new.objects, name))
        for other in shared:
            while other in merged:
                other = merged[other]
            if other != name:
                new.absorb(groups.pop(other))
                merged[other] = name
    return list(groups.values())


def _is_fixed(obj: Any) -> bool:
    return type(obj) in (tuple, frozenset)

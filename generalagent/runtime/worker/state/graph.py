"""Finds the values that share objects, which must be saved in one pickle to stay aliases."""

from __future__ import annotations

import builtins
import contextlib
import enum
import gc
import itertools
import sys
import types
import weakref
from typing import Any, Iterable

from . import arrays, imported, standard, tensors, touch
from .functions import CACHE_WRAPPER

ANY_VARIABLE = "<globals>"  # stands among a group's packages if the group leads to the variables' own dict


class Sort(enum.IntEnum):
    """How the walk treats the objects of a type."""

    LEAF = 0  # never changes, and holds nothing that does
    FIXED = enum.auto()  # never changes, but may hold something that does
    PLAIN = enum.auto()  # a built-in container, or an instance of the user's class
    FOREIGN = enum.auto()  # a library's
    ANNOTATION = enum.auto()
    CLASS = enum.auto()
    FUNCTION = enum.auto()
    MODULE = enum.auto()
    ARRAY = enum.auto()
    TENSOR = enum.auto()
    WEAK = enum.auto()


_LEAF_TYPES = {str, bytes, int, float, complex, bool, type(None), range, types.CodeType}
_LEAF_TYPES |= {types.FrameType, types.TracebackType}  # these lead to the worker itself, and are never saved whole
_LEAF_PACKAGES = {"datetime", "fractions", "pathlib", "re", "uuid", "zoneinfo", "_abc"}
_LEAF_BASES = {
    *("Decimal", "Logger", "dtype", "generic", "ExtensionDtype", "NAType", "NaTType", "Timestamp", "Timedelta"),
    *("_FIELD_BASE", "_MISSING_TYPE"),
}
_GLUE_ONLY_AS_VALUES = (Sort.LEAF, Sort.FIXED, Sort.ANNOTATION)
_HOLDERS_OF_A_ROOT = 4  # the namespace, and the saver's dicts of the variables, the stale roots and this group's
# From Python 3.13 an instance may hold its attributes itself. The collector then sees neither that it holds its dict,
# nor what that dict holds.
_HIDES_DICTS = sys.version_info >= (3, 13)
_HAS_INLINE_VALUES = 1 << 2  # a flag of a class
_sorts: dict[type, Sort] = {}


def sort_of(kind: type) -> Sort:
    if kind not in _sorts:
        _sorts[kind] = _classify(kind)
    return _sorts[kind]


def forget_sorts() -> None:
    """So that a class which nothing else holds can be collected."""
    _sorts.clear()


def _classify(kind: type) -> Sort:
    package = imported.package_of(kind)
    if kind in _LEAF_TYPES:
        return Sort.LEAF
    if kind in (tuple, frozenset):
        return Sort.FIXED
    if kind in (list, dict, set, bytearray, types.CellType, types.SimpleNamespace) or package == "collections":
        return Sort.PLAIN
    if kind in (types.FunctionType, CACHE_WRAPPER):
        return Sort.FUNCTION
    if issubclass(kind, type):
        return Sort.CLASS
    if issubclass(kind, types.ModuleType):
        return Sort.MODULE
    if issubclass(kind, (weakref.ref, *weakref.ProxyTypes)):
        return Sort.WEAK
    if arrays.is_array(kind):
        return Sort.ARRAY
    if tensors.is_tensor(kind):
        return Sort.TENSOR
    if issubclass(kind, enum.Enum) and imported.is_importable(kind):
        return Sort.LEAF
    if imported.is_users(kind):
        return Sort.PLAIN
    if package in ("typing", "types") and kind.__name__.endswith(("Alias", "UnionType")):
        return Sort.ANNOTATION
    if package in _LEAF_PACKAGES or any(base.__name__ in _LEAF_BASES for base in kind.__mro__):
        return Sort.LEAF
    return Sort.FOREIGN


def is_constant(value: Any) -> bool:
    """Whether the value is known not to change while it keeps its identity."""
    return sort_of(type(value)) == Sort.LEAF


def is_fixed(value: Any, levels: int = 10) -> bool:
    """Whether it is a constant, or a tuple or a frozen set of such, nested no deeper than `levels`."""
    if type(value) in (tuple, frozenset):
        return levels > 0 and all(is_fixed(part, levels - 1) for part in value)
    return is_constant(value)


def parts_of(value: Any) -> list[Any]:
    """What an object holds directly."""
    sort = sort_of(type(value))
    if sort == Sort.ANNOTATION:
        return [getattr(value, name, None) for name in ("__origin__", "__args__", "__metadata__")]
    parts = gc.get_referents(value)
    if sort == Sort.FUNCTION:
        return [part for part in parts if id(part) not in imported.module_of_globals]
    if sort == Sort.ARRAY:
        return parts + arrays.objects_in(value)
    if sort == Sort.TENSOR:
        return [*parts, tensors.storage_of(value), tensors.gradient_of(value)]
    if sort == Sort.WEAK:
        return [*parts, standard.target_of(value)]
    return parts


def _hidden_dicts(objects: Iterable[Any]) -> list[Any]:
    found = []
    for each in objects:
        if type(each).__flags__ & _HAS_INLINE_VALUES:
            with contextlib.suppress(AttributeError):
                attributes = object.__getattribute__(each, "__dict__")
                if id(attributes) not in map(id, gc.get_referents(each)):
                    found.append(attributes)
    return found


def _hidden_values(objects: Iterable[Any]) -> list[Any]:
    silent = (each for each in objects if type(each) is dict and not gc.get_referents(each))
    return [value for each in silent for value in each.values()]


class Group:
    """Values that are saved as one pickle, and every object that they lead to, short of what imports make."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.root_ids: set[int] = set()
        self.objects: dict[int, Any] = {}
        self.kinds: set[type] = set()
        self.packages: set[str] = set()  # whose code can run when these values are used
        self.addressed: dict[int, Any] = {}  # a module's own objects that pickle would copy without asking us
        self.lenders: dict[int, Any] = {}  # by the id of a torch storage, the array whose memory it uses

    def walk(self, name: str, values: list[Any]) -> None:
        """Level by level, so that the work on a million small objects is done in a few calls."""
        self.names.append(name)
        self.root_ids.add(id(values[0]))
        frontier = values
        while frontier:
            kinds = set(map(type, frontier))
            self.kinds |= kinds
            if float in kinds:
                self._note_missing_values(frontier)
            deeper = {kind for kind in kinds if sort_of(kind) != Sort.LEAF}
            fresh = {id(each): each for each in frontier if type(each) in deeper and id(each) not in self.objects}
            for table in (imported.home_of, imported.inner_addresses, imported.module_of_globals):
                for key in fresh.keys() & table.keys():
                    if sort_of(type(fresh[key])) != Sort.FIXED:
                        self._note_imported(fresh.pop(key))
            special = {kind for kind in deeper if sort_of(kind) > Sort.FOREIGN}
            frontier = []
            if special:
                for key in [key for key, each in fresh.items() if type(each) in special]:
                    frontier += self._enter(fresh.pop(key))
            self.objects.update(fresh)
            frontier += gc.get_referents(*fresh.values())
            if _HIDES_DICTS:
                frontier += _hidden_dicts(fresh.values())
                frontier += _hidden_values(fresh.values())
        self.packages.update(map(imported.package_of, self.kinds))
        if "argparse" in self.packages:
            self._note_suppress()
        if types.FrameType in self.kinds:
            self.packages.add(ANY_VARIABLE)

    def _enter(self, value: Any) -> list[Any]:
        sort = sort_of(type(value))
        is_code = sort in (Sort.CLASS, Sort.FUNCTION)
        if (is_code and imported.is_importable(value)) or (sort == Sort.MODULE and not imported.is_loose(value)):
            self._note_imported(value)
            return []
        if sort == Sort.CLASS and not value.__flags__ & (1 << 9):  # compiled in
            return []
        if type(value) is types.FunctionType:
            self.packages.add(str(value.__globals__.get("__name__", "__main__")).partition(".")[0])
        self.objects[id(value)] = value
        return parts_of(value)

    def _note_imported(self, value: Any) -> None:
        sort = sort_of(type(value))
        module = value if sort == Sort.MODULE else imported.module_of_globals.get(id(value))
        if module is sys.modules["__main__"]:
            self.packages.add(ANY_VARIABLE)
        elif module is not None:
            self.packages.add(str(imported.globals_of(module).get("__name__")).partition(".")[0])
        elif id(value) in imported.inner_addresses:
            self.packages.add(ANY_VARIABLE)  # the project's code is not known to keep away from anything
        elif id(value) in imported.home_of:
            self.packages.add(imported.home_of[id(value)].name.partition(".")[0])
        if sort in (Sort.CLASS, Sort.FUNCTION):
            self.packages.add(imported.package_of(value))
        is_function = type(value) in (types.FunctionType, types.BuiltinFunctionType)
        if value is sys.modules or value is builtins or (is_function and value.__name__ in touch.INDIRECT):
            self.packages.add(ANY_VARIABLE)
        if type(value) in (dict, list, set, bytearray):
            self.addressed[id(value)] = value

    def _note_missing_values(self, frontier: list[Any]) -> None:
        """`x is np.nan` and `np.nan in row` go by identity, which pickle does not keep for a float."""
        for module in ("math", "numpy"):
            nan = getattr(sys.modules.get(module), "nan", None)
            if id(nan) in imported.home_of and nan is not None and id(nan) in map(id, frontier):
                self.addressed[id(nan)] = nan

    def _note_suppress(self) -> None:
        """Every parser holds the string `argparse.SUPPRESS`, and knows it by its identity."""
        suppress = getattr(sys.modules.get("argparse"), "SUPPRESS", None)
        if suppress is not None and id(suppress) in imported.home_of:
            self.addressed[id(suppress)] = suppress

    def has_users_hash(self) -> bool:
        """Whether loading these values may run a `__hash__` that a block or one of the project's modules defined."""
        return any(imported.is_users(kind.__hash__) for kind in self.kinds)

    def absorb(self, other: Group) -> None:
        self.names += other.names
        if len(other.objects) > len(self.objects):
            other.objects.update(self.objects)
            self.objects = other.objects
        else:
            self.objects.update(other.objects)
        self.root_ids |= other.root_ids
        self.kinds |= other.kinds
        self.packages |= other.packages
        self.addressed.update(other.addressed)
        self.lenders.update(other.lenders)
        other.objects = {}

    def is_held_elsewhere(self, roots: dict[str, Any]) -> bool:
        """Whether a library holds one of these objects, so that it can change without a block naming it."""
        values = roots.values()
        mutable = {kind for kind in self.kinds if sort_of(kind) in (Sort.PLAIN, Sort.ARRAY, Sort.FUNCTION)}
        watched = [each for each in self.objects.values() if type(each) in mutable]
        foreign_values = {id(each) for each in values if sort_of(type(each)) == Sort.FOREIGN}
        watched += [self.objects[key] for key in foreign_values & self.objects.keys()]
        watched.append([])  # held by nothing else, so it shows how many references the counting itself adds
        counts = list(map(sys.getrefcount, watched))
        references = sum(counts) - counts[-1] * len(counts) - (len(watched) - 1)  # less one each for `self.objects`
        array_kinds = {kind for kind in self.kinds if sort_of(kind) == Sort.ARRAY}
        known = itertools.chain(
            gc.get_referents(*self.objects.values()),
            _hidden_dicts(self.objects.values()) if _HIDES_DICTS else (),
            *(_held_by_array(each) for each in self.objects.values() if type(each) in array_kinds),
            *[values] * _HOLDERS_OF_A_ROOT,
            imported.given.values(),
        )
        watched_ids = set(map(id, watched))
        return references > sum(map(watched_ids.__contains__, map(id, known)))


def _held_by_array(values: Any) -> Iterable[Any]:
    return [values.base] if values.base is not None else arrays.objects_in(values)


def grouped(roots: dict[str, Any], hidden: dict[str, list[Any]]) -> list[Group]:
    """`hidden` has, by a value's name, what it is known to hold where the walk cannot see."""
    groups: dict[str, Group] = {}
    first_to_reach: dict[int, str] = {}  # by an object's id
    merged_into: dict[str, str] = {}
    root_ids = {id(value) for value in roots.values() if _has_identity(value)}
    for position, (name, value) in enumerate(roots.items(), 1):
        group = groups[name] = Group()
        group.walk(name, [value, *hidden.get(name, ())])
        if _has_identity(value) and is_constant(value):
            group.objects[id(value)] = value
        others = {
            first_to_reach[key]
            for key in group.objects.keys() & first_to_reach.keys()
            if key in root_ids or sort_of(type(group.objects[key])) not in _GLUE_ONLY_AS_VALUES
        }
        if position < len(roots):
            first_to_reach.update(dict.fromkeys(group.objects, name))
        joined = {name, *(_merged_name(other, merged_into) for other in others)}
        largest = max(sorted(joined), key=lambda each: len(groups[each].names))  # which keeps the chains short
        for other in joined - {largest}:
            groups[largest].absorb(groups.pop(other))
            merged_into[other] = largest
    return _join_borrowers(list(groups.values()))


def _merged_name(name: str, merged_into: dict[str, str]) -> str:
    while name in merged_into:
        name = merged_into[name]
    return name


def _join_borrowers(groups: list[Group]) -> list[Group]:
    """A tensor from `torch.from_numpy` hides its array, so only their addresses show that they share memory."""
    with_tensors = [group for group in groups if Sort.TENSOR in map(sort_of, group.kinds)]
    storages = [each for group in with_tensors for each in group.objects.values() if tensors.is_storage_in_memory(each)]
    borrowers = [storage for storage in storages if not storage.resizable()]
    if not borrowers:
        return groups
    owners = [each for group in groups for each in group.objects.values() if sort_of(type(each)) == Sort.ARRAY]
    for storage, lender in arrays.lenders_to(borrowers, owners):
        first, *others = (group for group in groups if id(storage) in group.objects or id(lender) in group.objects)
        for other in others:
            first.absorb(other)
            groups.remove(other)
        first.lenders[id(storage)] = lender
    return groups


def _has_identity(value: Any) -> bool:
    """Whether `a is b` says anything about two variables with this value."""
    if type(value) in (str, bytes, tuple):
        return len(value) > (type(value) is not tuple)
    return type(value) not in (int, float, complex, bool, type(None))

"""Follows the objects that importing one of the user's modules made, and works out the patches that bring them back."""

from __future__ import annotations

import abc
import collections
import hashlib
import os
import pickle
import sys
import types
from typing import Any, Iterator, NamedTuple

from . import arrays, contents, functions, graph, imported, instances, project_caches, standard
from .calls import Call
from .contents import ITEMS, Patch
from .graph import Sort, sort_of
from .pickler import holds_key
from .project_caches import CachePatch

CHANGED = "changes to the module "  # these two begin the names under which a module's patches are saved
AS_IMPORTED = "the data of the module "
_MOST_OBJECTS = 5000  # in one module; those that lie deeper are saved whole, as parts of the ones above
_DATA_PACKAGES = ("numpy", "pandas", "random", "itertools", "array")
_BOUND = (types.MethodType, types.BuiltinFunctionType, bytearray)

_objects: dict[tuple[str, str], Any] = {}  # by module and path, what the imports made
are_sources_same = True  # as when the state was saved


class Tracked(NamedTuple):
    path: str
    target: Any
    as_imported: dict[str, Any]


class _Sealed(NamedTuple):
    """A library's object. It is left to the import for as long as it pickles as it did then."""

    path: str
    target: Any
    digest: bytes | None


class ProjectModule:
    """One module."""

    def __init__(self, record: imported.Module) -> None:
        self.record = record
        self.tracked: dict[str, Tracked] = {}
        self.sealed: list[_Sealed] = []
        file = record.as_imported["__file__"]
        levels = record.name.count(".") + (2 if file.endswith("__init__.py") else 1)
        self.origin = {"source": _digest_of_file(file), "cwd": _cwd(), "home": file.rsplit(os.sep, levels)[0]}
        waiting = collections.deque([("", record.module)])
        while waiting:
            path, value = waiting.popleft()
            if len(self.tracked) < _MOST_OBJECTS or id(value) in imported.home_of:
                waiting.extend(self._take_in(path, value))

    def _take_in(self, path: str, value: Any) -> list[tuple[str, Any]]:
        """Decide how an object is kept, and give the objects inside it that need a decision too."""
        kind = type(value)
        sort = sort_of(kind)
        if path and not self._is_made_here(value):
            return []
        if kind is tuple:
            return [(f"{path}[{index}]", part) for index, part in enumerate(value) if not graph.is_constant(part)]
        if _is_saved_whole(value):
            imported.disown(value)
            return []
        is_tracked = contents.can_read(value) and sort != Sort.FOREIGN
        if path:
            empty = _emptied(value) if is_tracked else None
            _objects[self.record.name, path] = value
            imported.inner_addresses[id(value)] = Call(find_inner, self.record.name, path, kind.__name__, empty)
        if kind in (classmethod, staticmethod):
            return [(f"{path}.__func__", value.__func__)]
        if kind is property:
            return [(f"{path}.{role}", getattr(value, role)) for role in ("fget", "fset", "fdel")]
        if not is_tracked:
            self.sealed.append(_Sealed(path, value, _digest(value)))
            return []
        self.tracked[path] = Tracked(path, value, _data_in(value))
        return list(_children(self.tracked[path]))

    def _is_made_here(self, value: Any) -> bool:
        sort = sort_of(type(value))
        home = imported.home_of.get(id(value))
        if id(value) in imported.inner_addresses or id(value) in imported.module_of_globals or sort == Sort.MODULE:
            return False
        if home is not None and not imported.is_projects(home.name):
            return False
        if sort == Sort.CLASS or (sort == Sort.FUNCTION and imported.is_importable(value)):
            return imported.is_projects(str(value.__module__))
        return True

    def release(self) -> None:
        for path, target, _ in (*self.tracked.values(), *self.sealed):
            imported.inner_addresses.pop(id(target), None)
            _objects.pop((self.record.name, path), None)

    def unseal_changed(self) -> None:
        for sealed in list(self.sealed):
            if sealed.digest is not None and _digest(sealed.target) != sealed.digest:
                self.sealed.remove(sealed)
                imported.disown(sealed.target)

    def patches(self, key_ends: list[str]) -> Iterator[tuple[str, Patch]]:
        name = self.record.name
        for path, target, before in self.tracked.values():
            now = _data_in(target)
            is_code = sort_of(type(target)) in (Sort.MODULE, Sort.CLASS, Sort.FUNCTION)
            changed = {}
            unchanged = {}
            for key, value in now.items():
                if key not in before or not contents.is_same(key, before[key], value):
                    changed[key] = value
                elif not (is_code and _needs_no_saving(value)) and not _holds_key(key, value, key_ends):
                    unchanged[key] = value
            removed = [key for key in before if key not in now]
            if changed or removed:
                yield CHANGED + name, Patch((name, path), name + path, changed, removed)
            if unchanged:
                yield AS_IMPORTED + name, Patch((name, path), name + path, unchanged, [])
        for cache in self.caches():  # under AS_IMPORTED, so that new code does not give the old code's results
            if not project_caches.why_it_is_lost(cache.target):
                held = functions.read_cache(cache.target)
                yield AS_IMPORTED + name, CachePatch((name, cache.path), name + cache.path, held, [])

    def caches(self) -> list[Tracked]:
        return [each for each in self.tracked.values() if type(each.target) is functions.CACHE_WRAPPER]

    def losses(self) -> dict[str, str]:
        name = self.record.name
        reasons = {sealed.path: standard.why_it_ends(sealed.target) for sealed in self.sealed}
        reasons.update({cache.path: project_caches.why_it_is_lost(cache.target) for cache in self.caches()})
        return {name + path: f"{why}; importing {name} makes a new one" for path, why in reasons.items() if why}


def find_inner(module: str, path: str, kind_name: str, empty: Any) -> Any:
    """An object that importing a module makes. If the import made other data this time, a patch fills an empty one."""
    __import__(module)
    found = _objects.get((module, path))
    if found is not None and type(found).__name__ == kind_name:
        return found
    if empty is None or not are_sources_same:
        raise LookupError(f"importing {module} no longer makes {module}{path}")
    make, arguments = empty
    _objects[module, path] = make(*arguments)
    return _objects[module, path]


def _emptied(value: Any) -> Any:
    layout = instances.layout_of(type(value))
    return instances.reduce_empty(value, layout) if layout and sort_of(type(value)) == Sort.PLAIN else None


def target_of(patch: Patch) -> Any:
    """None if this import did not make an object that the patch fits."""
    name, path = patch.address
    target = _objects.get((name, path)) if path else sys.modules.get(name)
    if type(patch) is CachePatch and type(target) is not functions.CACHE_WRAPPER:
        return None
    return target if contents.can_read(target) else None


def _data_in(value: Any) -> dict[str, Any]:
    """An object's attributes, without those that Python or a library's metaclass keeps there for itself."""
    found = contents.read(value)
    sort = sort_of(type(value))
    if sort == Sort.MODULE:
        submodule = f"{found.get('__name__')}.{{}}".format
        found = {key: each for key, each in found.items() if sys.modules.get(submodule(key), found) is not each}
    if sort == Sort.CLASS and type(value) not in (type, abc.ABCMeta) and not imported.is_users(type(value)):
        return {key: each for key, each in found.items() if not key.startswith("_")}
    if sort in (Sort.MODULE, Sort.CLASS) or type(value) is functions.CACHE_WRAPPER:
        return {key: each for key, each in found.items() if not _is_pythons_own(key, each)}
    return found


def _is_pythons_own(name: str, value: Any) -> bool:
    is_special = name.startswith("__") and name.endswith("__")
    return name == "_abc_impl" or (is_special and type(value) is not types.FunctionType)


def _children(tracked: Tracked) -> Iterator[tuple[str, Any]]:
    path, target, entries = tracked
    for name, value in entries.items():
        if name != ITEMS:
            yield f"{path}.{name}", value
        elif not issubclass(type(target), set):  # a set's order is no address
            keys = value.get("keys", range(len(value["items"])))
            for index, (key, item) in enumerate(zip(keys, value["items"])):
                if not graph.is_constant(item):
                    yield f"{path}[{key if type(key) in (str, int) else index!r}]", item
    if type(target) is types.FunctionType and imported.is_projects(str(target.__globals__.get("__name__"))):
        for name, cell in zip(target.__code__.co_freevars, target.__closure__ or ()):
            yield f"{path}.<{name}>", cell


def _is_saved_whole(value: Any) -> bool:
    """Values and data, for which a copy serves, since all that holds them here is given the copy."""
    kind = type(value)
    if sort_of(kind) in (Sort.LEAF, Sort.FIXED, Sort.WEAK) or kind in _BOUND:
        return True
    if sort_of(kind) == Sort.ARRAY:
        return kind.__name__ != "memmap"
    if sort_of(kind) == Sort.PLAIN:
        return issubclass(kind, instances.VALUE_BASES) or not contents.can_read(value)
    return arrays.is_pandas(kind) or (imported.package_of(kind) in _DATA_PACKAGES and _digest(value) is not None)


def _needs_no_saving(value: Any) -> bool:
    sort = sort_of(type(value))
    if sort in (Sort.LEAF, Sort.FIXED):
        return False
    if sort == Sort.MODULE or id(value) in imported.inner_addresses or id(value) in imported.home_of:
        return True
    return sort in (Sort.CLASS, Sort.FUNCTION) and imported.is_importable(value)


def _holds_key(name: str, value: Any, key_ends: list[str]) -> bool:
    """An API key that the import read is left to the next import."""
    return bool(key_ends) and any(holds_key(each, key_ends) for each in contents.values_under(name, value))


def _digest(value: Any) -> bytes | None:
    digest = hashlib.sha256()
    sink = types.SimpleNamespace(write=lambda data: digest.update(data.raw() if hasattr(data, "raw") else data))
    try:
        pickle.dump(value, sink, 5)
    except Exception:
        return None
    return digest.digest()


def _digest_of_file(path: str) -> str:
    """The path counts too, since a module's data often holds it."""
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(os.fsencode(path) + file.read()).hexdigest()[:16]
    except OSError:
        return ""


def _cwd() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"

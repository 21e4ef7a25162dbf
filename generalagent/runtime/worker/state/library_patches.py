"""Keeps what blocks set on a library's modules, classes and objects, and what they put into its containers.

Only what a block names is watched. The rest of a library's insides are its own business, and a copy of one of its
caches would do harm.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any, NamedTuple

from . import code, contents, imported
from .contents import ITEMS, Patch
from .graph import Sort, sort_of

CHANGED = "changes to the library "  # begins the name under which a library's patches are saved
_LARGEST_CONTAINER = 100_000  # objects, with those nested inside
# These are kept in other ways, or are set afresh for each block.
_LEFT_ALONE = {
    "sys": {"modules", "path", "meta_path", "path_hooks", "path_importer_cache", "stdin", "stdout", "stderr"},
    "warnings": {"filters"},
    "linecache": {"cache"},
    "os": {"environ", "environb"},
}


class _Watched(NamedTuple):
    address: tuple[str, ...]
    target: Any
    before: dict[str, Any]
    nested_before: list[Any]  # a container's contents, at every depth


class LibraryPatches:
    def __init__(self) -> None:
        self._watched: dict[int, _Watched] = {}

    def watch(self, starts: list[Any], names: set[str]) -> None:
        """Note how things stand, in each imported object that `names` lead to from `starts`."""
        waiting = [(address, value) for value in starts for address in [self._address_of(value)] if address]
        seen = set()
        while waiting:
            address, target = waiting.pop()
            if id(target) in seen or not contents.can_read(target):
                continue
            seen.add(id(target))
            watched = self._watched.get(id(target)) or self._begin_watching(address, target)
            for name in (watched.before.keys() & names) - _LEFT_ALONE.get(".".join(address), set()):
                child = watched.before[name]
                is_module = sort_of(type(child)) == Sort.MODULE
                found = self._address_of(child) or (None if is_module or name[:1] == "_" else (*address, name))
                if found and (is_module or name[:1] != "_"):
                    waiting.append((found, child))

    def _address_of(self, value: Any) -> tuple[str, ...] | None:
        if id(value) in self._watched:
            return self._watched[id(value)].address
        if sort_of(type(value)) == Sort.MODULE:
            name = imported.globals_of(value).get("__name__", "")
            is_known = name in imported.modules and imported.modules[name].module is value
            return (name,) if is_known and not imported.is_projects(name) else None
        home = imported.home_of.get(id(value))
        if home is None or imported.is_projects(home.name) or not contents.can_read(value):
            return None
        name = next(name for name, held in home.as_imported.items() if held is value)
        return None if name in _LEFT_ALONE.get(home.name, ()) else (home.name, name)

    def _begin_watching(self, address: tuple[str, ...], target: Any) -> _Watched:
        before = imported.modules[address[0]].as_imported if len(address) == 1 else contents.read(target)
        self._watched[id(target)] = _Watched(address, target, before, _nested_in(target))
        return self._watched[id(target)]

    def note_dynamic_changes(self, words: set[str]) -> None:
        """After a block that sets attributes by `setattr` or the like, whose names may have been worked out."""
        for watched in self._watched.values():
            is_code = sort_of(type(watched.target)) in (Sort.MODULE, Sort.CLASS)
            now = contents.read(watched.target)
            added = {name for name in now.keys() - watched.before.keys() if sort_of(type(now[name])) != Sort.MODULE}
            code.assigned.update(name for name in added if is_code and name[:1] != "_")
            code.assigned.update(words & {*now, *watched.before})

    def roots(self) -> dict[str, list[Patch]]:
        found: dict[str, list[Patch]] = {}
        for watched in self._watched.values():
            patch = _patch_for(watched)
            if patch.values or patch.removed:
                found.setdefault(CHANGED + watched.address[0], []).append(patch)
        return found

    def apply(self, patches: list[Patch]) -> None:
        for patch in patches:
            module, *path = patch.address
            if module != "__main__":
                __import__(module)
            target = imported.find(module, path[0]) if path else sys.modules[module]
            for name in path[1:]:
                watched = self._watched.get(id(target))
                target = (watched.before if watched else contents.read(target))[name]
            if id(target) not in self._watched:
                self._begin_watching(patch.address, target)
            code.assigned.update(patch.values, patch.removed)
            patch.apply(target)


def _patch_for(watched: _Watched) -> Patch:
    address, target, before, nested_before = watched
    now = contents.read(target)
    names = (code.assigned & {*now, *before}) - _LEFT_ALONE.get(".".join(address), set()) - {ITEMS}
    if sort_of(type(target)) not in (Sort.MODULE, Sort.CLASS):
        names = {name for name in names if name[:1] != "_"}
    values = {name: now[name] for name in sorted(names & now.keys()) if before.get(name, now) is not now[name]}
    nested = _nested_in(target)
    if len(nested) != len(nested_before) or any(map(_is_not, nested, nested_before)):
        values[ITEMS] = now[ITEMS]
    return Patch(address, ".".join(address), values, sorted(names - now.keys()))


def _is_not(first: Any, second: Any) -> bool:
    return first is not second


def _nested_in(target: Any) -> list[Any]:
    """All that a plain container holds, and that the containers inside it hold."""
    found: list[Any] = []
    waiting = [target]
    seen = set()
    while waiting and len(found) < _LARGEST_CONTAINER:
        value = waiting.pop()
        is_container = sort_of(type(value)) == Sort.PLAIN and not imported.is_users(type(value))
        if is_container and id(value) not in seen and contents.can_read(value):
            seen.add(id(value))
            with contextlib.suppress(KeyError):
                parts = contents.values_under(ITEMS, contents.read(value)[ITEMS])
                found += [*parts, None]
                waiting += parts
    return found

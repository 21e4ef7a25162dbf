"""Saves and restores the variables that blocks share.

A manifest describes one state: `variables` (name: its group's id and its type), `groups` (id: where the pickle is),
`lost` (name: why it could not be saved), and what blocks added to `os.environ` and `sys.path`.
"""

from __future__ import annotations

import gc
import hashlib
import json
import os
import sys
import types
import warnings
from typing import Any

from . import graph, pickling, touch
from .chunks import ChunkStore, DiskError, Writer
from .execution import has_background_work

PYTHON = f"{sys.implementation.name} {sys.version_info[0]}.{sys.version_info[1]}"
_LAZY_SIZE = 1 << 20  # a larger group is loaded only when a block needs it
_MODULE_OWN = {*vars(types.ModuleType("")), "__builtins__", "__annotations__", "__warningregistry__"}


class Namespace:
    def __init__(self, variables: dict[str, Any], store: ChunkStore) -> None:
        self._variables, self._store = variables, store
        self._saved: dict[str, dict[str, str]] = {}  # the manifest's `variables`
        self._groups: dict[str, dict[str, Any]] = {}
        self._lost: dict[str, str] = {}
        self._identities: dict[str, int] = {}  # of each live variable, when it was last saved or loaded
        self._waiting: set[str] = set()  # saved, but not loaded
        self._failures: dict[str, str] = {}  # by group, why it did not load
        self._touched: set[str] | None = set()  # since the last save; None means anything
        self._notes: list[str] = []
        self.take_as_given()

    def take_as_given(self) -> None:
        pickling.given.update({name: value for name, value in self._variables.items() if name not in _MODULE_OWN})
        self._environment, self._path = dict(os.environ), list(sys.path)

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, []
        return notes

    def restore(self, manifest: dict[str, Any]) -> None:
        """Make the namespace match a manifest. What already matches stays as it is, so an undo loads little."""
        wanted, lost = manifest.get("variables", {}), manifest.get("lost", {})
        for name in self._own_names():
            unchanged = self._touched == set() and name in wanted and wanted[name] == self._saved.get(name)
            if not unchanged and not (name in lost and name in self._lost):
                del self._variables[name]
        self._saved, self._groups = dict(wanted), dict(manifest.get("groups", {}))
        self._lost = {name: reason for name, reason in lost.items() if name in self._variables}
        self._identities = {name: id(self._variables[name]) for name in self._own_names()}
        self._waiting = set(wanted) - set(self._identities)
        self._touched = set()
        for name, value in pickling.given.items():
            self._variables.setdefault(name, value)
        environment = {**self._environment, **manifest.get("environment", {})}
        for name in {*os.environ, *environment}:
            if environment.get(name) is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = environment[name]
        sys.path[:] = [*manifest.get("path", []), *self._path]
        self._load({name for name in self._waiting if name in pickling.given or self._is_small(name)})

    def before_block(self, codes: list[types.CodeType]) -> None:
        """Load what the block needs, and note what it could change."""
        while True:
            names = touch.reachable(codes, self._variables)
            if not self._load(set(self._waiting) if names is None else self._waiting & names):
                break
        for code in codes:
            pickling.track(code)
            pickling.imported.update(n for inner in pickling.nested_code(code) for n in inner.co_names if "." in n)
        if names is None or self._touched is None or has_background_work():
            self._touched = None
        else:
            self._touched |= names

    def save(self, key_ends: list[str]) -> dict[str, Any]:
        live = self._own_names()
        dirty = self._dirty(live)
        saved = {name: entry for name, entry in self._saved.items() if name not in dirty}
        lost = {name: reason for name, reason in self._lost.items() if name not in dirty}
        collecting = gc.isenabled()
        gc.disable()  # the walk makes many containers and no garbage
        try:
            for group in graph.group(self._variables, [name for name in live if name in dirty]):
                self._save_group(group, key_ends, saved, lost)
        finally:
            if collecting:
                gc.enable()
        self._saved, self._lost, self._touched = saved, lost, set()
        self._waiting -= dirty
        self._identities = {name: id(self._variables.get(name)) for name in live}
        self._groups = {entry["group"]: self._groups[entry["group"]] for entry in saved.values()}
        environment = {
            name: os.environ.get(name)
            for name in {*os.environ, *self._environment}
            if os.environ.get(name) != self._environment.get(name)
            and not any(end in os.environ.get(name, "") for end in key_ends)
        }
        path = [str(entry) for entry in sys.path if entry not in self._path]
        return {"variables": saved, "groups": self._groups, "lost": lost, "environment": environment, "path": path}

    def _own_names(self) -> list[str]:
        """The variables that are ours to save. Given data is, since blocks may change it; given code is not."""
        return sorted(
            name
            for name, value in list(self._variables.items())
            if isinstance(name, str) and name not in _MODULE_OWN and not self._is_given(name, value)
        )

    def _is_given(self, name: str, value: Any) -> bool:
        if name not in pickling.given or pickling.given[name] is not value:
            return False
        if callable(value) or isinstance(value, types.ModuleType) or graph.is_constant(value):
            return True
        return name not in self._saved and self._touched is not None and name not in self._touched

    def _dirty(self, live: list[str]) -> set[str]:
        """The variables that may differ from what is saved, with all that share a group with them."""
        known = set(self._identities)
        dirty = {name for name in live if self._identities.get(name) != id(self._variables[name])} | known - set(live)
        touched = known if self._touched is None or has_background_work() else known & self._touched
        # What cannot be saved cannot be seen through either: a generator may hold part of any variable.
        opaque = any(self._lost.get(name, pickling.CLOSED_FILE) != pickling.CLOSED_FILE for name in touched)
        dirty |= known if opaque else touched
        groups = {self._saved[name]["group"] for name in dirty if name in self._saved}
        libraries = {library for key in groups for library in self._groups[key].get("libraries", ())}
        modules = (self._variables.get(name) for name in touched)
        libraries.update(
            module.__name__.partition(".")[0] for module in modules if isinstance(module, types.ModuleType)
        )
        for name in known & self._saved.keys():
            key = self._saved[name]["group"]
            stored = self._groups[key]
            if key in groups or stored.get("held") or libraries.intersection(stored.get("libraries", ())):
                dirty.add(name)
        return dirty

    def _save_group(self, group: graph.Group, key_ends: list[str], saved: dict[str, Any], lost: dict[str, str]) -> None:
        names = sorted(group.names)
        try:
            stored = self._dump(names, group.views(), key_ends)
        except DiskError:
            raise
        except Exception as error:
            # One bad variable must not cost the others in its group.
            failures = {names[0]: _reason(error)} if len(names) == 1 else self._failing(names, key_ends)
            lost.update(failures or dict.fromkeys(names, _reason(error)))
            group.objects, group.arrays = {}, []
            for rest in graph.group(self._variables, [name for name in names if name not in lost]):
                self._save_group(rest, key_ends, saved, lost)
            return
        key = hashlib.sha256(json.dumps(stored).encode()).hexdigest()[:20]
        if libraries := group.libraries():
            stored["libraries"] = sorted(libraries)
        if group.objects and group.is_held_elsewhere(self._variables):
            stored["held"] = True
        self._groups[key] = stored
        saved.update({name: {"group": key, "type": type(self._variables[name]).__name__} for name in names})

    def _failing(self, names: list[str], key_ends: list[str]) -> dict[str, str]:
        failures = {}
        for name in names:
            try:
                self._dump([name], {}, key_ends, keep=False)
            except DiskError:
                raise
            except Exception as error:
                failures[name] = _reason(error)
        return failures

    def _dump(self, names: list[str], views: dict[int, Any], key_ends: list[str], keep: bool = True) -> dict[str, Any]:
        writer = Writer(self._store, key_ends)
        pickler = pickling.Pickler(writer, views)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                pickler.dump({name: self._variables[name] for name in names})
            stored = writer.finish()
        except BaseException:
            writer.discard()
            raise
        finally:
            pickler.clear_memo()
        if not keep:
            writer.discard()
        return {**stored, "python": PYTHON} if pickler.has_code else stored

    def _is_small(self, name: str) -> bool:
        stored = self._groups[self._saved[name]["group"]]
        return bool(stored["size"] < _LAZY_SIZE)

    def _load(self, names: set[str]) -> bool:
        """Load the groups of these variables. A group that fails stays saved, and is tried again when it is needed."""
        loaded = False
        for key in sorted({self._saved[name]["group"] for name in names}):
            stored = self._groups[key]
            members = sorted(name for name in self._waiting if self._saved[name]["group"] == key)
            try:
                if stored.get("python", PYTHON) != PYTHON:
                    raise RuntimeError(f"its code is for {stored['python']}, and this is {PYTHON}")
                values = pickling.load(self._store.reader(stored))
            except Exception as error:
                if self._failures.get(key) != str(error):
                    self._notes.append(
                        f"Could not restore {', '.join(members)}: {type(error).__name__}: {error}. "
                        "What was saved is kept, and loads once the cause is gone."
                    )
                self._failures[key] = str(error)
                continue
            self._variables.update({name: values[name] for name in members})
            self._identities.update({name: id(values[name]) for name in members})
            self._waiting.difference_update(members)
            loaded = True
        return loaded


def _reason(error: Exception) -> str:
    return str(error)[:200] or type(error).__name__

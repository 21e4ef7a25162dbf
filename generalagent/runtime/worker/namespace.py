"""Saves and restores the variables that blocks share.

A manifest describes one state: `variables` (name: its group's id and its type), `groups` (id: where the pickle is),
`lost` (name: why it could not be saved), what blocks added to the `environment` and to `sys.path`, and `homes`: working
directories from which modules were imported.
"""

from __future__ import annotations

import contextlib
import gc
import hashlib
import json
import os
import pickle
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
        self._homes: set[str] = set()
        self._visited: set[str] = set()
        self._module_count = 0
        self.take_as_given()

    def take_as_given(self) -> None:
        pickling.given.update({name: value for name, value in self._variables.items() if name not in _MODULE_OWN})
        self._environment, self._path = dict(os.environ), list(sys.path)

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, []
        return notes

    def restore(self, manifest: dict[str, Any]) -> None:
        """Take up a manifest in a new process."""
        self._saved, self._groups = manifest["variables"], manifest["groups"]
        self._waiting = set(self._saved)
        for name, value in manifest["environment"].items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        self._homes = set(manifest["homes"])
        self._path += sorted(self._homes)
        sys.path[:] = [*manifest["path"], *self._path]
        self._load({name for name in self._waiting if name in pickling.given or self._is_small(name)})

    def before_block(self, codes: list[types.CodeType]) -> None:
        """Load what the block needs, and note what it could change."""
        while True:
            names = touch.reachable(codes, self._variables)
            # `DataFrame.query` reads variables that a string names, and the string may be a variable itself.
            if not self._load(set(self._waiting) if names is None or "query" in names else self._waiting & names):
                break
        self._visited.add(os.getcwd())
        for code in codes:
            pickling.track(code)
            pickling.imported.update(n for inner in pickling.nested_code(code) for n in inner.co_names if "." in n)
        if names is None or self._touched is None or has_background_work():
            self._touched = None
        else:
            self._touched |= names

    def save(self, key_ends: list[str], afresh: bool) -> dict[str, Any]:
        """With `afresh`, what was stored before is taken to be gone."""
        live = self._own_names()
        dirty = self._dirty(live) | set(live if afresh else ())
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
        manifest = {"variables": saved, "groups": self._groups, "lost": lost, "environment": environment, "path": path}
        return {**manifest, "homes": self._module_homes()}

    def _module_homes(self) -> list[str]:
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            with contextlib.suppress(OSError):
                self._visited.add(os.getcwd())
            for name, module in list(sys.modules.items()):
                file = vars(module).get("__file__") if type(module) is types.ModuleType else None
                if isinstance(file, str):
                    home = file.rsplit(os.sep, name.count(".") + (2 if file.endswith("__init__.py") else 1))[0]
                    self._homes.update({home} & self._visited)
        return sorted(self._homes)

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
                values = pickle.load(self._store.reader(stored))
            except Exception as error:
                if self._failures.get(key) != str(error):
                    self._notes.append(
                        f"Could not restore {', '.join(members)}: {type(error).__name__}: {error}. "
                        "What was saved is kept, and is tried again whenever a block needs it."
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

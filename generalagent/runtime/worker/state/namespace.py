"""Saves and restores all that blocks have made: their variables, and their changes to modules and libraries.

Each of those is a *root*: a name and a value. Roots that share objects form a group, which is one pickle. A manifest
describes one state; `docs/workspaces.md` lists its parts.
"""

from __future__ import annotations

import contextlib
import gc
import hashlib
import sys
import threading
import types
from dataclasses import dataclass, field
from json import dumps
from typing import Any, Iterator

from ..execution import has_background_work
from . import arrays, code, graph, imported, instances, library_patches, library_settings, project_modules, touch
from .calls import reason_of
from .chunks import ChunkStore, HoldsKeyError
from .dumping import Dumper
from .pickler import Plan
from .surroundings import Surroundings

_MODULE_OWN = {*vars(types.ModuleType("")), "__builtins__", "__annotations__", "__warningregistry__"}
_NOT_VARIABLES = (project_modules.AS_IMPORTED, project_modules.CHANGED, library_patches.CHANGED)
_NOT_VARIABLES += (library_settings.PREFIX,)  # type: ignore[assignment]
_NEUTRAL = {"__main__", "builtins"}
# The objects of any other installed package may share data in ways that the walk cannot see.
_TRANSPARENT = {"__main__", "numpy", "pandas", "pyarrow", "dateutil", "pytz"}


@dataclass
class SavedGroup:
    key: str
    stored: dict[str, Any]  # where its pickle is
    types: dict[str, str]  # of the roots that are in the pickle, by name
    members: list[str]  # with those that could not be saved
    losses: dict[str, dict[str, str]] = field(default_factory=dict)  # by root, each place that is not kept, and why
    packages: set[str] = field(default_factory=set)  # whose code its values can run
    is_held: bool = False  # a library holds part of it
    is_loaded: bool = True
    failure: str = ""  # why it did not load


class Namespace:
    def __init__(self, variables: dict[str, Any], store: ChunkStore) -> None:
        self._variables = variables
        self._store = store
        self._groups: dict[str, SavedGroup] = {}  # by the name of each root
        self._identities: dict[str, int] = {}  # of each live variable, when it was last saved or loaded
        self._reach = touch.Reach()  # since the last save
        self._hidden: dict[str, list[Any]] = {}
        self._passed_trial: set[str] = set()
        self._notes: list[str] = []
        self._surroundings = Surroundings()
        self._projects = project_modules.ProjectModules()
        self._patches = library_patches.LibraryPatches()
        self._settings = library_settings.LibrarySettings()
        imported.watch_imports(self._on_import)
        self._settings.note_starts()
        self.take_as_given()

    def take_as_given(self) -> None:
        imported.give({name: value for name, value in self._variables.items() if name not in _MODULE_OWN})
        self._surroundings.take_as_given()

    def take_notes(self) -> list[str]:
        notes = self._notes
        self._notes = []
        return notes

    def before_block(self, codes: list[types.CodeType]) -> None:
        """Note what the block could change, and try again to load what it needs and lacks."""
        reach = self._reach
        reach.add_block(codes, self._variables)
        waiting = [group for name, group in self._groups.items() if not group.is_loaded and self._is_wanted(name)]
        if waiting:
            self._surroundings.import_again()
            self._load(waiting)
            reach.add_block(codes, self._variables)
        for body in codes:
            code.track(body)
        reach.is_everything |= has_background_work()
        imported.asked_for.update(reach.imports)
        self._settings.note_mentions(reach.names)
        self._watch_libraries([self._variables[name] for name in reach.names & self._variables.keys()])

    def _is_wanted(self, name: str) -> bool:
        return name in self._reach.names or self._reach.is_everything

    def _on_import(self, records: list[imported.Module]) -> None:
        try:
            self._projects.take_in(records)
            self._settings.note_starts()
            self._watch_libraries([record.module for record in records[-1:]])
        except Exception as error:  # the import itself has worked
            names = ", ".join(record.name for record in records[-1:])
            self._notes.append(f"Changes inside {names} may not survive a restart: {reason_of(error)}.")

    def _watch_libraries(self, starts: list[Any]) -> None:
        packages = {name.partition(".")[0] for name in self._reach.imports}
        modules = [sys.modules.get(name) for name in packages | self._reach.imports]
        self._patches.watch([*starts, *modules], self._reach.names)

    def save(self, key_ends: list[str]) -> dict[str, Any]:
        with _walking():
            variables = self._own_variables()
            stale = self._stale(variables)
            roots = {name: value for name, value in variables.items() if name in stale}
            if _OTHER_ROOTS in stale:
                roots.update(self._other_roots(key_ends))
            fresh = self._save_roots(roots, key_ends)
        if fresh is None:
            self._reach.is_everything = True
            return self.save(key_ends)
        groups = {name: group for name, group in self._groups.items() if name not in stale}
        self._groups = {**groups, **{name: group for group in fresh for name in group.members}}
        self._identities = {name: id(value) for name, value in variables.items()}
        self._reach = touch.Reach()
        return self._manifest(list(variables), key_ends)

    def _own_variables(self) -> dict[str, Any]:
        """The variables that are ours to save. Given data is, once a block may have changed it; given code is not."""
        return {
            name: value
            for name, value in list(self._variables.items())
            if isinstance(name, str) and name not in _MODULE_OWN and not self._is_given(name, value)
        }

    def _is_given(self, name: str, value: Any) -> bool:
        if name not in imported.given or imported.given[name] is not value:
            return False
        if callable(value) or issubclass(type(value), types.ModuleType) or graph.is_constant(value):
            return True
        return name not in self._groups and not self._is_wanted(name)

    def _other_roots(self, key_ends: list[str]) -> dict[str, Any]:
        if self._reach.sets_dynamically:
            self._patches.note_dynamic_changes(self._reach.names)
        return {**self._projects.roots(key_ends), **self._patches.roots(), **self._settings.roots()}

    def _stale(self, variables: dict[str, Any]) -> set[str]:
        """The roots that may differ from what is saved, with all that share a group with them."""
        reach = self._reach
        loaded = {name: group for name, group in self._groups.items() if group.is_loaded}
        stale = {name for name, value in variables.items() if self._identities.get(name) != id(value)}
        stale |= self._identities.keys() - variables.keys()
        stale |= reach.names & variables.keys()
        used = {name.partition(".")[0] for name in reach.imports}
        used.update(package for name in stale & loaded.keys() for package in loaded[name].packages)
        used.update(_package_of_given(imported.given[name]) for name in reach.names & imported.given.keys())
        if reach.is_everything or has_background_work() or touch.could_reach_anything(used):
            return {*stale, *variables, *loaded, _OTHER_ROOTS}
        uses_library = bool(used - _NEUTRAL) or bool(reach.names & imported.given.keys())
        uses_library |= any(loaded[name].losses or loaded[name].is_held for name in stale & loaded.keys())
        opaque = {package for package in used - _TRANSPARENT if not imported.is_standard(package)}
        for name, group in loaded.items() if uses_library else ():
            if group.is_held or name.startswith(_NOT_VARIABLES) or opaque & group.packages:
                stale.add(name)
        stale.update(member for name in stale & loaded.keys() for member in loaded[name].members)
        return stale | {_OTHER_ROOTS} if uses_library else stale

    def _save_roots(self, roots: dict[str, Any], key_ends: list[str]) -> list[SavedGroup] | None:
        """None if pickling showed a link between values that the walk had missed, so that all must be grouped again."""
        saved = []
        positions = {name: position for position, name in enumerate(roots)}
        for group in graph.grouped(roots, self._hidden):
            values = {name: roots[name] for name in sorted(group.names, key=positions.__getitem__)}
            is_held = group.is_held_elsewhere(
                values
            )  # first, since pickling gives instances dicts that were not walked
            dumped = Dumper(values, group, self._store, Plan(key_ends)).dump(self._passed_trial)
            known = {id(kind) for name in values for kind in self._hidden.get(name, ())}
            unseen = [kind for kind in dumped.unseen if id(kind) not in known]
            if unseen and len(known) < _MOST_HIDDEN:
                self._hidden.setdefault(next(iter(values)), []).extend(unseen)
                return None
            stored = {**dumped.stored, "packages": sorted(group.packages), "held": is_held}
            saved.append(
                SavedGroup(
                    key=hashlib.sha256(dumps(stored).encode()).hexdigest()[:20],
                    stored=stored,
                    types={name: type(value).__name__ for name, value in values.items() if name not in dumped.lost},
                    members=list(values),
                    losses=dumped.losses,
                    packages=group.packages,
                    is_held=is_held,
                )
            )
        self._hidden = {}
        return saved

    def _manifest(self, order: list[str], key_ends: list[str]) -> dict[str, Any]:
        kept = {name: self._groups[name] for name in (*order, *self._groups) if name in self._groups[name].types}
        entries = {name: {"group": group.key, "type": group.types[name]} for name, group in kept.items()}
        surroundings, withheld = self._surroundings.describe(key_ends, self._projects.origins())
        lost = {place: why for name, group in self._groups.items() for place, why in group.losses.get(name, {}).items()}
        lost.update({f"os.environ[{name!r}]": str(HoldsKeyError()) for name in withheld})
        return {
            "variables": {name: entry for name, entry in entries.items() if not name.startswith(_NOT_VARIABLES)},
            "others": {name: entry for name, entry in entries.items() if name.startswith(_NOT_VARIABLES)},
            "groups": {group.key: group.stored for group in kept.values()},
            "lost": {**lost, **self._projects.losses(), **_running_threads()},
            **surroundings,
        }

    def restore(self, manifest: dict[str, Any]) -> None:
        """Take up a manifest in a new process."""
        self._surroundings.restore(manifest)
        for name, why in self._surroundings.import_again().items():
            self._notes.append(f"Could not import {name} again: {why}.")
        origins = {name: origin for name, origin in manifest.get("imports", {}).items() if origin}
        edited = self._projects.compare_sources(origins)
        if edited:
            self._notes.append(
                f"Edited or moved since they were imported: {', '.join(edited)}. The project's modules now have the "
                "code and data of a fresh import, with what had been assigned in them since."
            )
        groups = {key: SavedGroup(key, stored, {}, [], is_loaded=False) for key, stored in manifest["groups"].items()}
        for name, entry in {**manifest["variables"], **manifest.get("others", {})}.items():
            group = self._groups[name] = groups[entry["group"]]
            group.types[name] = entry["type"]
            group.members.append(name)
        self._load(list(groups.values()))
        for name in manifest["variables"]:  # in the order in which they were made
            if name in self._variables:
                self._variables[name] = self._variables.pop(name)

    def _load(self, groups: list[SavedGroup]) -> None:
        """A group that fails stays saved, and is tried again when a block needs it."""
        loaded: list[tuple[SavedGroup, dict[str, Any]]] = []
        # In format 1 a class can be in several pickles, each of which resets it. Its own variable's is the latest.
        distinct = sorted({id(group): group for group in groups}.values(), key=_defines_a_class)
        with _walking():
            for group in distinct:
                try:
                    loaded.append((group, self._read(group)))
                except (Exception, SystemExit) as error:
                    self._note_failure(group, error)
            for group, values in loaded:
                group.is_loaded = True
                variables = {name: value for name, value in values.items() if not name.startswith(_NOT_VARIABLES)}
                self._variables.update(variables)
                self._identities.update({name: id(value) for name, value in variables.items()})
            others = {name: value for _, values in loaded for name, value in values.items()}
            self._apply({name: value for name, value in others.items() if name.startswith(_NOT_VARIABLES)})
            del others
            for group, values in loaded:
                self._survey(group, values)

    def _read(self, group: SavedGroup) -> dict[str, Any]:
        python = group.stored.get("python", code.PYTHON)  # only format 1 ties a pickle to one Python
        if python != code.PYTHON:
            raise RuntimeError(f"its code is for {python}, and this is {code.PYTHON}")
        values = self._store.load(group.stored)
        group.members = [name for name in group.members if self._groups.get(name) is group]
        return {name: values[name] for name in group.members}

    def _note_failure(self, group: SavedGroup, error: BaseException) -> None:
        names = [name for name in group.members if self._groups.get(name) is group]
        if all(map(self._projects.is_outdated, names)):
            self._groups = {name: each for name, each in self._groups.items() if each is not group}
        elif group.failure != str(error):
            self._notes.append(
                f"Could not restore {', '.join(names)}: {type(error).__name__}: {reason_of(error)}. "
                "What was saved is kept, and is tried again whenever a block needs it."
            )
        group.failure = str(error)

    def _apply(self, roots: dict[str, Any]) -> None:
        """Only once every group is loaded, since pickles find a module's objects where the import left them."""
        overruled = []
        for name, value in roots.items():
            try:
                if name.startswith(library_settings.PREFIX):
                    self._settings.apply(name, value)
                elif name.startswith(library_patches.CHANGED):
                    self._patches.apply(value)
                else:
                    overruled += self._projects.apply(name, value)
            except Exception as error:
                self._notes.append(f"Could not restore {name}: {type(error).__name__}: {reason_of(error)}.")
        if overruled:
            self._notes.append(
                f"These keep the values that they had before the restart, though a fresh import gives others: "
                f"{', '.join(overruled[:12])}. importlib.reload takes the new ones."
            )

    def _survey(self, group: SavedGroup, values: dict[str, Any]) -> None:
        if "packages" in group.stored:
            group.packages = set(group.stored["packages"])
            group.is_held = group.stored["held"]
            return
        walked = graph.Group()  # format 1: it is saved again, in today's form, with the next step
        walked.walk("", list(values.values()))
        arrays.separate_tables(list(walked.objects.values()))
        self._reach.is_everything = True


_OTHER_ROOTS = "all that is not a variable"  # stands in a set of stale roots for those that are worked out afresh
_MOST_HIDDEN = 100  # a pickling hook could make a new class each time


def _defines_a_class(group: SavedGroup) -> bool:
    return any(kind.endswith(("type", "Type", "Meta")) for kind in group.types.values())


def _package_of_given(value: Any) -> str:
    if issubclass(type(value), types.ModuleType):
        return str(value.__name__).partition(".")[0]
    return imported.package_of(value if callable(value) else type(value))


def _running_threads() -> dict[str, str]:
    """Those that run the user's code. A library's own threads start again when it needs them."""
    threads = [thread for thread in threading.enumerate() if thread is not threading.main_thread()]
    ours = [thread for thread in threads if imported.is_users(getattr(thread, "_target", None) or type(thread))]
    return {f"the thread {thread.name}": "it is running" for thread in ours}


@contextlib.contextmanager
def _walking() -> Iterator[None]:
    """Saving and loading make many containers and no garbage, so collecting meanwhile would only cost time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        graph.forget_sorts()
        instances.forget_layouts()
        if was_collecting:
            gc.enable()

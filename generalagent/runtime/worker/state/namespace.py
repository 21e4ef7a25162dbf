"""Saves and restores all that blocks have made: their variables, and their changes to modules and libraries.

Each of those is a *root*: a name and a value. Roots that share objects form a group, which is one pickle. A manifest
describes one state; `docs/workspaces.md` lists its parts.
"""

from __future__ import annotations

import contextlib
import hashlib
import threading
import types
from json import dumps
from typing import Any, Iterator

from ..execution import has_background_work
from . import arrays, code, collector, graph, imported, instances, loading, saved_groups, staleness, touch
from .calls import reason_of
from .chunks import ChunkStore, HoldsKeyError, LostChunkError
from .duckdb_state import DuckDbState
from .dumping import Dumper
from .module_state import ModuleState, is_variable
from .pickler import PicklingPlan
from .saved_groups import SavedGroup
from .surroundings import ProcessSurroundings

_MODULE_OWN = {*vars(types.ModuleType("")), "__builtins__", "__annotations__", "__warningregistry__"}
_MOST_HIDDEN = 100  # a pickling hook could make a new class each time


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
        self._surroundings = ProcessSurroundings()
        self._modules = ModuleState(self._notes.append, lambda: self._reach)
        self._duckdb = DuckDbState()
        self.take_as_given()

    def take_as_given(self) -> None:
        imported.give({name: value for name, value in self._variables.items() if name not in _MODULE_OWN})
        self._surroundings.take_as_given()

    def forget_modules(self, names: list[str]) -> None:
        """They are about to run again. Any value may hold something of theirs that was saved by its address."""
        for name in names:
            self._modules.projects.forget(name)
        self._reach.is_everything = True

    def renew_given(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        """Given a module's globals before and after it ran again, update the code that `import_code` took from it."""
        successors = {id(value): new[key] for key, value in old.items() if key in new and callable(value)}
        for name, value in list(imported.given.items()):
            if id(value) in successors:
                imported.given[name] = successors[id(value)]
                if self._variables.get(name) is value:
                    self._variables[name] = successors[id(value)]

    def tell(self, note: str) -> None:
        self._notes.append(note)

    def take_notes(self) -> list[str]:
        notes = list(self._notes)
        self._notes.clear()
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
        self._modules.before_block([self._variables[name] for name in reach.names & self._variables.keys()])

    def _is_wanted(self, name: str) -> bool:
        return name in self._reach.names or self._reach.is_everything

    def save(self, key_ends: list[str]) -> dict[str, Any]:
        with _walking():
            variables = self._own_variables()
            stale = staleness.stale_roots(variables, self._identities, self._groups, self._reach)
            roots = {name: value for name, value in variables.items() if name in stale}
            if staleness.MODULE_ROOTS in stale:
                roots.update(self._modules.roots(key_ends))
            fresh = self._save_roots(roots, key_ends)
        if fresh is None:
            self._reach.is_everything = True
            return self.save(key_ends)
        groups = {name: group for name, group in self._groups.items() if name not in stale}
        self._groups = {**groups, **{name: group for group in fresh for name in group.members}}
        self._identities = {name: id(value) for name, value in variables.items()}
        manifest = self._manifest(list(variables), key_ends)
        self._reach = touch.Reach()
        return manifest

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

    def _save_roots(self, roots: dict[str, Any], key_ends: list[str]) -> list[SavedGroup] | None:
        """None if pickling showed a link between values that the walk had missed, so that all must be grouped again."""
        saved = []
        positions = {name: position for position, name in enumerate(roots)}
        for group in graph.grouped(roots, self._hidden):
            values = {name: roots[name] for name in sorted(group.names, key=positions.__getitem__)}
            # This comes first, since pickling gives instances dicts that were not walked.
            is_held = group.is_held_elsewhere(values)
            dumped = Dumper(values, group, self._store, PicklingPlan(key_ends)).dump(self._passed_trial)
            known = {id(kind) for name in values for kind in self._hidden.get(name, ())}
            unseen = [kind for kind in dumped.unseen if id(kind) not in known]
            if unseen and len(known) < _MOST_HIDDEN:
                self._hidden.setdefault(next(iter(values)), []).extend(unseen)
                return None
            stored = {**dumped.stored, "packages": sorted(group.packages), "held": is_held}
            if group.has_users_hash():
                stored["hashes"] = True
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
        surroundings, withheld = self._surroundings.describe(key_ends, self._modules.projects.origins())
        lost = {place: why for name, group in self._groups.items() for place, why in group.losses.get(name, {}).items()}
        lost.update({f"os.environ[{name!r}]": str(HoldsKeyError()) for name in withheld})
        return {
            "variables": {name: entry for name, entry in entries.items() if is_variable(name)},
            "others": {name: entry for name, entry in entries.items() if not is_variable(name)},
            "groups": {group.key: group.stored for group in kept.values()},
            "lost": {
                **lost,
                **self._modules.projects.losses(),
                **self._duckdb.losses(self._reach),
                **_running_threads(),
            },
            **surroundings,
        }

    def restore(self, manifest: dict[str, Any]) -> None:
        """Take up a manifest in a new process."""
        self._surroundings.restore(manifest)
        for name, why in self._surroundings.import_again().items():
            self._notes.append(f"Could not import {name} again: {why}.")
        self._modules.compare_sources(manifest.get("imports", {}))
        self._groups = saved_groups.listed_in(manifest)
        self._load(list(self._groups.values()))
        for name in manifest["variables"]:  # in the order in which they were made
            if name in self._variables:
                self._variables[name] = self._variables.pop(name)

    def _load(self, groups: list[SavedGroup]) -> None:
        """A group that fails stays saved, and is tried again when a block needs it."""
        distinct = list({id(group): group for group in groups}.values())
        for group in distinct:  # a block may have given one of the names a new value since
            group.members = [name for name in group.members if self._groups.get(name) is group]
        with _walking():
            outcome = loading.load(distinct, self._store, self._variables, self._modules)
            for group, error in outcome.failures:
                self._note_failure(group, error)
            roots = {name: value for _, values in outcome.loaded for name, value in values.items()}
            self._identities.update({name: id(value) for name, value in roots.items() if is_variable(name)})
            self._modules.apply({name: value for name, value in roots.items() if not is_variable(name)})
            for group, values in outcome.loaded:
                group.is_loaded = True
                self._survey(group, values)

    def _note_failure(self, group: SavedGroup, error: BaseException) -> None:
        if all(map(self._modules.is_outdated, group.members)):
            self._groups = {name: each for name, each in self._groups.items() if each is not group}
        elif group.failure != str(error):
            self._notes.append(f"Could not restore {', '.join(group.members)}: {_explanation_of(error)}")
        group.failure = str(error)

    def _survey(self, group: SavedGroup, values: dict[str, Any]) -> None:
        if "packages" in group.stored:
            group.packages = set(group.stored["packages"])
            group.is_held = group.stored["held"]
            return
        walked = graph.Group()  # format 1: it is saved again, in today's form, with the next step
        walked.walk("", list(values.values()))
        arrays.separate_tables(list(walked.objects.values()))
        self._reach.is_everything = True


def _explanation_of(error: BaseException) -> str:
    if isinstance(error, LostChunkError):
        return f"{error}. What it held has to be made again."
    return (
        f"{type(error).__name__}: {reason_of(error)}. "
        "What was saved is kept, and is tried again whenever a block needs it."
    )


def _running_threads() -> dict[str, str]:
    """Those that run the user's code. A library's own threads start again when it needs them."""
    threads = [thread for thread in threading.enumerate() if thread is not threading.main_thread()]
    ours = [thread for thread in threads if imported.is_users(getattr(thread, "_target", None) or type(thread))]
    return {f"the thread {thread.name}": "it is running" for thread in ours}


@contextlib.contextmanager
def _walking() -> Iterator[None]:
    """Saving and loading make many containers and no garbage, so collecting meanwhile would only cost time."""
    try:
        with collector.paused():
            yield
    finally:
        graph.forget_sorts()
        instances.forget_layouts()

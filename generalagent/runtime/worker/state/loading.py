"""Loads saved groups, in an order in which a `__hash__` or a `__setstate__` finds the variables that it uses."""

from __future__ import annotations

import collections
import contextlib
from typing import Any, NamedTuple

from . import code
from .chunks import ChunkStore
from .module_state import ModuleState, is_projects, is_variable
from .pickler import END_OF_CONSTANTS
from .saved_groups import SavedGroup


class LoadedGroups(NamedTuple):
    loaded: list[tuple[SavedGroup, dict[str, Any]]]  # each with its roots
    failures: list[tuple[SavedGroup, BaseException]]


class _ConstantsAreInError(Exception):
    """Stops the loading of a pickle whose first part is all that is wanted."""


def load(groups: list[SavedGroup], store: ChunkStore, variables: dict[str, Any], modules: ModuleState) -> LoadedGroups:
    """Put the groups' variables into `variables`. A group that misses one is tried again after the others."""
    outcome = LoadedGroups([], [])
    waiting = sorted(groups, key=_defines_a_class)
    patcher = _EarlyPatcher(modules, is_needed=any(map(_has_hashes, groups)))
    if patcher.is_needed:
        waiting.sort(key=_rank_for_hashes)
        for group in filter(_has_hashes_and_patches, waiting):
            patcher.load_constants(group, store)
    while waiting:
        too_early: list[tuple[SavedGroup, BaseException]] = []
        for group in waiting:
            try:
                outcome.loaded.append((group, _load_group(group, store, variables, patcher)))
            except NameError as error:
                too_early.append((group, error))
            except (Exception, SystemExit) as error:
                outcome.failures.append((group, error))
        if len(too_early) == len(waiting):
            outcome.failures.extend(too_early)
            break
        waiting = [group for group, _ in too_early]
    for group, _ in outcome.failures:
        patcher.take_back(group)
    return outcome


class _EarlyPatcher:
    """A hash may read the data of the project's modules. This puts each patch in place as soon as it is loaded."""

    def __init__(self, modules: ModuleState, is_needed: bool) -> None:
        self.is_needed = is_needed
        self._modules = modules
        self._undo: dict[str, contextlib.ExitStack] = collections.defaultdict(contextlib.ExitStack)  # by group key

    def take(self, group: SavedGroup, root: str, value: Any) -> None:
        if self.is_needed and root in group.members:
            self._modules.apply_for_now(root, value, self._undo[group.key])

    def load_constants(self, group: SavedGroup, store: ChunkStore) -> None:
        """Only the start of the pickle, which runs no hash. A failure is reported when the whole is loaded."""

        def take_until_the_end(root: str, value: Any) -> None:
            if root == END_OF_CONSTANTS:
                raise _ConstantsAreInError
            self.take(group, root, value)

        with contextlib.suppress(Exception, SystemExit):
            store.load(group.stored, take_until_the_end)

    def take_back(self, group: SavedGroup) -> None:
        self._undo[group.key].close()


def _has_hashes(group: SavedGroup) -> bool:
    return bool(group.stored.get("hashes"))


def _has_hashes_and_patches(group: SavedGroup) -> bool:
    return _has_hashes(group) and any(map(is_projects, group.members))


def _rank_for_hashes(group: SavedGroup) -> int:
    """First the groups that run no hash, then those that also hold a module's data, and then the rest."""
    if not _has_hashes(group):
        return 0
    return 1 if _has_hashes_and_patches(group) else 2


def _defines_a_class(group: SavedGroup) -> bool:
    """In format 1 a class can be in several pickles, each of which resets it. Its own variable's is the latest."""
    return any(kind.endswith(("type", "Type", "Meta")) for kind in group.types.values())


def _load_group(
    group: SavedGroup, store: ChunkStore, variables: dict[str, Any], patcher: _EarlyPatcher
) -> dict[str, Any]:
    python = group.stored.get("python", code.PYTHON)  # only format 1 ties a pickle to one Python
    if python != code.PYTHON:
        raise RuntimeError(f"its code is for {python}, and this is {code.PYTHON}")
    names = set(filter(is_variable, group.members))
    hidden = {name: variables[name] for name in names if name in variables}  # tools, and what `import_code` made

    def assign(name: str, value: Any) -> None:
        if name in names:
            variables[name] = value
        else:
            patcher.take(group, name, value)

    try:
        values = store.load(group.stored, assign)
    except BaseException:
        for name in names:
            variables.pop(name, None)
        variables.update(hidden)
        raise
    variables.update({name: values[name] for name in names})
    return {name: values[name] for name in group.members}

"""Loads saved groups, in an order in which a `__hash__` or a `__setstate__` finds the variables that it uses."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import code
from .chunks import ChunkStore
from .module_state import is_variable
from .saved_groups import SavedGroup


class LoadedGroups(NamedTuple):
    loaded: list[tuple[SavedGroup, dict[str, Any]]]  # each with its roots
    failures: list[tuple[SavedGroup, BaseException]]


def load(groups: list[SavedGroup], store: ChunkStore, variables: dict[str, Any]) -> LoadedGroups:
    """Put the groups' variables into `variables`. A group that misses one is tried again after the others."""
    outcome = LoadedGroups([], [])
    waiting = sorted(groups, key=_defines_a_class)
    while waiting:
        too_early: list[tuple[SavedGroup, BaseException]] = []
        for group in waiting:
            try:
                outcome.loaded.append((group, _load_group(group, store, variables)))
            except NameError as error:
                too_early.append((group, error))
            except (Exception, SystemExit) as error:
                outcome.failures.append((group, error))
        if len(too_early) == len(waiting):
            outcome.failures.extend(too_early)
            break
        waiting = [group for group, _ in too_early]
    return outcome


def _defines_a_class(group: SavedGroup) -> bool:
    """In format 1 a class can be in several pickles, each of which resets it. Its own variable's is the latest."""
    return any(kind.endswith(("type", "Type", "Meta")) for kind in group.types.values())


def _load_group(group: SavedGroup, store: ChunkStore, variables: dict[str, Any]) -> dict[str, Any]:
    python = group.stored.get("python", code.PYTHON)  # only format 1 ties a pickle to one Python
    if python != code.PYTHON:
        raise RuntimeError(f"its code is for {python}, and this is {code.PYTHON}")
    names = set(filter(is_variable, group.members))
    hidden = {name: variables[name] for name in names if name in variables}  # tools, and what `import_code` made

    def assign(name: str, value: Any) -> None:
        if name in names:
            variables[name] = value

    try:
        values = store.load(group.stored, assign)
    except BaseException:
        for name in names:
            variables.pop(name, None)
        variables.update(hidden)
        raise
    variables.update({name: values[name] for name in names})
    return {name: values[name] for name in group.members}

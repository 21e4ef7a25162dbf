"""Decides which roots a step has to save again."""

from __future__ import annotations

import builtins
import types
from typing import Any

from ..execution import has_background_work
from . import imported, touch
from .library_settings import BLOCKS_OWN
from .module_state import is_variable
from .saved_groups import SavedGroup

MODULE_ROOTS = "all that is not a variable"  # stands in a set of stale roots for those that are worked out afresh
_NEUTRAL = {"__main__", "builtins"}
# The objects of any other installed package may share data in ways that the walk cannot see.
_TRANSPARENT = {"__main__", "numpy", "pandas", "pyarrow", "dateutil", "pytz"}


def stale_roots(
    variables: dict[str, Any], identities: dict[str, int], groups: dict[str, SavedGroup], reach: touch.Reach
) -> set[str]:
    """The roots that may differ from what is saved, with all that share a group with them.

    `identities` has the `id` that each variable's value had when it was last saved or loaded.
    """
    loaded = {name: group for name, group in groups.items() if group.is_loaded}
    stale = {name for name, value in variables.items() if identities.get(name) != id(value)}
    stale |= identities.keys() - variables.keys()
    stale |= reach.names & variables.keys()
    named_given = reach.names & imported.given.keys()
    used = {name.partition(".")[0] for name in reach.imports}
    used.update(package for name in stale & loaded.keys() for package in loaded[name].packages)
    used.update(_package_of_given(imported.given[name]) for name in named_given)
    if (
        reach.is_everything
        or _names_a_patched_builtin(reach)
        or has_background_work()
        or touch.could_reach_anything(used)
    ):
        return {*stale, *variables, *loaded, MODULE_ROOTS}
    uses_library = bool(used - _NEUTRAL or named_given)
    uses_library |= bool(reach.names.intersection(BLOCKS_OWN))
    uses_library |= any(_is_tied_to_a_library(loaded[name]) for name in stale & loaded.keys())
    if uses_library:
        opaque = {package for package in used - _TRANSPARENT if not imported.is_standard(package)}
        stale.add(MODULE_ROOTS)
        for name, group in loaded.items():
            if group.is_held or not is_variable(name) or opaque & group.packages:
                stale.add(name)
    stale_groups = {id(loaded[name]): loaded[name] for name in stale & loaded.keys()}
    return stale.union(*(group.members for group in stale_groups.values()))


def _is_tied_to_a_library(group: SavedGroup) -> bool:
    shares_with_a_module = not all(map(is_variable, group.members))
    return bool(group.losses) or group.is_held or shares_with_a_module


def _names_a_patched_builtin(reach: touch.Reach) -> bool:
    """What a block has put into `builtins` can be used with no module and no variable being named."""
    now = vars(builtins)
    as_imported = imported.modules["builtins"].as_imported
    return any(now[name] is not as_imported.get(name) for name in reach.names & now.keys())


def _package_of_given(value: Any) -> str:
    if issubclass(type(value), types.ModuleType):
        return str(value.__name__).partition(".")[0]
    return imported.package_of(value if callable(value) else type(value))

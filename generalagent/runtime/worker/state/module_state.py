"""The roots that are not variables: the data of the project's modules, changes to libraries, and their settings."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable

from . import imported, library_patches, library_settings, project_modules, project_objects
from .calls import reason_of
from .touch import Reach

_PROJECT_PREFIXES = (project_objects.AS_IMPORTED, project_objects.CHANGED)
_PREFIXES = (*_PROJECT_PREFIXES, library_patches.CHANGED, library_settings.PREFIX)


def is_variable(root: str) -> bool:
    return not root.startswith(_PREFIXES)


def is_projects(root: str) -> bool:
    return root.startswith(_PROJECT_PREFIXES)


class ModuleState:
    def __init__(self, tell: Callable[[str], None], reach: Callable[[], Reach]) -> None:
        """`reach` gives what the blocks since the last save mention."""
        self.projects = project_modules.ProjectModules()
        self._patches = library_patches.LibraryPatches()
        self._settings = library_settings.LibrarySettings()
        self._tell = tell
        self._reach = reach
        imported.watch_imports(self._on_import)
        self._settings.note_starts()

    def before_block(self, named_values: list[Any]) -> None:
        imported.asked_for.update(self._reach().imports)
        self._settings.note_mentions(self._reach().names)
        self._watch_libraries(named_values)

    def _on_import(self, records: list[imported.Module]) -> None:
        try:
            self.projects.take_in(records)
            self._settings.note_starts()
            self._watch_libraries([record.module for record in records[-1:]])
        except Exception as error:  # the import itself has worked
            names = ", ".join(record.name for record in records[-1:])
            self._tell(f"Changes inside {names} may not survive a restart: {reason_of(error)}.")

    def _watch_libraries(self, starts: list[Any]) -> None:
        reach = self._reach()
        packages = {name.partition(".")[0] for name in reach.imports}
        modules = [sys.modules.get(name) for name in packages | reach.imports]
        self._patches.watch([*starts, *modules], reach.names)

    def roots(self, key_ends: list[str]) -> dict[str, Any]:
        if self._reach().sets_dynamically:
            self._patches.note_dynamic_changes(self._reach().names)
        return {**self.projects.roots(key_ends), **self._patches.roots(), **self._settings.roots()}

    def compare_sources(self, imports: dict[str, Any]) -> None:
        """Once a manifest's imports are done again, and before its groups are loaded."""
        edited = self.projects.compare_sources({name: origin for name, origin in imports.items() if origin})
        if edited:
            self._tell(
                f"Edited or moved since they were imported: {', '.join(edited)}. The project's modules now have the "
                "code, data and caches of a fresh import, with what had been assigned in them since."
            )

    def is_outdated(self, root: str) -> bool:
        return self.projects.is_outdated(root)

    def apply_for_now(self, root: str, value: Any, undo: contextlib.ExitStack) -> None:
        if is_projects(root):
            self.projects.apply_for_now(root, value, undo)

    def apply(self, roots: dict[str, Any]) -> None:
        """Only once every group is loaded, since pickles find a module's objects where the import left them."""
        overruled = []
        for name, value in roots.items():
            try:
                if name.startswith(library_settings.PREFIX):
                    self._settings.apply(name, value)
                elif name.startswith(library_patches.CHANGED):
                    self._patches.apply(value)
                else:
                    overruled += self.projects.apply(name, value)
            except Exception as error:
                self._tell(f"Could not restore {name}: {type(error).__name__}: {reason_of(error)}.")
        if overruled:
            self._tell(
                f"These keep the values that they had before the restart, though a fresh import gives others: "
                f"{', '.join(overruled[:12])}. importlib.reload takes the new ones."
            )

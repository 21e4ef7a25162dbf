"""Keeps the data of the user's own modules: their globals, class attributes, default arguments and closures.

After a restart a module is imported again, and its data is put back into the objects that the import made. So
whatever else holds those objects still sees it.
"""

from __future__ import annotations

import collections
import contextlib
import sys

from . import contents, imported, project_objects
from .contents import Patch
from .project_objects import AS_IMPORTED, ProjectModule, Tracked


class ProjectModules:
    def __init__(self) -> None:
        self._projects: dict[str, ProjectModule] = {}

    def take_in(self, records: list[imported.Module]) -> None:
        for record in records:
            if record.name in self._projects:
                self._projects.pop(record.name).release()
            if imported.is_projects(record.name):
                self._projects[record.name] = ProjectModule(record)

    def forget(self, name: str) -> None:
        """From now on, what importing the module made is saved whole."""
        if name in self._projects:
            self._projects.pop(name).release()
        imported.forget(name)

    def origins(self) -> dict[str, dict[str, str]]:
        """For each module, a digest of its source, and the folders that importing it took."""
        return {name: project.origin for name, project in self._projects.items()}

    def roots(self, key_ends: list[str]) -> dict[str, list[Patch]]:
        for name, project in list(self._projects.items()):
            module = project.record.module
            if sys.modules.get(name) is not module:
                self.forget(name)
            elif vars(module).get("__spec__") is not project.record.as_imported.get("__spec__"):  # it was reloaded
                self.take_in(imported.register([name]))
        found = collections.defaultdict(list)
        for project in self._projects.values():
            project.unseal_changed()
        for project in self._projects.values():
            for root, patch in project.patches(key_ends):
                found[root].append(patch)
        return dict(found)

    def losses(self) -> dict[str, str]:
        """What a module holds that no restart can keep. Importing it again makes a new one."""
        return {place: why for project in self._projects.values() for place, why in project.losses().items()}

    def compare_sources(self, origins: dict[str, dict[str, str]]) -> list[str]:
        """Once they are imported again: which modules have been edited or moved since their data was saved."""
        present = self.origins()
        changed = [name for name in origins if name in present and present[name]["source"] != origins[name]["source"]]
        project_objects.are_sources_same = not changed
        return changed

    def is_outdated(self, root: str) -> bool:
        """Data that an import made is not put back over what new source code makes."""
        return root.startswith(AS_IMPORTED) and not project_objects.are_sources_same

    def apply(self, root: str, patches: list[Patch]) -> list[str]:
        """Gives the globals that keep their old values, though this import gave them others."""
        overruled = []
        for patch in [] if self.is_outdated(root) else patches:
            name, path = patch.address
            tracked = self._projects[name].tracked.get(path) if name in self._projects else None
            target = project_objects.target_of(patch)
            if target is None:
                continue
            patch.apply(target)
            if type(patch) is Patch and tracked and tracked.target is target and root.startswith(AS_IMPORTED):
                overruled += [f"{name}.{key}" for key in _differing(patch, tracked) if not path]
                tracked.as_imported.update(patch.values)
        return overruled

    def apply_for_now(self, root: str, patches: list[Patch], undo: contextlib.ExitStack) -> None:
        """For the hashes of values that are still to load. Whatever fails here is reported by `apply`, later."""
        for patch in [] if self.is_outdated(root) else patches:
            target = project_objects.target_of(patch)
            if target is not None:
                with contextlib.suppress(Exception):
                    undo.callback(patch.undoing(target).apply, target)
                    patch.apply(target)


def _differing(patch: Patch, tracked: Tracked) -> list[str]:
    fresh = tracked.as_imported
    constants = [key for key, value in patch.values.items() if type(value) in (str, int, float) and key in fresh]
    return [key for key in constants if not contents.is_same(key, fresh[key], patch.values[key])]

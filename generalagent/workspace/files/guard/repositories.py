"""Keeps repositories whole, and harmless to the host, through an action in the sandbox."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.workspace.files.git.snapshot import GitError, GitLayout, locate
from generalagent.workspace.files.guard import programs, stale_locks
from generalagent.workspace.files.guard.vault import Vault
from generalagent.workspace.files.stamps import changed_at, is_within


class GuardedRepositories:
    """A repository that this turn made inside is not covered. It is disarmed after each action instead."""

    def __init__(self, root: str, place: Path, budget: int) -> None:
        self._root = root
        self._place = place
        self._budget = budget
        self._vaults: dict[str, Vault] = {}
        self._configured: dict[GitLayout, tuple[object, list[str]]] = {}
        self._basis: object = None
        self._layouts: list[GitLayout] = []
        self._embedded: set[str] = set()  # the `.git` of those in the indexes, whether it exists or not
        self._known: set[str] = set()  # each `.git` that was there before the action
        self.made: set[str] = set()  # their `.git`
        self.read_only: set[str] = set()
        self.pinned: set[str] = set()  # the git folders that are kept
        self.too_large: set[str] = set()
        self._forbidden: set[str] = set()  # named by the configuration, and absent

    def prepare(self, pointers: Collection[str], watched: Collection[str], bases: Collection[str]) -> None:
        """`pointers` are all that is called `.git`, and `watched` the tops whose refs undo takes back."""
        basis = (set(pointers), set(watched), set(bases), set(self.made), _stamps(self._forbidden))
        if basis == self._basis and all(vault.is_current for vault in self._vaults.values()):
            return
        self._basis = None
        self.read_only = set()
        self.too_large = set()
        self._forbidden = set()
        layouts = []
        for pointer in set(pointers) - self.made:
            layout = _layout_of(pointer)
            is_folder = os.path.isdir(pointer) and not os.path.islink(pointer)
            if layout and layout.top in watched and any(is_within(layout.common, base) for base in bases):
                layouts.append(layout)
            if layout not in layouts or not is_folder:
                self.read_only.add(pointer)
        self._keep({layout.common for layout in layouts})
        self._layouts = layouts
        self._embedded = self._find_embedded()
        self._known = {*pointers, *filter(os.path.lexists, self._embedded)}
        self.read_only |= self._known.difference(pointers, self.made)
        for layout in layouts:
            self._protect_configured(layout, bases)
            if layout.own != layout.common and not is_within(layout.common, self._root):
                self._protect_other_checkouts(layout)
        self._basis = (*basis[:-1], _stamps(self._forbidden))

    def as_note(self) -> dict[str, Any]:
        return {"vaults": list(self._vaults), "forbidden": list(self._forbidden), "made": list(self.made)}

    def resume(self, note: dict[str, Any]) -> None:
        self._vaults = {folder: self._vault(folder) for folder in note["vaults"]}
        self._forbidden = set(note["forbidden"])
        self.made = set(note["made"])

    def mend(self, is_after_crash: bool) -> list[str]:
        """Gives the git folders in which history had been destroyed."""
        vaults = [vault for vault in self._vaults.values() if not (is_after_crash and vault.has_other_config)]
        return [vault.folder for vault in vaults if vault.mend()]

    def remove_stale_locks(self) -> list[str]:
        return [lock for vault in self._vaults.values() for lock in stale_locks.remove(vault)]

    def restore(self, top: str) -> None:
        layout = _layout_of(os.path.join(top, ".git"))
        for folder, vault in self._vaults.items():
            if layout and is_within(layout.own, folder):
                vault.restore_all()

    def disarm(self, until: float | None) -> list[str]:
        """Names what was taken out of use. What changed after `until` is the user's."""

        def is_actions(path: str) -> bool:
            return os.path.lexists(path) and (until is None or changed_at(path) <= until)

        taken = [name for path in filter(is_actions, self._forbidden) for name in programs.set_aside(path)]
        folders = set()
        if not all(vault.is_current for vault in self._vaults.values()):
            self._embedded = self._find_embedded()
        self.made.update(filter(os.path.lexists, self._embedded - self._known))
        for vault in self._vaults.values():
            if not vault.is_current:
                folders |= _git_folders(vault.folder, vault.look(), "config") - _git_folders(vault.folder, vault.kept)
        for pointer in filter(is_actions, self.made):
            layout = _layout_of(pointer)
            if layout is None:
                folders |= {pointer} if os.path.realpath(pointer) == pointer and os.path.isdir(pointer) else set()
            elif all(self._is_inside(folder) for folder in (layout.own, layout.common)):
                folders |= {layout.own, layout.common}
            else:
                taken += programs.set_aside(pointer)
        for vault in self._vaults.values():
            folders -= _git_folders(vault.folder, vault.kept)
        for folder in sorted(folders - self.read_only):
            taken += programs.disarm(folder) if is_actions(folder) else []
        return taken

    def close(self) -> None:
        for vault in self._vaults.values():
            vault.close()

    def _find_embedded(self) -> set[str]:
        found = {pointer for layout in self._layouts for pointer in programs.embedded_repositories(layout)}
        real = {os.path.join(os.path.realpath(os.path.dirname(pointer)), ".git") for pointer in found}
        return {pointer for pointer in found & real if is_within(pointer, self._root)}

    def _is_inside(self, folder: str) -> bool:
        real = os.path.realpath(folder)
        return any(is_within(real, base) for base in (self._root, *self._vaults))

    def _vault(self, folder: str) -> Vault:
        return Vault(folder, self._place / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16])

    def _keep(self, folders: set[str]) -> None:
        earlier = self._vaults
        self._vaults = {}
        self.pinned = set()
        room = self._budget
        for folder in sorted(folders):
            if any(is_within(folder, outer) for outer in (*self._vaults, *self.too_large)):
                continue
            vault = earlier.pop(folder, None) or self._vault(folder)
            if not vault.update(room):
                vault.close()
                self.too_large.add(folder)
                continue
            room -= vault.size
            self._vaults[folder] = vault
            self.pinned |= _git_folders(folder, vault.kept)
        for vault in earlier.values():
            vault.close()
        self.read_only |= self.too_large
        for folder in self.pinned:
            self.read_only.update(programs.fixed_parts(folder))
        for vault in self._vaults.values():
            vault.update(self._budget)  # with the hooks and config that had to be made

    def _protect_configured(self, layout: GitLayout, bases: Collection[str]) -> None:
        stamps, paths = self._configured.get(layout, (None, []))
        files = [f"{layout.common}/config", f"{layout.own}/config.worktree"]
        if stamps != _stamps([*files, *paths]):
            paths = programs.configured_paths(layout)
            self._configured[layout] = (_stamps([*files, *paths]), paths)
        for path in paths:
            if any(is_within(path, base) for base in bases):
                (self.read_only if os.path.lexists(path) else self._forbidden).add(path)

    def _protect_other_checkouts(self, layout: GitLayout) -> None:
        others = {folder for folder in self.pinned if is_within(folder, layout.common)} - {layout.own, layout.common}
        self.read_only |= {folder for folder in others if not is_within(folder, layout.own)}
        self.read_only |= {f"{layout.common}/HEAD", f"{layout.common}/index"}


def _layout_of(pointer: str) -> GitLayout | None:
    with suppress(GitError, OSError, ValueError):
        layout = locate(Path(pointer).parent)
        return GitLayout(layout.top, os.path.realpath(layout.own), os.path.realpath(layout.common))
    return None


def _git_folders(folder: str, names: Collection[str], sign: str = "HEAD") -> set[str]:
    """A git folder, and those of the submodules and worktrees in it."""
    inner = [os.path.dirname(name) for name in names if name.endswith(f"/{sign}")]
    real = [name for name in inner if f"{name}/objects" in names or f"{name}/commondir" in names]
    return {folder, *(f"{folder}/{name}" for name in real if name.startswith(("modules/", "worktrees/")))}


def _stamps(paths: Collection[str]) -> dict[str, float]:
    return {path: changed_at(path) for path in paths if os.path.lexists(path)}

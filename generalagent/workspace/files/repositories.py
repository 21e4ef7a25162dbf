"""The git repositories whose branches, HEAD and index go back with the project's files."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from generalagent.workspace.files.git.watch import GitWatch
from generalagent.workspace.files.stamps import is_within

_MOST = 50


def tops_among(paths: Iterable[str], root: str) -> list[str]:
    """The repository that the project lies in, and those in it that are nearest its top."""
    inside = sorted((os.path.dirname(path) for path in paths if path.endswith("/.git")), key=lambda top: top.count("/"))
    if root in inside:
        return inside[:_MOST]
    around = next((str(folder) for folder in Path(root).parents if os.path.lexists(folder / ".git")), None)
    return [*filter(None, [around]), *inside[:_MOST]]


class Repositories:
    def __init__(self, root: str, folder: Path) -> None:
        self._root = root
        self._folder = folder
        self._watches: dict[str, GitWatch] = {}

    def follow(self, tops: Sequence[str]) -> None:
        self._watches = {top: self._watches.get(top) or self._watch(top) for top in tops}

    @property
    def tops(self) -> list[str]:
        return list(self._watches)

    def begin(self, block: str) -> None:
        for watch in self._watches.values():
            watch.begin(block)

    def collect(self, until: float | None, is_confined: bool = False) -> tuple[dict[str, Any], list[str]]:
        """By its top, each repository's change; and the tops of those whose change cannot be taken back."""
        changes = {}
        beyond_reach = []
        for top, watch in self._watches.items():
            change = watch.collect(until) if os.path.lexists(os.path.join(top, ".git")) else None
            if change and not is_confined and self._has_changed_files_elsewhere(top, change):
                beyond_reach.append(top)
            elif change:
                changes[top] = change
        return changes, beyond_reach

    def _watch(self, top: str) -> GitWatch:
        return GitWatch(Path(top), self._folder / hashlib.sha256(os.fsencode(top)).hexdigest()[:16])

    def _has_changed_files_elsewhere(self, top: str, change: dict[str, Any]) -> bool:
        """A switch of branch also changes files outside the project, and undo cannot put those back."""
        if is_within(top, self._root):
            return False
        from generalagent.workspace.files.git.moving import touched_paths

        return any(not is_within(os.path.join(top, path), self._root) for path in touched_paths(change))

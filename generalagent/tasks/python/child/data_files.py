"""`DATA_FILES`: the project's data, with any folder that the caller gave laid over it."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class DataFiles:
    """The paths of data files, by name. No name leads outside the data folders.

    As text or as a path, it is a folder that holds them all.
    """

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders
        self._view = folders[-1]
        if len(folders) > 1:
            import atexit
            import tempfile

            self._view = tempfile.mkdtemp(prefix="data-")
            _link_all(folders, self._view)
            atexit.register(self._close_view, os.getpid())

    def _close_view(self, owner: int) -> None:
        """Move the files that the task made in the joined folder to where they belong."""
        import shutil

        if os.getpid() != owner:
            return
        for parent, _, names in os.walk(self._view):
            paths = [os.path.join(parent, name) for name in names]
            for path in paths:
                if os.path.islink(path):
                    continue
                name = os.path.relpath(path, self._view)
                target = _first(name, self._folders) or os.path.join(self._folders[-1], name)
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.move(path, target)
        shutil.rmtree(self._view)

    def _find(self, name: str) -> str | None:
        return None if _leads_outside(name) else _first(name, [*self._folders, self._view])

    def __getitem__(self, name: str) -> Any:
        from pathlib import Path

        path = self._find(os.fspath(name))
        if path is None:
            raise KeyError(f"there is no data file named {name}")
        return Path(path)

    def __truediv__(self, name: str) -> Any:
        """Unlike `[]`, it can name a file that is yet to be written."""
        from pathlib import Path

        if name in self or _leads_outside(os.fspath(name)):
            return self[name]
        return Path(self._folders[-1], name)

    def __add__(self, text: str) -> str:
        return self._view + text

    def __radd__(self, text: str) -> str:
        return text + self._view

    def __getattr__(self, name: str) -> Any:
        """It has a Path's methods, such as `glob`."""
        from pathlib import Path

        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(Path(self._view), name)

    def __contains__(self, name: str) -> bool:
        return self._find(os.fspath(name)) is not None

    def __fspath__(self) -> str:
        return self._view

    __str__ = __fspath__

    def __iter__(self) -> Iterator[str]:
        found: set[str] = set()
        for folder in self._folders:
            for parent, _, names in os.walk(folder):
                found.update(os.path.relpath(os.path.join(parent, name), folder) for name in names)
        return iter(sorted(name for name in found if not _is_hidden(name)))

    def keys(self) -> list[str]:
        return list(self)

    def items(self) -> list[tuple[str, Any]]:
        return [(name, self[name]) for name in self]


def _leads_outside(name: str) -> bool:
    return os.path.isabs(name) or ".." in name.split("/")


def _first(name: str, folders: list[str]) -> str | None:
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.exists(path):
            return path
    return None


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


def _link_all(folders: list[str], view: str) -> None:
    """Fill `view` with links to what the folders hold. Of two files with one name, the earlier folder's counts."""
    names = {name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder)}
    for name in names:
        paths = [os.path.join(folder, name) for folder in folders]
        present = [path for path in paths if os.path.lexists(path)]
        if len(present) > 1 and all(map(os.path.isdir, present)):
            os.mkdir(os.path.join(view, name))
            _link_all(present, os.path.join(view, name))
        else:
            os.symlink(present[0], os.path.join(view, name))

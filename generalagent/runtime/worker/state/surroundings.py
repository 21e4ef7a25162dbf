"""Keeps what blocks did to the process around them: its environment, its `sys.path` and what it has imported."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from typing import Any, Iterator

from . import imported
from .calls import reason_of


class ProcessSurroundings:
    def __init__(self) -> None:
        self._missing: dict[str, Any] = {}  # imports that could not be done again, and where to look for each
        self.take_as_given()

    def take_as_given(self) -> None:
        self._environment = dict(os.environ)
        self._path = list(sys.path)

    def describe(self, key_ends: list[str], origins: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """This part of the manifest, and the environment variables that are left out of it for holding a key."""
        now = dict(os.environ)
        changed = sorted(name for name in {*now, *self._environment} if now.get(name) != self._environment.get(name))
        withheld = [name for name in changed if any(end in now.get(name, "") for end in key_ends)]
        entries = [str(entry) for entry in sys.path]
        middle = next((index for index, entry in enumerate(entries) if entry and entry in self._path), len(entries))
        wanted = (imported.asked_for & imported.modules.keys()) | origins.keys()
        in_order = [name for name in imported.modules if name in wanted] if len(wanted) > 1 else wanted
        description = {
            "environment": {name: now.get(name) for name in changed if name not in withheld},
            "path": entries[:middle] if entries[:middle] != [""] else [],
            "path_after": [entry for entry in entries[middle:] if entry not in self._path],
            "imports": {**self._missing, **{name: origins.get(name) for name in in_order}},
        }
        return description, withheld

    def restore(self, manifest: dict[str, Any]) -> None:
        for name, value in manifest["environment"].items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        own = [entry for entry in self._path if entry not in manifest["path"]]
        # Format 1 has `homes`, the folders that modules came from, in place of a list of imports.
        sys.path[:] = [*manifest["path"], *own, *manifest.get("path_after", ()), *manifest.get("homes", ())]
        self._missing = dict(manifest.get("imports", {}))

    def import_again(self) -> dict[str, str]:
        """An import can change other modules, so each is done again, needed or not. Gives those that fail."""
        failures = {}
        for name, origin in list(self._missing.items()):
            try:
                with _as_at(origin):
                    importlib.import_module(name)
            except (Exception, SystemExit) as error:
                failures[name] = f"{type(error).__name__}: {reason_of(error)}"
                continue
            imported.asked_for.add(name)
            del self._missing[name]
        return failures


@contextlib.contextmanager
def _as_at(origin: dict[str, str] | None) -> Iterator[None]:
    """A project's module is looked for where it was found, and runs in the folder where it ran."""
    if origin is None:
        yield
        return
    here = os.getcwd()
    with contextlib.suppress(OSError):
        os.chdir(origin["cwd"])
    home = origin["home"]
    is_added = home not in sys.path
    if is_added:
        sys.path.insert(0, home)
    try:
        yield
    finally:
        if is_added and home in sys.path:
            sys.path.remove(home)
        os.chdir(here)

"""The keeper's part in a turn: it watches one action after another, and takes up one that a crash cut short."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.workspace.files import format_1, slots
from generalagent.workspace.files.git_store import FileChange, GitStore, Record
from generalagent.workspace.files.neighbours import Neighbours
from generalagent.workspace.files.watch import UNKNOWN_CHANGES, Scope, Watch


class KeeperTurns:
    def __init__(self, scope: Scope, caches: list[Path], store: GitStore, neighbours: Neighbours) -> None:
        """The first of `caches` that can be written gets the copies."""
        self._scope = scope
        self._root = Path(scope.root)
        self._folder = Path(scope.workspace)
        self._caches = caches
        self._store = store
        self._neighbours = neighbours
        self._watch: Watch | None = None
        self._is_in_action = False
        self._has_format_1_mirror = (self._folder / format_1.FILES[0]).exists()

    def begin_turn(self) -> None:
        if self._watch and not self._is_in_action:
            try:
                self._watch.begin_turn()
            except BaseException:
                self._stop_watching()
                raise

    def begin(self, cwd: str, block: str, keys: list[str]) -> str | None:
        if self._watch and self._watch.slot.is_gone:
            self._stop_watching()
        self._is_in_action = False
        try:
            self._watch = self._watch or self._watch_in(self._free_slot())
            coverage = self._watch.begin(cwd, block, _encoded(keys))
        except BaseException:
            self._stop_watching()  # what is in memory may be ahead of what is stored
            raise
        self._is_in_action = True
        return coverage

    def protect(self, path: str, keys: list[str]) -> None:
        watch = self._watch_of_action(keys)
        if watch:
            watch.protect(path)

    def guard(self, outside: list[str], box: int, keys: list[str]) -> dict[str, Any]:
        watch = self._watch_of_action(keys)
        if watch is None:
            raise WorkspaceError("Nothing ran, since undo is not watching the project. Try again.")
        return watch.guard(outside, box)

    def settle(self, keys: list[str]) -> list[str]:
        watch = self._watch_of_action(keys)
        return watch.settle() if watch else []

    def collect(self, until: float | None, keys: list[str]) -> Record | None:
        watch = self._watch_of_action(keys)
        return watch.collect(until) if watch else UNKNOWN_CHANGES

    def release(self) -> None:
        if self._watch:
            self._watch.release()
        if self._has_format_1_mirror:
            self._has_format_1_mirror = False
            for name in format_1.FILES:
                (self._folder / name).unlink(missing_ok=True)
        self._is_in_action = False

    def cancel(self) -> None:
        """The action that was to begin will not run."""
        self._neighbours.end()
        self.release()

    def end_turn(self, processes: list[int]) -> Record | None:
        self._neighbours.tidy()
        if self._watch is None or self._is_in_action or self._watch.slot.is_gone:
            return None
        try:
            return self._watch.sweep(processes)
        except BaseException:
            self._stop_watching()
            raise

    def commit(self, rows: list[list[Any]]) -> str:
        return self._store.commit([FileChange.of(row) for row in rows])

    def close(self, cache_limit: int) -> None:
        if self._watch and self._is_in_action:  # the agent has crashed
            with suppress(OSError):
                self._watch.note_removals()
        has_grown = self._watch is not None and self._watch.mirror.has_grown
        self._stop_watching()
        self._neighbours.tidy(leaving=True)
        if has_grown:
            slots.trim(self._caches[0], cache_limit)

    def _free_slot(self) -> slots.Slot:
        for cache in self._caches[:-1]:
            with suppress(OSError):
                return slots.take_free(cache, self._root, self._scope.workspace)
        return slots.take_free(self._caches[-1], self._root, self._scope.workspace)

    def _watch_in(self, slot: slots.Slot) -> Watch:
        try:
            return Watch(self._scope, slot, self._store, self._neighbours)
        except BaseException:
            slot.close()
            raise

    def _watch_of_action(self, keys: Sequence[str]) -> Watch | None:
        """If this process did not see the action begin, take up what the one that did has left."""
        if self._is_in_action:
            return self._watch
        self._stop_watching()
        action = self._take_back() or self._take_from_format_1()
        if self._watch and action:
            self._watch.resume(action, _encoded(keys))
            self._is_in_action = True
            return self._watch
        self._stop_watching()
        return None

    def _take_back(self) -> dict[str, Any] | None:
        for cache in self._caches:
            slot = slots.take_back(cache, self._root, self._scope.workspace)
            if slot:
                self._watch = self._watch_in(slot)
                return slots.action_in(slot.folder) if self._watch.mirror.listing else None
        return None

    def _take_from_format_1(self) -> dict[str, Any] | None:
        if self._watch or not self._has_format_1_mirror:
            return None
        self._watch = self._watch_in(self._free_slot())
        return format_1.adopt(self._folder / format_1.FILES[0], self._scope.root, self._watch.mirror, self._store)

    def _stop_watching(self) -> None:
        watch = self._watch
        self._watch = None
        if watch:
            watch.close()


def _encoded(keys: Sequence[str]) -> list[bytes]:
    return [key.encode() for key in keys]

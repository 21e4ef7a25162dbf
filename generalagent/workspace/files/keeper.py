"""The process that opens the project's files for undo. It answers a line of JSON with a line of JSON.

The first line is the set-up. Each later one names a public method of `Keeper`, its arguments, and whether to answer.
"""

import json
import os
import signal
import sqlite3
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generalagent.workspace.files import format_1, slots
from generalagent.workspace.files.git_store import GitStore, Ref, Row
from generalagent.workspace.files.neighbours import Neighbours
from generalagent.workspace.files.watch import UNKNOWN_CHANGES, Record, Scope, Watch

if TYPE_CHECKING:
    from generalagent.workspace.files.planning import Plan


class RefusalError(Exception):
    """Something cannot be done. The text is for the user."""


class Keeper:
    def __init__(self, scope: dict[str, Any], caches: list[str], cache_limit: int, meeting_place: str) -> None:
        """The first of `caches` that can be written gets the copies."""
        self._scope = Scope(**scope)
        self._root = Path(self._scope.root)
        self._folder = Path(self._scope.workspace)
        self._caches = [Path(cache) for cache in caches]
        self._cache_limit = cache_limit
        self._store = GitStore(self._folder / "history.git")
        self._neighbours = Neighbours(Path(meeting_place))
        self._watch: Watch | None = None
        self._is_in_action = False
        self._has_format_1_mirror = (self._folder / format_1.FILES[0]).exists()
        self._plan: Plan | None = None

    # Watching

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

    def commit(self, rows: list[Row]) -> str:
        return self._store.commit(rows)

    def close(self) -> None:
        has_grown = self._watch is not None and self._watch.mirror.has_grown
        self._stop_watching()
        self._neighbours.tidy(leaving=True)
        if has_grown:
            slots.trim(self._caches[0], self._cache_limit)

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

    # Taking changes back

    def plan(self, edits: list[list[Any]], keep: dict[str, str], is_lossy: bool, ending: list[int]) -> dict[str, Any]:
        """Says which versions `carry_out` will take away, and which files it will remove."""
        from generalagent.workspace.files.planning import Edit, Plan

        self._plan = Plan(self._store)
        self._plan.make([Edit(*edit) for edit in edits], keep, is_lossy, ending)
        taken = self._plan.taken()
        self._store.flush(version[1] for version in taken.values() if version)
        return {"taken": taken, "removed": [path for path in taken if self._plan.wanted[path] is None]}

    def edits_to_restore(self, versions: dict[str, Ref], keys: list[str]) -> list[list[Any]]:
        """Store these files as they are now, and give the edits that would make them the given versions."""
        from generalagent.common.credentials import is_in_credential_store
        from generalagent.workspace.files import databases
        from generalagent.workspace.files.copying import take_copy
        from generalagent.workspace.files.git_store import NO_CONTENT
        from generalagent.workspace.files.stamps import ABSENT, Disk

        mains = filter(databases.is_database, versions)
        targets = {side: None for main in mains for side in databases.sides_of(main)} | versions
        edits = []
        for path, target in targets.items():
            stamp = Disk().stamp(path)
            present: Ref = [stamp.mode, NO_CONTENT] if stamp.is_folder else None
            if stamp != ABSENT and not stamp.is_folder:
                with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                    may_copy = stamp.has_content and not is_in_credential_store(path)
                    copy = take_copy(path, stamp, _encoded(keys), Path(scratch)) if may_copy else None
                    if copy is None:
                        raise RefusalError(f"No copy can be kept of {path} as it is now. Move it away first.")
                    self._store.add(copy)
                present = [stamp.mode, copy.id]
            edits.append([path, present, target])
        return edits

    def carry_out(self, in_place: list[str], links: dict[str, str], rescue: dict[str, str]) -> dict[str, Any]:
        """`rescue` says where files are copied to before they are removed."""
        from generalagent.workspace.files.reverting import Reversal, WriteError

        plan = self._plan
        self._plan = None
        if plan is None:
            raise RefusalError("Undo's helper process was stopped. Nothing is lost; try again.")
        reversal = Reversal(plan, self._store, in_place, links)
        reversal.rescue({path: Path(target) for path, target in rescue.items()})
        self._neighbours.begin(self._scope.root, "")
        try:
            done = reversal.carry_out()
        except WriteError as error:
            raise RefusalError(f"{error} Nothing is lost. Try again once the cause is gone.") from error
        finally:
            self._neighbours.end(plan.todo, plan.todo)
        return {"done": done, "removed": [path for path in done if plan.wanted[path] is None], "kept": reversal.kept}

    def move_git(self, top: str, changes: list[dict[str, Any]], backwards: bool) -> dict[str, list[str]]:
        from generalagent.workspace.files.git.moving import move

        self._neighbours.begin(self._scope.root, "")
        try:
            moved = move(Path(top), changes, backwards, self._folder / "git")
        finally:
            self._neighbours.end([os.path.join(top, ".git")], [os.path.join(top, ".git")])
        return {"done": moved.done, "kept": moved.kept}


def _encoded(keys: Sequence[str]) -> list[bytes]:
    return [key.encode() for key in keys]


def _answer(keeper: Keeper, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(keeper, method)(**arguments)}
    except RefusalError as error:
        return {"refusal": str(error)}
    except OSError as error:
        return {"os_error": [error.errno, error.strerror or str(error)]}
    except sqlite3.Error as error:
        return {"os_error": [None, str(error)]}
    except ValueError as error:
        return {"damage": str(error)}
    except Exception:
        return {"refusal": f"Undo's helper process failed.\n{traceback.format_exc()}"}


def _exit_if_orphaned(parent: int) -> None:
    if os.getppid() != parent:
        os._exit(0)


def main() -> None:
    """It ends when the agent does, as its input ends then."""
    setup = sys.stdin.buffer.readline()
    if not setup.endswith(b"\n"):
        return
    keeper = Keeper(**json.loads(setup))
    parent = os.getppid()
    signal.signal(signal.SIGALRM, lambda *_: _exit_if_orphaned(parent))
    with suppress(ConnectionError):
        for line in sys.stdin.buffer:
            if not line.endswith(b"\n"):
                break
            method, arguments, is_awaited = json.loads(line)
            period = 0.2 if method == "begin" else 0  # a first copy can take long, and is safe to cut short
            signal.setitimer(signal.ITIMER_REAL, period, period)
            answer = json.dumps(_answer(keeper, method, arguments)).encode() + b"\n"
            signal.setitimer(signal.ITIMER_REAL, 0)
            while is_awaited and answer:
                answer = answer[os.write(0, answer) :]  # its input is a socket
    keeper.close()
    os._exit(0)  # freeing a large listing object by object would only keep the agent waiting

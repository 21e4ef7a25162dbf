"""Finds what an action did to the project, by comparing it before and after.

The mirror is brought up to date just before each action. That keeps the user's own edits out of a turn's changes.
"""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from generalagent.common import credentials
from generalagent.workspace.files import slots
from generalagent.workspace.files.comparison import Comparison, name_of
from generalagent.workspace.files.copying import take_copy
from generalagent.workspace.files.git_store import GitStore, Record, Ref, StoredVersion, is_folder, ref_from
from generalagent.workspace.files.inotify import Inotify
from generalagent.workspace.files.lookout import Lookout
from generalagent.workspace.files.mirror import Mirror
from generalagent.workspace.files.neighbours import Neighbours
from generalagent.workspace.files.repositories import Repositories, tops_among
from generalagent.workspace.files.stamps import ABSENT, Disk, Listing, is_within
from generalagent.workspace.files.survey import Survey

if TYPE_CHECKING:
    from generalagent.workspace.files.guard.guard import Guard

UNKNOWN_CHANGES: Record = {"files": [], "outside": ["./"], "lost": []}
_VAULTS = "vaults"
_BUDGET_AT_HOME = 50_000_000
_SLOW_ACTION = 3.0  # seconds, in which the user could have saved a file in an editor
_SLOW_UPDATE = 0.25  # seconds, after which the user may have saved a file meanwhile
_CLOCK_SLACK = 0.02  # seconds by which a file's time may lag


class Scope(NamedTuple):
    """What is watched, and for whom."""

    root: str
    workspace: str
    ours: Sequence[str]  # the agent's own folders
    budget: int  # bytes
    most_entries: int


class Watch:
    def __init__(self, scope: Scope, slot: slots.Slot, store: GitStore, neighbours: Neighbours) -> None:
        self.slot = slot
        self._root = scope.root
        self._scope = scope
        self._store = store
        self._neighbours = neighbours
        self._survey = Survey(scope.root, scope.ours, scope.most_entries)
        budget = min(scope.budget, _BUDGET_AT_HOME) if self._survey.is_home else scope.budget
        self.mirror = Mirror(slot.folder, budget, largest=min(scope.budget // 10, budget))
        self._lookout = Lookout(self._survey, self.mirror.listing, Inotify.start(scope.root))
        self._repositories = Repositories(scope.root, slot.folder / "git")
        self._root_handle: int | None = None
        self._cwd = scope.root
        self._began = 0.0
        self._protected: dict[str, Ref] = {}
        self._declared: set[str] = set()  # what the action said that it would change
        self._removed: set[str] | None = None  # by the action, once it has ended
        self._actions: list[tuple[float, float]] = []  # when each of this turn's began and ended
        self._guard: Guard | None = None
        self._is_guarded = False  # the action runs in the sandbox
        self._is_settled = False
        if (slot.folder / _VAULTS).exists():  # an earlier agent's action may have left a mark in a covered folder
            self._survey.covered = self.mirror.listing

    def begin_turn(self) -> None:
        """Scan, while the model thinks, for the changes that inotify does not report."""
        self._actions = []
        if self._guard:
            self._guard.begin_turn()
        if self._lookout.is_fast:
            self._lookout.must_scan = True
            self._update_mirror()

    def begin(self, cwd: str, block: str, keys: Sequence[bytes]) -> str | None:
        """Note how the files are, before an action. If only a part of them is covered, says which."""
        self._cwd = cwd
        self.mirror.check_against(keys)
        if not self.mirror.listing:
            self._lookout.must_scan = True
        for _ in range(3):
            started = time.monotonic()
            was_copying = self._update_mirror()
            if not was_copying or time.monotonic() - started < _SLOW_UPDATE:
                break
        self._repositories.begin(block)
        self._began = time.time()
        self._protected = {}
        self._declared = set()
        self._removed = None
        self._is_guarded = False
        self._note_action()
        self._neighbours.begin(self._root, block)
        return self._coverage()

    def guard(self, outside: list[str], box: int) -> dict[str, Any]:
        """The action that has begun will run in the sandbox. Says what has to be covered there."""
        guard = self._the_guard()
        covers = guard.covers(self._repositories.tops, outside, box)
        self._is_guarded = True
        self._is_settled = False
        self._note_action()
        return {"covers": covers, "news": guard.take_news()}

    def settle(self) -> list[str]:
        """The action in the sandbox has ended. Says what had to be done about it."""
        self._settle(until=None)
        return self._the_guard().take_news()

    def resume(self, action: dict[str, Any], keys: Sequence[bytes]) -> None:
        """Go on with the action that an earlier process was watching."""
        self.mirror.keys = list(keys)
        self._cwd = action["cwd"]
        self._began = action["began"]
        self._protected = {path: ref_from(version) for path, version in action["protected"].items()}
        self._removed = set(action.get("removed", ()))
        self._repositories.follow(action["repositories"])
        if action.get("guard"):
            self._the_guard().repositories.resume(action["guard"])
            self._is_guarded = True

    def note_removals(self) -> None:
        """The action has been cut short. By the time it is resumed, nothing else could tell who removed a file."""
        self._look()
        self._note_action()
        self._settle(until=None)

    def protect(self, path: str) -> None:
        """Cover one more file during this action, wherever it is."""
        disk = Disk()
        path = disk.as_spelled(path)
        self._declared.add(path)
        if self.mirror.has_copy(path) or path in self._protected or self._is_private(path):
            return
        try:
            stamp = disk.stamp(path)
        except OSError:
            return
        version: Ref = None
        if stamp != ABSENT:
            fits = stamp.has_content and stamp.size <= self._scope.budget // 10
            copy = take_copy(path, stamp, self.mirror.keys, self.mirror.large_copies) if fits else None
            if copy is None:
                return
            self._store.add(copy)
            version = StoredVersion(stamp.mode, copy.id)
        self._protected[path] = version
        self._note_action()

    def collect(self, until: float | None) -> Record | None:
        """Store the versions of what has changed since `begin`. It can be repeated until `release`."""
        ended = until or time.time()
        self._actions.append((self._began - _CLOCK_SLACK, ended))
        if self._has_root_moved():
            self._neighbours.end()
            return UNKNOWN_CHANGES
        self._settle(until)
        comparison = Comparison(self.mirror, self._store, self._protected, self._began)
        differences = self._look()
        comparison.compare(differences, until, self._removed or ())
        if self._guard:
            comparison.lost -= self._guard.repositories.made
        git, git_beyond_reach = self._collect_git(until)
        comparison.outside.update(os.path.join(top, ".git") for top in git_beyond_reach)
        comparison.outside.update(self._declared.difference(self._protected, self.mirror.listing))

        changes = comparison.versions.values()
        files = [change.name for change in changes if not (is_folder(change.before) or is_folder(change.after))]
        changed = [*files, *(os.path.join(top, ".git") for top in git)]
        shared = self._neighbours.shared([path for path in changed if path not in self._declared])
        # Undo will not put back these, though this action may be the one that removed them.
        comparison.lost.update(path for path in files if path in shared.unclear and not comparison.versions[path].after)
        self._neighbours.end(changed, self._declared)
        record = comparison.as_record(self._root)
        record["git"] = {os.path.relpath(top, self._root): change for top, change in git.items()}
        record["shared"] = [self._shared_name(path) for path in sorted(shared.theirs | shared.unclear)]
        record["slow"] = bool(files) and ended - self._began > _SLOW_ACTION
        return _without_empty_parts(record)

    def release(self) -> None:
        """What was collected is in the workspace, so the mirror's copies are no longer the only ones."""
        self.slot.note_action(None)

    def sweep(self, processes: Collection[int]) -> Record | None:
        """At the end of a turn: what its actions changed with no report. `processes` may have files mapped."""
        actions = self._actions
        self._actions = []
        if not actions:
            return None
        self._update_mirror()
        unreported = self._lookout.sweep() if self._lookout.is_fast else {}
        ours = {
            path: stamp
            for path, stamp in unreported.items()
            if any(began <= stamp.changed / 1e9 <= ended for began, ended in actions)
        }
        mapped = set(filter(self.mirror.has_copy, _mapped_for_writing(processes)))
        if not (ours or mapped):
            return None
        recent = self.mirror.recent
        self.mirror.recent = mapped  # a second write to a page of a map does not even change the file's times
        comparison = Comparison(self.mirror, self._store, {}, min(began for began, _ in actions))
        try:
            comparison.compare(ours)
        finally:
            self.mirror.recent |= recent
        return _without_empty_parts(comparison.as_record(self._root))

    def close(self) -> None:
        if self._guard:
            self._guard.repositories.close()
        self._lookout.close()
        self.mirror.close()
        self.slot.close()
        self._hold_root(None)

    def _the_guard(self) -> "Guard":
        if self._guard is None:
            from generalagent.workspace.files.guard.guard import Guard

            (self.slot.folder / _VAULTS).mkdir(exist_ok=True)
            self._survey.covered = self.mirror.listing
            ours = [self._scope.workspace, *self._scope.ours]
            self._guard = Guard(self._survey, self.mirror, self.slot.folder / _VAULTS, ours)
        return self._guard

    def _settle(self, until: float | None) -> None:
        if self._is_guarded and not self._is_settled:
            self._the_guard().settle(self._look, until)
            self._is_settled = True

    def _collect_git(self, until: float | None) -> tuple[dict[str, Any], list[str]]:
        """A repository that an action in the sandbox has made unreadable is put back whole."""
        changes, beyond_reach = self._repositories.collect(until, self._is_guarded)
        broken = [top for top, change in changes.items() if "problem" in change]
        if not (broken and self._is_guarded and until is None):
            return changes, beyond_reach
        for top in broken:
            self._the_guard().repositories.restore(top)
        return self._repositories.collect(until, self._is_guarded)

    def _look(self) -> Listing:
        """The differences since the action began. The first look is the one at its end."""
        differences = self._lookout.differences(self._cwd)
        if self._removed is None:
            self._removed = {path for path, stamp in differences.items() if stamp == ABSENT}
        return differences

    def _update_mirror(self) -> bool:
        """Says whether anything had changed."""
        differences = self._lookout.differences(self._cwd)
        has_scanned = self._lookout.must_scan
        self.mirror.update(differences, self._survey.is_ignored, plan_anew=has_scanned)
        self._lookout.accepted(differences)
        if has_scanned or any(path.endswith("/.git") for path in differences):
            self._repositories.follow(tops_among(self.mirror.listing, self._root))
        if has_scanned:
            with suppress(OSError):
                self._hold_root(os.open(self._root, os.O_RDONLY | os.O_DIRECTORY))
        return bool(differences)

    def _is_private(self, path: str) -> bool:
        is_ours = any(is_within(path, folder) and not is_within(self._root, folder) for folder in self._scope.ours)
        return is_ours or credentials.is_in_credential_store(path)

    def _hold_root(self, handle: int | None) -> None:
        if self._root_handle is not None:
            os.close(self._root_handle)
        self._root_handle = handle

    def _has_root_moved(self) -> bool:
        """A project that was renamed has not been deleted, and undo must not make the old folder again."""
        if self._root_handle is None or os.path.lexists(self._root):
            return False
        return os.fstat(self._root_handle).st_nlink > 0

    def _shared_name(self, path: str) -> str:
        if path.endswith("/.git"):
            return os.path.join(os.path.relpath(os.path.dirname(path), self._root), ".git")
        return name_of(path, self._root)

    def _note_action(self) -> None:
        self.slot.note_action(
            {
                "workspace": self._scope.workspace,
                "began": self._began,
                "cwd": self._cwd,
                "protected": self._protected,
                "removed": list(self._removed or ()),
                "repositories": self._repositories.tops,
                "guard": self._the_guard().as_note() if self._is_guarded else None,
            }
        )

    def _coverage(self) -> str | None:
        if self._survey.is_home or not self._survey.is_complete:
            return (
                f"{self._root} is a large folder, so undo covers only what file blocks change and up to "
                f"{self._survey.most:,} other files: those in the working directory, then those nearest the top."
            )
        if not self.mirror.is_complete:
            return (
                f"The files in {self._root} do not all fit in undo's {self.mirror.budget // 10**6:,} MB "
                "(GENERALAGENT_UNDO_MB) or on the disk, so the largest are not covered."
            )
        return None


def _without_empty_parts(record: Record) -> Record | None:
    filled = {key: value for key, value in record.items() if value}
    return {"files": [], "outside": [], "lost": []} | filled if filled else None


def _mapped_for_writing(processes: Collection[int]) -> set[str]:
    paths = set()
    for pid in processes:
        with suppress(OSError):  # only Linux tells
            for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
                fields = line.split(maxsplit=5)
                if len(fields) == 6 and fields[1] == b"rw-s":
                    paths.add(os.fsdecode(fields[5]))
    return paths

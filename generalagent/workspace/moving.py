"""Undo, redo and rewind: each moves the head to another entry, and takes the files and git along."""

import os
import tempfile
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.settings import data_folder
from generalagent.workspace import home, made_repositories
from generalagent.workspace.files.changes import outside_reach
from generalagent.workspace.files.git_store import Edit, Record, is_folder
from generalagent.workspace.files.reasons import CHOSEN, SHARED
from generalagent.workspace.log import Entry, Note
from generalagent.workspace.made_repositories import MadeRepository, name_as_one
from generalagent.workspace.moving_git import move_git
from generalagent.workspace.workspace import Workspace

_CUT_SHORT = Note(
    "An undo, a redo or a rewind was cut short, so some files may have moved while the conversation did not. "
    "Running it again finishes it.",
    warning=True,
)


@dataclass(frozen=True)
class Moved:
    """What an undo, a redo or a rewind did."""

    text: str  # the user's message that began the turn
    files: list[str]  # changed back
    removed: list[str]  # those of them that no longer exist
    kept: list[str]  # left alone
    outside: list[str]  # changed by the turn, beyond undo's reach
    acted: bool  # the turn ran something
    reasons: dict[str, str] = field(default_factory=dict)  # why each of `kept` was
    git: list[str] = field(default_factory=list)  # what went back in repositories
    git_kept: list[str] = field(default_factory=list)
    gone_repositories: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # commands run since the undo, which a redo has left behind
    earlier: list[str] = field(default_factory=list)  # not undone, but their versions from before are stored
    has_gaps: bool = False  # some turns that a rewind left have lost their file history, so their changes stay
    rescued: str | None = None  # for a temporary workspace: the folder that has the removed files


@dataclass(frozen=True)
class Route:
    """A way through the tree of entries. Both lists have their oldest entry first."""

    target: Entry | None
    back: list[Entry]
    forth: list[Entry]
    redo: list[int]  # the stack afterwards


@dataclass(frozen=True)
class Applied:
    done: list[str]
    removed: list[str]
    kept: dict[str, str]
    rescued: str | None = None
    repositories: list[MadeRepository] = field(default_factory=list)  # that went or came back whole


class Mover:
    def __init__(self, workspace: Workspace, ending: Collection[int] = ()) -> None:
        """`ending` are the agent's own processes, which start afresh after a move."""
        self._workspace = workspace
        self._log = workspace.log
        self._changes = workspace.changes
        self._ending = list(ending)

    def undo(self, keep: Collection[str] = ()) -> Moved | None:
        head = self._log.head
        if head is None:
            return None
        turn = self._log.turn_of(head)
        redo = [*self._workspace.database.get("redo"), head.id]
        return self._move(Route(self._log.entry(turn[0].parent), turn, [], redo), turn[0], keep)

    def redo(self) -> Moved | None:
        """Commands that the user has run since the undo are left behind, and what they did to files stays."""
        *stack, last = self._workspace.database.get("redo") or [None]
        target = self._log.entry(last)
        if target is None:
            return None
        left, entered = self._log.between(self._log.head, target)
        dropped = [entry.message.content for entry in left if entry.id == entry.turn]
        return self._move(Route(target, [], entered, stack), self._log.turn_of(target)[0], dropped=dropped)

    def return_to(self, turn: int) -> Moved:
        """Go to the end of a turn that was undone."""
        target = next((each[-1] for each in self._log.abandoned_turns() if each[0].id == turn), None)
        if target is None:
            raise WorkspaceError(f"There is no undone turn {turn}.")
        left, entered = self._log.between(self._log.head, target)
        # The limit on snapshots may have taken some of the way back, which must not bar the way to an undone turn.
        back = [entry for entry in left if entry.changes is None or self._workspace.records.exists(entry.changes)]
        moved = self._move(Route(target, back, entered, []), self._log.turn_of(target)[0])
        return replace(moved, has_gaps=len(back) < len(left))

    def _move(self, route: Route, start: Entry, keep: Collection[str] = (), dropped: Sequence[str] = ()) -> Moved:
        back = self._records_of(route.back)
        forth = self._records_of(route.forth)
        if route.target and route.target.state and not self._workspace.records.exists(route.target.state):
            raise _no_longer_kept()
        edits = self._edits(back, forth)
        self._check_project(edits, [*back, *forth])
        with self._workspace.database.reading():
            repositories = self._repositories_on(route, back)
            applied = self._move_files(edits, repositories, back, forth, start, keep)
            if applied.repositories:
                back = made_repositories.records_without(self._workspace, route.back, applied.repositories)
                forth = made_repositories.records_without(self._workspace, route.forth, applied.repositories)
            if any(record.get("git") for record in [*back, *forth]):
                self._log.add_note(_CUT_SHORT, loose=True)
            git = move_git(self._workspace, back, forth)
        self._workspace.set_head(route.target, route.redo)
        self._log.remove_loose_note(_CUT_SHORT)

        name = self._name
        reasons = {name(path): why for path, why in sorted(applied.kept.items())}
        lost = [path for record in back for path in self._lost_in(record)]
        entries = [*route.back, *route.forth]
        return Moved(
            text=start.message.content,
            files=self._names(applied.done),
            removed=self._names(applied.removed),
            kept=list(reasons),
            outside=outside_reach([*back, *forth]),
            acted=any(entry.message.status not in (None, "declined", "skipped") for entry in entries),
            reasons=reasons,
            git=git.done,
            git_kept=git.kept,
            gone_repositories=[os.path.dirname(path[:-1]) or "." for path in lost if f"/{path}".endswith("/.git/")],
            dropped=list(dropped),
            earlier=sorted({self._changes.name(each.path) for each in self._changes.each_in(back, "earlier")}),
            rescued=applied.rescued,
        )

    def _name(self, path: str) -> str:
        return self._changes.name(Path(path))

    def _names(self, paths: list[str]) -> list[str]:
        return list(dict.fromkeys(name_as_one(self._name(path)) for path in paths))

    def _repositories_on(self, route: Route, back: list[Record]) -> list[MadeRepository]:
        is_lossy = any(map(self._lost_in, back))
        going = [] if is_lossy else made_repositories.to_take_away(self._workspace, route.back)
        return [*going, *made_repositories.to_bring_back(self._workspace, route.forth)]

    def _records_of(self, entries: list[Entry]) -> list[Record]:
        numbers = [entry.changes for entry in entries if entry.changes]
        if not all(map(self._workspace.records.exists, numbers)):
            raise _no_longer_kept()
        records = self._workspace.changes_in(entries)
        if len(records) < len(numbers):
            raise WorkspaceError("That turn's file history is someone else's, so nothing was changed. Use --trust.")
        return records

    def _edits(self, back: list[Record], forth: list[Record]) -> list[Edit]:
        undone = [Edit(str(each.path), each.after, each.before) for each in self._changes.each_in(back)]
        redone = [Edit(str(each.path), each.before, each.after) for each in self._changes.each_in(forth)]
        return [*reversed(undone), *redone]

    def _check_project(self, edits: list[Edit], records: list[Record]) -> None:
        """A project's folder is made again only if the turn itself removed it."""
        remade = {edit.path for edit in edits if is_folder(edit.target)}
        for record in records:
            base = self._changes.base_of(record)
            acts_inside = record.get("git") or any(not os.path.isabs(name) for name, _, _ in record["files"])
            if acts_inside and not base.is_dir() and str(base) not in remade:
                raise WorkspaceError(home.GONE.format(folder=base))

    def _move_files(
        self,
        edits: list[Edit],
        repositories: list[MadeRepository],
        back: list[Record],
        forth: list[Record],
        start: Entry,
        keep: Collection[str],
    ) -> Applied:
        records = [*back, *forth]
        kept = dict.fromkeys(map(str, self._changes.paths_under("shared", records)), SHARED)
        kept |= dict.fromkeys(self._chosen(keep, edits), CHOSEN)
        if not (edits or repositories):
            return Applied([], [], {})
        keeper = self._changes.keeper
        plan, repositories = self._plan(edits, repositories, kept, is_lossy=any(map(self._lost_in, back)))
        rescue = None
        if back:
            going = {path: ref for each in repositories if not each.comes_back for path, ref in each.versions.items()}
            self._workspace.store_taken(plan["taken"] | going, by="undo", text=start.message.content)
            if self._workspace.directory is None and plan["removed"]:
                rescue = _new_rescue_folder()
        links = {
            str(self._changes.base_of(record) / name): str(self._changes.base_of(record) / other)
            for record in records
            for name, other in record.get("links", {}).items()
        }
        self._log.add_note(_CUT_SHORT, loose=True)
        outcome = keeper.ask(
            "carry_out",
            in_place=[str(path) for path in self._changes.paths_under("in_place", records)],
            links=links,
            rescue={path: os.path.join(rescue, self._name(path).lstrip("/")) for path in plan["removed"] if rescue},
        )
        return Applied(**outcome, rescued=rescue, repositories=repositories)

    def _plan(
        self, edits: list[Edit], repositories: list[MadeRepository], kept: dict[str, str], is_lossy: bool
    ) -> tuple[dict[str, Any], list[MadeRepository]]:
        """The keeper's plan, and those of the repositories that it moves whole."""
        while True:
            whole = [*edits, *(edit for repository in repositories for edit in repository.edits)]
            plan = self._changes.keeper.ask("plan", edits=whole, keep=kept, is_lossy=is_lossy, ending=self._ending)
            free = [each for each in repositories if not any(map(each.is_barred_by, plan["kept"]))]
            if len(free) == len(repositories):
                return plan, repositories
            repositories = free

    def _lost_in(self, record: Record) -> list[str]:
        """What an action removed, of which there is no copy. Format 1 did not tell that from other changes."""
        if "lost" in record:
            return list(record["lost"])
        return [name for name in record["outside"] if not os.path.lexists(self._changes.base_of(record) / name)]

    def _chosen(self, names: Collection[str], edits: list[Edit]) -> list[str]:
        """The edited paths that the user's names stand for. A folder stands for all that is in it."""
        edited = {edit.path for edit in edits}
        chosen = []
        for name in names:
            wanted = os.path.normpath(self._workspace.root / name)
            is_file = wanted in edited and not os.path.isdir(wanted)
            found = [wanted] if is_file else [path for path in edited if Path(path).is_relative_to(wanted)]
            if not found:
                raise WorkspaceError(f"The last turn did not change {name}, so nothing was undone.")
            chosen += found
        return chosen


def _no_longer_kept() -> WorkspaceError:
    return WorkspaceError(
        "That turn's snapshot is no longer kept, so nothing was changed. "
        "GENERALAGENT_SNAPSHOT_MB sets how much disk old snapshots get."
    )


def _new_rescue_folder() -> str:
    """A private folder that outlives a temporary workspace."""
    prefix = time.strftime("%Y%m%d-%H%M%S-")
    try:
        (data_folder() / "undone").mkdir(parents=True, exist_ok=True)
        return tempfile.mkdtemp(prefix=prefix, dir=data_folder() / "undone")
    except OSError:
        return tempfile.mkdtemp(prefix=f"generalagent-undone-{prefix}")

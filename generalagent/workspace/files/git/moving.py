"""Undoes or redoes what a turn changed in a repository."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from generalagent.workspace.files.git import index, locks
from generalagent.workspace.files.git.net_change import NetChange, join
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.phrases import printable
from generalagent.workspace.files.git.planning import GitPlan
from generalagent.workspace.files.git.program import opened
from generalagent.workspace.files.git.snapshot import GitError, locate, take
from generalagent.workspace.files.git.state import decode
from generalagent.workspace.files.git.unreachable import recover, save_abandoned
from generalagent.workspace.files.git.writing import GitWriter


class GitMoved(NamedTuple):
    """Short phrases for the user."""

    done: list[str]
    kept: list[str]


def move(top: Path, changes: Sequence[dict[str, Any]], backwards: bool, store: Path) -> GitMoved:
    """Undo a turn's changes, given in the order in which they were made, or redo them.

    Objects that this makes unreachable are kept in `store`. Repeating a call does no harm, and finishes a move that was
    cut short. What cannot be done is named in the result and not raised.
    """
    done: list[str] = []
    kept = [f"everything ({change['problem']})" for change in changes if "problem" in change]
    if backwards:
        kept += [phrase for change in changes for phrase in change.get("uncovered", [])]
    net = join(changes, backwards)
    if net:
        reason = "generalagent: undo" if backwards else "generalagent: redo"
        try:
            _plan_and_write(top, net, reason, store, done, kept)
        except locks.LockedError as error:
            again = "redo and undo again" if backwards else "undo and redo again"
            kept.append(f"everything ({error}; once that file is gone, {again})")
        except (GitError, OSError) as error:
            what = "the rest" if done else "everything"
            kept.append(f"{what} ({error})")
    return GitMoved([printable(phrase) for phrase in done], [printable(phrase) for phrase in dict.fromkeys(kept)])


def touched_paths(change: dict[str, Any]) -> list[str]:
    """The working files that git itself rewrote, as in a switch, a merge or a stash, relative to the top."""
    return list(change.get("rewritten", []))


def _plan_and_write(top: Path, net: NetChange, reason: str, store: Path, done: list[str], kept: list[str]) -> None:
    """Adds to `done` and `kept` on the way, so that they are true even if it raises."""
    layout = locate(top)
    index_file = Path(layout.own, "index")
    with locks.holding(index_file), _draft_of(index_file) as draft:
        snapshot = take(layout)
        with opened(layout, snapshot) as repository:
            repository.disable_configured_hooks()
            objects = Objects(repository)
            now = decode(repository, snapshot)
            entries = index.entries_in(repository, snapshot)
            plan = GitPlan(repository, objects, net, now, entries, recover(objects, net, now, store))
            kept += plan.kept
            if plan.goal == now and not plan.index:
                return
            writer = GitWriter(repository, now, plan.goal, reason, done)
            writer.check()
            save_abandoned(objects, now, plan, entries, store)
            if plan.index:
                draft.write_bytes(index.edited(repository, snapshot, plan.index))
            writer.write_refs()
            if plan.index:
                _install(draft, index_file)
                done.append("the index is back")
            writer.write_operation()
            writer.write_stash()
            writer.write_settings()


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    """A path for the next version of a file that is locked."""
    draft = Path(f"{file}.generalagent")
    try:
        draft.unlink(missing_ok=True)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _install(draft: Path, index_file: Path) -> None:
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    if index_file.exists():
        # Git rereads files that are no older than the index. A later time would hide an edit made in that same tick.
        shutil.copystat(index_file, draft)
    os.replace(draft, index_file)

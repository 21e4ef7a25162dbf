"""Makes a journey: locks the index, plans, saves what would become unreachable, and then writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from generalagent.workspace.files.git import index
from generalagent.workspace.files.git.journey import Journey
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.planning import Plan, needed_by
from generalagent.workspace.files.git.program import opened
from generalagent.workspace.files.git.snapshot import locate, take
from generalagent.workspace.files.git.state import OBJECT_ID, State, decode, ids_among
from generalagent.workspace.files.git.writing import Writer, locked


def travel(top: Path, journey: Journey, reason: str, store: Path, done: list[str], kept: list[str]) -> None:
    """Adds to `done` and `kept` on the way, so that they are true even if it raises."""
    layout = locate(top)
    index_file = Path(layout.own, "index")
    with _holding(index_file) as draft:
        snapshot = take(layout)
        with opened(layout, snapshot) as repository:
            repository.disable_configured_hooks()
            objects = Objects(repository)
            now = decode(repository, snapshot)
            entries = index.entries_in(repository, snapshot)
            plan = Plan(repository, objects, journey, now, entries, _recover(objects, journey, now, store))
            kept += plan.kept
            if plan.goal == now and not plan.index:
                return
            writer = Writer(repository, now, plan.goal, reason, done)
            writer.check()
            _save_abandoned(objects, now, plan, entries, store)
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
def _holding(file: Path) -> Iterator[Path]:
    """Take git's lock on a file, and give a path for its next version."""
    lock = Path(f"{file}.lock")
    draft = Path(f"{file}.generalagent")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise locked(str(lock)) from None
    try:
        draft.unlink(missing_ok=True)
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def _install(draft: Path, index_file: Path) -> None:
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    if index_file.exists():
        # Git rereads files that are no older than the index. A later time would hide an edit made in that same tick.
        shutil.copystat(index_file, draft)
    os.replace(draft, index_file)


def _recover(objects: Objects, journey: Journey, now: State, store: Path) -> set[str]:
    """Bring back what the journey needs and `git gc` has removed. Gives what cannot be had."""
    needed = ids_among([journey.target_head.commit, *(step.target for step in journey.refs.values())])
    needed |= {entry.commit for step in journey.stash for entry in step.target}
    needed |= needed_by(journey.operation.target)
    blobs = {blob for step in journey.entries.values() for blob in index.blobs_in(step.target)}
    whole = now.tips() | objects.remote_tips()

    def absent_blobs() -> set[str]:
        absent = blobs - objects.present(blobs)
        # A partial clone need not have the files of its commits.
        return absent and absent - _blobs_of(objects.tree(journey.target_head.commit))

    lost = objects.damaged(needed | _mentioned_in(journey.operation.target), whole) | absent_blobs()
    if not lost:
        return lost
    objects.bring_back(lost, whole, store)
    return objects.damaged(needed, whole) | absent_blobs()


def _save_abandoned(objects: Objects, now: State, plan: Plan, entries: index.Entries, store: Path) -> None:
    goal = plan.goal
    abandoned = now.tips() | {entry.commit for entry in now.stash if entry not in goal.stash}
    if now.operation != goal.operation:
        abandoned |= _mentioned_in(now.operation)
    staged = _blobs_of({path: entries.get(path, []) for path in plan.index})
    if staged:
        abandoned |= staged - _blobs_of(objects.tree(now.head.commit))
    objects.keep(abandoned, goal.tips() | objects.remote_tips(), store)


def _mentioned_in(operation: dict[str, str]) -> set[str]:
    return {each for text in operation.values() for each in OBJECT_ID.findall(text)}


def _blobs_of(entries: index.Entries) -> set[str]:
    return {blob for entry in entries.values() for blob in index.blobs_in(entry)}

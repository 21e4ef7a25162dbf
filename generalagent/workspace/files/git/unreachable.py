"""Saves the objects that a move leaves to `git gc`, and brings them back for the opposite move."""

from pathlib import Path

from generalagent.workspace.files.git import index
from generalagent.workspace.files.git.net_change import NetChange
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.planning import GitPlan, needed_by
from generalagent.workspace.files.git.state import OBJECT_ID, GitState, ids_among


def recover(objects: Objects, net: NetChange, now: GitState, store: Path) -> set[str]:
    """Bring back what the move needs and `git gc` has removed. Gives what cannot be had."""
    needed = ids_among([net.target_head.commit, *(step.target for step in net.refs.values())])
    needed |= {entry.commit for step in net.stash for entry in step.target}
    needed |= needed_by(net.operation.target)
    blobs = {blob for step in net.entries.values() for blob in index.blobs_in(step.target)}
    whole = now.tips() | objects.remote_tips()

    def absent_blobs() -> set[str]:
        absent = blobs - objects.present(blobs)
        # A partial clone need not have the files of its commits.
        return absent and absent - _blobs_of(objects.tree(net.target_head.commit))

    lost = objects.damaged(needed | _mentioned_in(net.operation.target), whole) | absent_blobs()
    if not lost:
        return lost
    objects.bring_back(lost, whole, store)
    return objects.damaged(needed, whole) | absent_blobs()


def save_abandoned(objects: Objects, now: GitState, plan: GitPlan, entries: index.Entries, store: Path) -> None:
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

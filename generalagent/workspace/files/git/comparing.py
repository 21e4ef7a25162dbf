"""Turns two snapshots into the record of an action's changes."""

from collections.abc import Mapping
from typing import Any

from generalagent.workspace.files.git import index
from generalagent.workspace.files.git.after_crash import index_as_of, state_as_of
from generalagent.workspace.files.git.authorship import made_commits, rewritten_paths
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.program import hash_name_in, opened
from generalagent.workspace.files.git.snapshot import GitError, GitLayout, Snapshot
from generalagent.workspace.files.git.state import decode
from generalagent.workspace.files.git.uncovered import uncovered_changes


def compare(
    layout: GitLayout, old: Snapshot, new: Snapshot, began: float, until: float | None
) -> dict[str, Any] | None:
    """The record, or None if the snapshots differ only in how git stores things. Its pairs are [before, after]."""
    if hash_name_in(old) != hash_name_in(new):
        raise GitError("the repository was replaced")
    with opened(layout, new) as repository:
        objects = Objects(repository)
        before = decode(repository, old)
        after = decode(repository, new)
        entries = index.differences(repository, old, new)
        if until is not None:
            after = state_as_of(repository, before, after, until)
            entries = index_as_of(repository, objects, before, after, entries, until)
        uncovered = uncovered_changes(repository, old, new)
        if before == after and not entries:
            return {"uncovered": uncovered} if uncovered else None
        change: dict[str, Any] = {
            "began": began,
            "uncovered": uncovered,
            "head": [before.head._asdict(), after.head._asdict()],
            "refs": _pairs(before.refs, after.refs, None),
            "settings": _pairs(before.settings, after.settings, []),
            "index": entries,
            "operation": [before.operation, after.operation],
            "made": sorted(made_commits(repository, objects, before, after, began)),
            "rewritten": sorted(rewritten_paths(repository, objects, before, after, entries, began, old)),
        }
        if before.stash != after.stash:
            change["stash"] = [[entry._asdict() for entry in state.stash] for state in (before, after)]
        return change


def _pairs(before: Mapping[str, Any], after: Mapping[str, Any], absent: Any) -> dict[str, list[Any]]:
    changed = [name for name in before.keys() | after.keys() if before.get(name) != after.get(name)]
    return {name: [before.get(name, absent), after.get(name, absent)] for name in sorted(changed)}

"""Has the keeper take each repository's changes back or forth, as a part of an undo, a redo or a rewind."""

import os
from dataclasses import dataclass, field
from typing import Any

from generalagent.workspace.files.git_store import Record
from generalagent.workspace.workspace import Workspace


@dataclass
class GitReport:
    """Short phrases for the user."""

    done: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def move_git(workspace: Workspace, back: list[Record], forth: list[Record]) -> GitReport:
    report = GitReport()
    for records, backwards in ((back, True), (forth, False)):
        latest = _move_repositories(workspace, records, backwards)
        report.done += latest.done
        # Worktrees share their branches, and each moves only its own. So what is left shows on a second pass.
        if latest.done and latest.kept and len(_changes_by_top(workspace, records)) > 1:
            latest = _move_repositories(workspace, records, backwards)
            report.done += latest.done
        report.kept += latest.kept
    return report


def _move_repositories(workspace: Workspace, records: list[Record], backwards: bool) -> GitReport:
    report = GitReport()
    shared = {os.path.normpath(path) for path in workspace.changes.paths_under("shared", records)}
    for top, changes in _changes_by_top(workspace, records).items():
        is_nested = not workspace.root.is_relative_to(top)
        prefix = f"{os.path.relpath(top, workspace.root)}: " if is_nested else ""
        own_folder = os.path.join(top, ".git")
        if own_folder in shared:
            report.kept.append(f"{prefix}everything (another agent may have changed it)")
        elif not os.path.lexists(own_folder):
            report.kept.append(f"{prefix}everything (the repository is gone)")
        else:
            moved = workspace.changes.keeper.ask("move_git", top=top, changes=changes, backwards=backwards)
            report.done += [prefix + text for text in moved["done"]]
            report.kept += [prefix + text for text in moved["kept"]]
    return report


def _changes_by_top(workspace: Workspace, records: list[Record]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for record in records:
        for name, change in record.get("git", {}).items():
            top = os.path.normpath(workspace.changes.base_of(record) / name)
            found.setdefault(top, []).append(change)
    return found

"""Names the changes in git's folder that undo does not take back: settings, hooks and the list of worktrees."""

import os

from generalagent.workspace.files.git import phrases
from generalagent.workspace.files.git.program import Repository
from generalagent.workspace.files.git.snapshot import OWN_EXTRAS, SHARED_EXTRAS, WORKTREES, Snapshot, is_under
from generalagent.workspace.files.git.state import BRANCH_SETTING

_NOT_COVERED = "undo does not cover that"


def uncovered_changes(repository: Repository, old: Snapshot, new: Snapshot) -> list[str]:
    changed = sorted(name for name in old.files.keys() | new.files.keys() if old.files.get(name) != new.files.get(name))
    found = [_worktree(name, old, new) for name in changed if is_under(name, (WORKTREES,))]
    files = [f".git/{name}" for name in changed if is_under(name, SHARED_EXTRAS + OWN_EXTRAS)]
    if files:
        found.append(f"{phrases.paths(files)} ({_NOT_COVERED})")
    sections = _changed_sections(repository, old, new) if "config" in changed else set()
    if sections:
        found.append(f"{phrases.paths(sections)} in .git/config ({_NOT_COVERED})")
    return found


def _worktree(name: str, old: Snapshot, new: Snapshot) -> str:
    pointer = new.files.get(name) or old.files.get(name, b"")
    top = os.path.dirname(os.fsdecode(pointer).strip())
    if name not in new.files:
        return f"the worktree {top} (the turn removed it, and git no longer knows it)"
    return f"the worktree {top} (git still lists it there)"


def _changed_sections(repository: Repository, old: Snapshot, new: Snapshot) -> set[str]:
    """Only the first word of each key, as the rest may be an address with a password."""
    before = set(repository.settings_in(old.files.get("config", b"")))
    after = set(repository.settings_in(new.files.get("config", b"")))
    keys = {setting.partition("\n")[0] for setting in before ^ after}
    return {f"[{key.partition('.')[0]}]" for key in keys if not BRANCH_SETTING.fullmatch(key)}

"""Leaves out what the user changed between a crash and the resume."""

from pathlib import Path

from generalagent.workspace.files.git.index import Entry, without_flags
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.program import Repository
from generalagent.workspace.files.git.snapshot import STASH
from generalagent.workspace.files.git.state import GitState, Head, LogEntry, commit_of, log_since


def state_as_of(repository: Repository, before: GitState, now: GitState, until: float) -> GitState:
    """The state at `until`. Whatever was written later, and has no log to say more, counts as it was `before`."""
    own = Path(repository.layout.own)
    common = Path(repository.layout.common)
    refs = dict(now.refs)
    for name in before.refs.keys() | now.refs.keys():
        if before.refs.get(name) != now.refs.get(name) and ref_written(repository, common, name) > until:
            log = log_since(repository.real, name, before.refs.get(name))
            early = [entry.commit for entry in log if _is_early(entry, until)]
            value = early[0] if early else before.refs.get(name)
            refs.pop(name, None)
            if value:
                refs[name] = value
    head = before.head if ref_written(repository, own, "HEAD") > until else now.head
    if head.branch:
        head = Head(head.branch, commit_of(head.branch, refs))
    stash = now.stash
    if max(ref_written(repository, common, STASH), _written(common / "logs" / STASH)) > until:
        stash = [entry for entry in now.stash if entry not in before.stash and _is_early(entry, until)] + before.stash
    names = before.operation.keys() | now.operation.keys()
    is_operation_late = any(_written(own / name) > until for name in names)
    return GitState(
        refs=refs,
        head=head,
        stash=stash,
        operation=before.operation if is_operation_late else now.operation,
        settings=before.settings if _written(common / "config") > until else now.settings,
    )


def index_as_of(
    repository: Repository,
    objects: Objects,
    before: GitState,
    after: GitState,
    entries: dict[str, list[Entry]],
    until: float,
) -> dict[str, list[Entry]]:
    """The changes to the index that were made by `until`.

    Entries have no time of their own, and even `git status` writes the file. So of an index that was written later,
    only what followed from the action's move of HEAD is known to be the action's.
    """
    if _written(Path(repository.layout.own, "index")) <= until:
        return entries
    moved = objects.changed_paths(before.head.commit, after.head.commit)
    tree = objects.tree(after.head.commit) if moved else {}
    early = {}
    for path in sorted(moved & entries.keys()):
        old, new = entries[path]
        if without_flags(new) != tree.get(path, []):
            new = tree.get(path, [])
        if old != new:
            early[path] = [old, new]
    return early


def _is_early(entry: LogEntry, until: float) -> bool:
    return entry.seconds + 1 <= until  # logs have whole seconds


def ref_written(repository: Repository, folder: Path, name: str) -> float:
    if repository.has_reftable:
        return _written(folder / "reftable" / "tables.list")
    if (folder / name).exists() or not (folder / "packed-refs").exists():
        return _written(folder / name)
    return max(_written(folder / name), _written(folder / "packed-refs"))


def _written(path: Path) -> float:
    """For a file that is not there, the last change to the nearest folder: it was not removed later than that."""
    return next(each for each in (path, *path.parents) if each.exists()).lstat().st_mtime

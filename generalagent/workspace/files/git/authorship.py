"""Works out which commits an action made, and which working files git rewrote in it."""

import os
import re
from pathlib import Path

from generalagent.workspace.files.git.index import Entry, without_flags
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.program import Repository, joined
from generalagent.workspace.files.git.snapshot import Snapshot
from generalagent.workspace.files.git.state import BRANCHES, OBJECT_ID, GitState, LogEntry, ids_among, log_since

# Reflog subjects of commands that make a commit, as opposed to moving to one that exists.
_MAKING = re.compile(
    r"(commit|revert|am)\b|cherry-pick: (?!fast-forward$)|.*: Merge made by "
    r"|(rebase|pull)\b.*\(finish\): refs/heads/"
    r"|(rebase|pull)\b.*\((pick|reword|edit|squash|fixup|continue|merge)\): (?!fast-forward$)"
)
_CLOCK_LAG = 0.02  # seconds by which a file's time may be behind the clock


def made_commits(repository: Repository, objects: Objects, before: GitState, after: GitState, began: float) -> set[str]:
    """The new commits that were not fetched."""
    tips = after.tips() - before.tips()
    new = objects.commits(tips, before.tips())
    if not new:
        return new
    made = objects.commits(tips, before.tips() | objects.remote_tips() | _fetched(repository))
    if made == new:
        return made
    # The rest is on a remote: either it came from there, or it was made and pushed in this one action.
    moves: list[tuple[str, str | None, str | None]] = [("HEAD", before.head.commit, after.head.commit)]
    moves += [(name, before.refs.get(name), tip) for name, tip in after.refs.items() if name.startswith(BRANCHES)]
    unexplained = set()
    for name, old, tip in moves:
        if name != "HEAD" and tip not in new:
            continue
        entries = log_since(repository.real, name, old)
        made |= {entry.commit for entry in entries if _made_its_commit(entry)} & new
        if name != "HEAD" and not (entries and entries[0].subject):
            unexplained |= ids_among([tip])
    if unexplained:  # moved by plumbing, or without a reflog
        recent = repository.plain.run("rev-list", f"--max-age={int(began)}", "--stdin", feed=joined(unexplained))
        made |= set(recent.split()) & new
    return made


def rewritten_paths(
    repository: Repository,
    objects: Objects,
    before: GitState,
    after: GitState,
    entries: dict[str, list[Entry]],
    began: float,
    old: Snapshot,
) -> set[str]:
    """The paths whose working files changed, and not merely to be staged or committed."""
    paths = set()
    for entry in set(before.stash) ^ set(after.stash):
        paths |= objects.changed_paths(f"{entry.commit}^", entry.commit)
        paths |= objects.tree(f"{entry.commit}^3").keys()  # its untracked files
    if before.operation != after.operation and after.operation:
        paths |= entries.keys()
    elif entries:
        base = _under_plain_commits(repository, before, after)
        paths |= objects.changed_paths(before.head.commit, base) & entries.keys()
        tree = objects.tree(base)
        paths |= {path for path, (_, entry) in entries.items() if without_flags(entry) == tree.get(path, [])}
    index_written = old.stamps.get("index", (0,))[0] / 1e9
    since = max(began - _CLOCK_LAG, index_written)
    return {path for path in paths if _changed_since(Path(repository.layout.top, path), since)}


def _made_its_commit(entry: LogEntry) -> bool:
    is_fast_forward = entry.subject.endswith(f" onto {entry.commit}")
    return bool(_MAKING.match(entry.subject)) and not is_fast_forward


def _under_plain_commits(repository: Repository, before: GitState, after: GitState) -> str | None:
    """Where HEAD was before the `git commit`s with which the action ended."""
    if before.head.commit == after.head.commit:
        return after.head.commit
    log = log_since(repository.real, "HEAD", before.head.commit)
    if not log:
        return after.head.commit
    return next((entry.commit for entry in log if not entry.subject.startswith("commit")), before.head.commit)


def _fetched(repository: Repository) -> set[str]:
    path = Path(repository.layout.own, "FETCH_HEAD")
    return set(OBJECT_ID.findall(os.fsdecode(path.read_bytes()))) if path.is_file() else set()


def _changed_since(path: Path, since: float) -> bool:
    """For a file that is not there, the nearest folder tells."""
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    return nearest.lstat().st_ctime > since

"""Reads and edits copies of an index.

A path's entry is a list with a line for each stage: "MODE ID STAGE", then any of the words "intent", "skip" and
"assume". A path that is not in the index has an empty list.
"""

import hashlib

from generalagent.workspace.files.git.program import Git, Repository, joined, records
from generalagent.workspace.files.git.snapshot import Snapshot

Entry = list[str]
Entries = dict[str, Entry]

_FLAGS_BY_TAG = {"S": " skip", "s": " skip assume", "h": " assume"}


def entries_in(repository: Repository, snapshot: Snapshot) -> Entries:
    return _parse(_listing(repository, snapshot))


def differences(repository: Repository, before: Snapshot, after: Snapshot) -> dict[str, list[Entry]]:
    """Each changed path's entry before and after. The times and sizes that git caches do not count."""
    if before.files.get("index") == after.files.get("index"):
        return {}
    old_lines = _listing(repository, before)
    new_lines = _listing(repository, after)
    if old_lines == new_lines:
        return {}
    paths = {line.partition("\t")[2] for line in set(old_lines) ^ set(new_lines)}
    old = _parse([line for line in old_lines if line.partition("\t")[2] in paths])
    new = _parse([line for line in new_lines if line.partition("\t")[2] in paths])
    return {path: [old.get(path, []), new.get(path, [])] for path in sorted(paths)}


def edited(repository: Repository, snapshot: Snapshot, updates: Entries) -> bytes:
    """The snapshot's index with these entries replaced."""
    git = _copy(repository, snapshot)
    nothing = "0" * len(_empty_id(repository, "blob"))
    lines = [f"0 {nothing} 0\t{path}" for path in updates]
    flagged: dict[str, list[str]] = {"intent": [], "skip": [], "assume": []}
    for path, entry in updates.items():
        for line in entry:
            mode, blob, stage, *flags = line.split()
            for flag in flags:
                flagged[flag].append(path)
            if "intent" in flags:
                _make_placeholder(git, path, mode)
            else:
                lines.append(f"{mode} {blob} {stage}\t{path}")
    git.run("update-index", "-z", "--index-info", feed=joined(lines, "\0"))
    if flagged["intent"]:  # no plumbing command sets this flag
        git.run("add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul", feed=joined(flagged["intent"], "\0"))
    for flag, option in (("skip", "--skip-worktree"), ("assume", "--assume-unchanged")):
        if flagged[flag]:
            git.run("update-index", option, "-z", "--stdin", feed=joined(flagged[flag], "\0"))
    return (git.folder / "index").read_bytes()


def blobs_in(entry: Entry) -> set[str]:
    """The objects that an entry needs. A submodule's commit is in another repository."""
    return {line.split()[1] for line in entry if not line.startswith("160000") and "intent" not in line}


def without_flags(entry: Entry) -> Entry:
    return [line.replace(" skip", "").replace(" assume", "") for line in entry]


def _copy(repository: Repository, snapshot: Snapshot) -> Git:
    files = {name: content for name, content in snapshot.files.items() if name.startswith(("index", "sharedindex."))}
    return repository.stand_in(files)


def _listing(repository: Repository, snapshot: Snapshot) -> list[str]:
    """Lines of the form "TAG MODE ID STAGE<tab>PATH"."""
    if "index" not in snapshot.files:
        return []
    git = _copy(repository, snapshot)
    output = git.run("ls-files", "--stage", "-v", "-z")
    lines = records(output)
    empty = f" {_empty_id(repository, 'blob')} 0\t"
    if empty not in output:
        return lines
    tree = _empty_id(repository, "tree")
    added = set(records(git.run("diff-index", "--cached", "--name-only", "-z", "--ita-invisible-in-index", tree)))
    for number, line in enumerate(lines):
        if empty in line and line.partition("\t")[2] not in added:
            lines[number] = line.replace("\t", " intent\t", 1)
    return lines


def _parse(lines: list[str]) -> Entries:
    entries: Entries = {}
    for line in lines:
        fields, _, path = line.partition("\t")
        entries.setdefault(path, []).append(fields[2:] + _FLAGS_BY_TAG.get(fields[0], ""))
    return entries


def _make_placeholder(git: Git, path: str, mode: str) -> None:
    """`git add -N` wants a file, and takes the mode from it."""
    file = git.cwd / path
    file.parent.mkdir(parents=True, exist_ok=True)
    if mode == "120000":
        file.symlink_to("nowhere")
    else:
        file.touch(0o700 if mode == "100755" else 0o600)


def _empty_id(repository: Repository, kind: str) -> str:
    return hashlib.new(repository.hash_name, f"{kind} 0\0".encode()).hexdigest()

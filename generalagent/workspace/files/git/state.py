"""Decodes a snapshot into refs, HEAD, the stash, branch settings and the unfinished operation."""

import itertools
import os
import re
from typing import NamedTuple

from generalagent.workspace.files.git.program import Git, Repository, records
from generalagent.workspace.files.git.snapshot import (
    OPERATION_FILES,
    OPERATION_REFS,
    OWN_TABLES,
    SHARED_REFS,
    STASH,
    GitError,
    Snapshot,
    is_under,
)

BRANCHES = "refs/heads/"
TAGS = "refs/tags/"
OBJECT_ID = re.compile(r"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
_LONGEST_LOG = 1000
LEFTOVERS = {"ORIG_HEAD", "AUTO_MERGE", "REBASE_HEAD"}  # these outlast the operation that wrote them
BRANCH_SETTING = re.compile(r"branch\.(.+)\.(remote|merge|pushremote|rebase|description)")


class LogEntry(NamedTuple):
    commit: str
    date: str  # seconds and time zone
    subject: str

    @property
    def seconds(self) -> int:
        return int(self.date.split()[0])


class Head(NamedTuple):
    branch: str | None  # None when detached
    commit: str | None  # None when unborn

    @property
    def value(self) -> str | None:
        return self.branch or self.commit


class GitState(NamedTuple):
    refs: dict[str, str]  # an object's id, or "ref: NAME" for a symbolic ref
    head: Head
    stash: list[LogEntry]  # newest first
    operation: dict[str, str]  # the content of each of its files
    settings: dict[str, list[list[str]]]  # each branch's keys and values

    def tips(self) -> set[str]:
        return ids_among([*self.refs.values(), self.head.commit])


def decode(repository: Repository, snapshot: Snapshot) -> GitState:
    files = snapshot.files
    operation = {
        name: os.fsdecode(content)
        for name, content in files.items()
        if not name.startswith(SHARED_REFS) and is_under(name, OPERATION_FILES + OPERATION_REFS)
    }
    if "reftable/tables.list" in files:
        shared = _tables(repository, files, "reftable")
        own = _tables(repository, files, OWN_TABLES) if f"{OWN_TABLES}/tables.list" in files else shared
        refs = _refs_in(shared)
        own_refs = refs if own is shared else _refs_in(own)
        branch = own.ask("symbolic-ref", "-q", "HEAD")
        head = f"ref: {branch[:-1]}" if branch else own_refs.get("HEAD", "")
        stash = log_of(shared, STASH) if STASH in refs else []
        operation |= {name: f"{value}\n" for name, value in own_refs.items() if is_under(name, OPERATION_REFS)}
    else:
        refs = _refs_from(files)
        head = os.fsdecode(files.get("HEAD", b"").strip())
        stash = _stash_from(files.get(f"logs/{STASH}", b"")) if STASH in refs else []
    prefixes = tuple(f"{root}/" for root in SHARED_REFS)
    refs = {name: value for name, value in refs.items() if name.startswith(prefixes)}
    if operation.keys() <= LEFTOVERS:
        operation = {}
    return GitState(
        refs, _head_from(head, refs), stash, operation, _settings_from(repository, files.get("config", b""))
    )


def log_of(git: Git, ref: str, limit: int = -1) -> list[LogEntry]:
    """A ref's reflog, newest first."""
    output = git.ask("log", "-g", "-z", f"--max-count={limit}", "--date=raw", "--format=%H%n%gD%n%gs", ref, "--")
    entries = []
    for record in records(output or ""):
        commit, selector, subject = record.split("\n", 2)
        entries.append(LogEntry(commit, selector.rpartition("@{")[2].removesuffix("}"), subject))
    return entries


def log_since(git: Git, ref: str, old: str | None) -> list[LogEntry]:
    """The entries since the ref was last at `old`, newest first."""
    return list(itertools.takewhile(lambda entry: entry.commit != old, log_of(git, ref, _LONGEST_LOG)))


def commit_of(branch: str, refs: dict[str, str]) -> str | None:
    value = refs.get(branch, "")
    if value.startswith("ref: "):
        value = refs.get(value.removeprefix("ref: "), "")
    return value if OBJECT_ID.fullmatch(value) else None


def ids_among(values: list[str | None]) -> set[str]:
    return {value for value in values if value and OBJECT_ID.fullmatch(value)}


def _head_from(text: str, refs: dict[str, str]) -> Head:
    if text.startswith("ref: refs/"):
        branch = text.removeprefix("ref: ")
        return Head(branch, commit_of(branch, refs))
    if not OBJECT_ID.fullmatch(text):
        raise GitError("its HEAD is damaged")
    return Head(None, text)


def _refs_from(files: dict[str, bytes]) -> dict[str, str]:
    refs = {}
    for line in os.fsdecode(files.get("packed-refs", b"")).split("\n"):
        if line and not line.startswith(("#", "^")):
            value, _, name = line.partition(" ")
            refs[name] = value
    for name, content in files.items():
        if name.startswith("refs/"):
            value = os.fsdecode(content.strip())
            if value.startswith("ref: ") or OBJECT_ID.fullmatch(value):  # git too ignores other files
                refs[name] = value
    return refs


def _stash_from(log: bytes) -> list[LogEntry]:
    lines = re.finditer(r"(?m)^\w+ (\w+) [^\t\n]*> (\d+ [-+]\d+)\t?(.*)$", os.fsdecode(log))
    return [LogEntry(*line.groups()) for line in lines][::-1]


def _tables(repository: Repository, files: dict[str, bytes], folder: str) -> Git:
    tables = {name.removeprefix(folder): content for name, content in files.items() if is_under(name, (folder,))}
    return repository.stand_in({f"reftable{name}": content for name, content in tables.items()})


def _refs_in(git: Git) -> dict[str, str]:
    refs = {}
    output = git.run("for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname) %(symref)")
    for line in records(output, "\n"):
        name, value, target = line.split(" ")
        refs[name] = f"ref: {target}" if target else value
    return refs


def _settings_from(repository: Repository, config: bytes) -> dict[str, list[list[str]]]:
    settings: dict[str, list[list[str]]] = {}
    if b"[branch" not in config.lower():
        return settings
    for record in repository.settings_in(config):
        key, has_value, value = record.partition("\n")
        match = BRANCH_SETTING.fullmatch(key)
        if match:
            settings.setdefault(BRANCHES + match[1], []).append([match[2], value if has_value else "true"])
    return {branch: sorted(pairs, key=lambda pair: pair[0]) for branch, pairs in settings.items()}

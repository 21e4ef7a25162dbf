"""Writes refs, HEAD, the stash, branch settings and an unfinished operation into the user's repository."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from generalagent.workspace.files.git import locks, phrases
from generalagent.workspace.files.git.planning import clashes
from generalagent.workspace.files.git.program import Repository, joined
from generalagent.workspace.files.git.snapshot import OPERATION_FILES, OPERATION_REFS, STASH, GitError, is_under
from generalagent.workspace.files.git.state import BRANCHES, LEFTOVERS, GitState


class GitWriter:
    """Takes the repository from `now` to `goal`. Each part that is finished gets a phrase in `done`."""

    def __init__(self, repository: Repository, now: GitState, goal: GitState, reason: str, done: list[str]) -> None:
        self._repository = repository
        self._now = now
        self._goal = goal
        self._reason = reason
        self._done = done
        self._refs = _changed(now.refs, goal.refs)

    def check(self) -> None:
        """Raise before anything is written if another git holds a lock that would stop the move half way."""
        own = Path(self._repository.layout.own)
        common = Path(self._repository.layout.common)
        files = [own / "HEAD", own / "reftable/tables.list", common / "reftable/tables.list"]
        files += [common / name for name in self._refs]
        if self._now.stash != self._goal.stash:
            files.append(common / STASH)
        if self._now.refs.keys() - self._goal.refs.keys() or (self._now.stash and not self._goal.stash):
            files.append(common / "packed-refs")
        if self._now.settings != self._goal.settings:
            files.append(common / "config")
        for file in files:
            locks.wait_until_free(file)
        for name in self._goal.operation:
            if ".." in name.split("/") or not is_under(name, OPERATION_FILES + OPERATION_REFS):
                raise GitError("the record of the turn is damaged")

    def write_refs(self) -> None:
        """In an order that never leaves HEAD on a branch that has been deleted."""
        deleted = [name for name in self._refs if name not in self._goal.refs]
        waiting = clashes([name for name in self._refs if name not in self._now.refs], deleted)
        logs = self._logs_of_renamed(deleted)
        self._update([name for name in self._refs if name not in deleted and name not in waiting], logs)
        self._write_head()
        self._update(deleted, logs)
        self._update(waiting, logs)

    def write_operation(self) -> None:
        old = self._now.operation
        new = self._goal.operation
        if old == new:
            return
        names = _changed(old, new)
        if not old:  # what a finished one has left would count as a part of the one that comes back
            names += sorted(LEFTOVERS - new.keys())
        refs = [name for name in names if self._repository.has_reftable and is_under(name, OPERATION_REFS)]
        self._transaction(
            [f"update {name}\0{new[name].strip()}\0" if name in new else f"delete {name}\0" for name in refs]
        )
        own = Path(self._repository.layout.own)
        for name in names:
            if name not in refs:
                _replace_file(own, name, new.get(name))
        self._done.append(f"{phrases.operation(new)} is back" if new else f"{phrases.operation(old)} is cancelled")

    def write_stash(self) -> None:
        """A reflog only grows at the top. Adding comes before dropping, so that a crash loses no entry."""
        old = [entry.commit for entry in self._now.stash]
        new = [entry.commit for entry in self._goal.stash]
        if old == new:
            return
        git = self._repository.real
        pushed = max((number + 1 for number, commit in enumerate(new) if commit not in old), default=0)
        top = old[0] if old else ""
        for entry in reversed(self._goal.stash[:pushed]):
            dated = git.with_variables(GIT_COMMITTER_DATE=f"@{entry.date}")
            dated.run("update-ref", "--create-reflog", "-m", entry.subject or "stash", STASH, entry.commit, top)
            top = entry.commit
        if not new:
            git.run("update-ref", "-d", STASH, top)
        else:
            dropped = [pushed + number for number, commit in enumerate(old) if commit not in new[pushed:]]
            for number in reversed(dropped):
                git.run("reflog", "delete", "--updateref", "--rewrite", f"{STASH}@{{{number}}}")
        self._done.append("the stash is back")

    def write_settings(self) -> None:
        config = ("config", "--file", f"{self._repository.layout.common}/config")
        for branch in _changed(self._now.settings, self._goal.settings):
            section = f"branch.{branch.removeprefix(BRANCHES)}"
            for key in dict.fromkeys(key for key, _ in self._now.settings.get(branch, [])):
                self._repository.plain.run(*config, "--unset-all", "--", f"{section}.{key}")
            for key, value in self._goal.settings.get(branch, []):
                self._repository.plain.run(*config, "--add", "--", f"{section}.{key}", value)
            if branch not in self._refs:
                self._done.append(f"the settings of {phrases.short(branch)} are back")

    def _write_head(self) -> None:
        old = self._now.head
        new = self._goal.head
        if new.value is None or new.value == old.value:
            return
        if new.branch:
            self._repository.real.run("symbolic-ref", "-m", self._reason, "HEAD", new.branch)
        else:
            expected = self._goal.refs.get(old.branch or "", old.commit)
            self._transaction([f"update HEAD\0{new.commit}\0{expected or ''}"])
        self._done.append(phrases.head_moved(new.value))

    def _update(self, names: Collection[str], logs: dict[str, bytes]) -> None:
        old = self._now.refs
        new = self._goal.refs
        commands = []
        for name in names:
            if name not in old:
                commands.append(f"create {name}\0{new[name]}")
            elif name not in new:
                commands.append(f"delete {name}\0{old[name]}")
            else:
                commands.append(f"update {name}\0{new[name]}\0{old[name]}")
        self._transaction(commands)
        self._done += [phrases.ref_moved(name, new.get(name)) for name in names]
        for name in logs.keys() & names:
            log = Path(self._repository.layout.common, "logs", name)
            if log.is_file():
                log.write_bytes(logs[name] + log.read_bytes())

    def _transaction(self, commands: list[str]) -> None:
        if commands:
            feed = joined(commands, "\0")
            self._repository.real.run("update-ref", "--no-deref", "-m", self._reason, "-z", "--stdin", feed=feed)

    def _logs_of_renamed(self, deleted: list[str]) -> dict[str, bytes]:
        """Deleting a branch deletes its reflog. One that was renamed takes it along to its other name."""
        logs: dict[str, bytes] = {}
        for name in deleted:
            path = Path(self._repository.layout.common, "logs", name)
            log = path.read_bytes() if path.is_file() else b""
            for pair in re.findall(rb"\tBranch: renamed (\S+) to (\S+)\n", log):
                logs |= {other: log for other in map(os.fsdecode, pair) if other not in self._now.refs}
        return logs


def _changed(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


def _replace_file(folder: Path, name: str, text: str | None) -> None:
    path = folder / name
    inner_folders = [folder / parent for parent in Path(name).parents[:-1]]
    if any(each.is_symlink() for each in inner_folders):
        raise GitError(f"{path} is behind a symbolic link")
    path.unlink(missing_ok=True)
    if text is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text))
        return
    for each in inner_folders:  # to git, even an empty `rebase-merge` means a rebase
        if each.name != "refs":
            with suppress(OSError):
                each.rmdir()

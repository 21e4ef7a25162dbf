"""Decides how much of a net change can be made, so that the result is coherent."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from generalagent.workspace.files.git import phrases, pushes
from generalagent.workspace.files.git.index import Entries, Entry, blobs_in, without_flags
from generalagent.workspace.files.git.net_change import GitStep, NetChange
from generalagent.workspace.files.git.objects import Objects
from generalagent.workspace.files.git.program import Git, Repository
from generalagent.workspace.files.git.state import BRANCHES, OBJECT_ID, GitState, Head, LogEntry, commit_of, ids_among

_ELSEWHERE = "it is checked out in another worktree"
_REBASED_BRANCH = ("rebase-merge/head-name", "rebase-apply/head-name")


class GitPlan:
    """`goal` is the state to reach and `index` the entries to replace. `kept` names the rest, with the reasons."""

    def __init__(
        self, repository: Repository, objects: Objects, net: NetChange, now: GitState, entries: Entries, lost: set[str]
    ) -> None:
        """`entries` is the index as it is now, and `lost` are the objects that cannot be had."""
        self._repository = repository
        self._objects = objects
        self._net = net
        self._now = now
        self._entries = entries
        self._lost = lost
        self._elsewhere = set(_branches_of_other_worktrees(repository))
        self._is_busy = bool(now.operation) and now.operation not in net.operation[:2]
        self._staying: set[str] = set()
        self.kept: list[str] = []

        refs = self._plan_refs()
        head = self._plan_head(refs)
        if head.branch and head.branch != net.target_head.branch:
            self._hold_current_branch(head.branch, refs)
            head = Head(head.branch, commit_of(head.branch, refs))
        self.goal = GitState(refs, head, self._plan_stash(), self._plan_operation(head), self._plan_settings(refs))
        self.index = self._plan_index()

    def _keep(self, what: str, why: str) -> None:
        self.kept.append(f"{what} ({why})")

    def _keep_ref(self, name: str, why: str, refs: dict[str, str]) -> None:
        self._keep(phrases.short(name), why)
        self._staying.add(name)
        refs.pop(name, None)
        if name in self._now.refs:
            refs[name] = self._now.refs[name]

    def _plan_refs(self) -> dict[str, str]:
        refs = dict(self._now.refs)
        pushed = self._pushed_commits()
        for name, step in self._net.refs.items():
            if refs.get(name) == step.target:
                continue
            why = self._obstacle_to_ref(name, step, pushed)
            if why:
                self._keep_ref(name, why, refs)
            elif step.target is None:
                del refs[name]
            else:
                refs[name] = step.target
        return refs

    def _pushed_commits(self) -> set[str]:
        made = self._objects.present(self._net.made)
        if not made:
            return made
        return made - self._objects.commits(made, self._objects.remote_tips())

    def _obstacle_to_ref(self, name: str, step: GitStep, pushed: set[str]) -> str | None:
        if not step.starts_at(self._now.refs.get(name)):
            return phrases.MOVED
        if any(value and not OBJECT_ID.fullmatch(value) for value in (step.source, step.target)):
            return "it is a symbolic ref"
        if name in self._elsewhere:
            return _ELSEWHERE
        in_use = {self._now.head.branch, *(self._now.operation.get(file, "")[:-1] for file in _REBASED_BRANCH)}
        if self._is_busy and name in in_use:
            return f"{phrases.operation(self._now.operation)} needs it"
        if step.target in self._lost:
            return phrases.DESTROYED
        if step.source and pushes.names_tag(self._net.pushes, name):
            return "the turn ran `git push` for it"
        if self._net.began and step.source and name.startswith(BRANCHES):
            pushed = pushed | pushes.pushed_to_namesakes(self._repository, name, self._net.began)
        if pushed and pushed & self._objects.commits(ids_among([step.source]), ids_among([step.target])):
            return "it has been pushed"
        return None

    def _plan_head(self, refs: dict[str, str]) -> Head:
        """Also drops the new refs whose names are taken, as HEAD's branch may be one."""
        self._drop_clashing_refs(refs)
        step = self._net.head
        value = self._now.head.value
        if step and value != step.target and step.source != step.target:
            why = self._obstacle_to_head(step, refs)
            if why:
                self._keep("HEAD", why)
            else:
                value = step.target
        if value and value.startswith("refs/"):
            return Head(value, commit_of(value, refs))
        return Head(None, value)

    def _drop_clashing_refs(self, refs: dict[str, str]) -> None:
        for name in clashes(refs.keys() - self._now.refs.keys(), refs):
            self._keep_ref(name, "another ref's name is in the way", refs)

    def _obstacle_to_head(self, step: GitStep, refs: dict[str, str]) -> str | None:
        head = self._now.head
        known = [self._net.source_head.commit]
        if head.branch in self._net.refs:
            known += self._net.refs[head.branch][:2]
        if not step.starts_at(head.value) or head.commit not in known:
            return phrases.MOVED
        if self._is_busy:
            return f"{phrases.operation(self._now.operation)} needs it"
        if step.target in self._lost:
            return phrases.DESTROYED
        if step.target in self._elsewhere:
            return f"{phrases.short(step.target)} is checked out in another worktree"
        if step.target.startswith("refs/") and step.target not in refs and self._net.target_head.commit:
            return f"{phrases.short(step.target)} is gone"
        return None

    def _hold_current_branch(self, branch: str, refs: dict[str, str]) -> None:
        """HEAD stays on a branch that the files do not go back to, so that branch must not move under it."""
        if refs.get(branch) != self._now.refs.get(branch):
            self._keep_ref(branch, "it is checked out", refs)
            self._drop_clashing_refs(refs)

    def _plan_settings(self, refs: dict[str, str]) -> dict[str, list[list[str]]]:
        settings = dict(self._now.settings)
        for branch, step in self._net.settings.items():
            current = settings.get(branch, [])
            if current == step.target or branch in self._staying or (step.target and branch not in refs):
                continue
            if step.starts_at(current):
                settings[branch] = step.target
            else:
                self._keep(f"the settings of {phrases.short(branch)}", "they have changed since")
        return settings

    def _plan_stash(self) -> list[LogEntry]:
        stash = self._now.stash
        for source, target, _ in self._net.stash:
            known = {entry.commit for entry in source + target}
            current = {entry.commit: entry for entry in stash}
            dropped_since = {entry.commit for entry in source} - current.keys()
            newer = [entry for entry in stash if entry.commit not in known]
            stash = newer + [current.get(each.commit, each) for each in target if each.commit not in dropped_since]
        lost = [entry for entry in stash if entry.commit in self._lost and entry not in self._now.stash]
        for entry in lost:
            self._keep(f"the stash entry {entry.subject}", phrases.DESTROYED)
        return [entry for entry in stash if entry not in lost]

    def _plan_operation(self, head: Head) -> dict[str, str]:
        step = self._net.operation
        current = self._now.operation
        if step.target in (current, step.source):
            return current
        if not step.starts_at(current):
            why = "it has changed since"
        elif step.target and head != self._net.target_head:
            why = "HEAD is not where it was then"
        elif step.target and self._lost & needed_by(step.target):
            why = phrases.DESTROYED
        else:
            return dict(step.target)
        self._keep(phrases.operation(current or step.target), why)
        return current

    def _plan_index(self) -> Entries:
        updates: Entries = {}
        kept: dict[str, list[str]] = {}
        for path in self._net.entries.keys() | self._paths_that_follow_head():
            current = self._entries.get(path, [])
            step = self._net.entries.get(path)
            if step and current == step.target and not self._head_moves():
                continue
            wanted = self._wanted_entry(path, step)
            if wanted == current:
                continue
            if wanted is None:
                why = "it has to match HEAD, so these may show as unstaged changes"
            elif not self._is_as_left(path, step):
                why = "changed since"
            elif self._lost & blobs_in(wanted):
                why = phrases.DESTROYED
            else:
                updates[path] = wanted
                continue
            kept.setdefault(why, []).append(path)
        if updates:
            remaining = [path for path, entry in (self._entries | updates).items() if entry]
            for path in clashes([path for path, entry in updates.items() if entry], remaining):
                del updates[path]
                kept.setdefault("another staged path is in the way", []).append(path)
        for why, paths in sorted(kept.items()):
            self._keep(f"the index for {phrases.paths(paths)}", why)
        return updates

    def _head_moves(self) -> bool:
        return self._now.head.commit != self.goal.head.commit

    def _paths_that_follow_head(self) -> set[str]:
        """When HEAD goes to or from a commit that the turn did not see, the record does not cover these paths."""
        if not self._head_moves():
            return set()
        unforeseen = self._objects.changed_paths(self._net.source_head.commit, self._now.head.commit)
        unforeseen |= self._objects.changed_paths(self._net.target_head.commit, self.goal.head.commit)
        return unforeseen & self._objects.changed_paths(self._now.head.commit, self.goal.head.commit)

    def _wanted_entry(self, path: str, step: GitStep | None) -> Entry | None:
        """A recorded entry is right only on top of the file that HEAD had then. Otherwise it would stage a revert."""
        then = self._net.target_head.commit
        final = self.goal.head.commit
        same_base = then == final or self._objects.tree(then).get(path) == self._objects.tree(final).get(path)
        if step and same_base and self.goal.operation == self._net.operation.target:
            return list(step.target)
        return self._objects.tree(final).get(path, []) if self._head_moves() else None

    def _is_as_left(self, path: str, step: GitStep | None) -> bool:
        """Whether the entry holds nothing that the user has staged since."""
        current = self._entries.get(path, [])
        if step and step.starts_at(current):
            return True
        is_head_as_left = self._now.head.commit == self._net.source_head.commit
        if not self._head_moves() or (step and is_head_as_left):
            return False
        return without_flags(current) == self._objects.tree(self._now.head.commit).get(path, [])


def needed_by(operation: dict[str, str]) -> set[str]:
    """The objects without which an operation can neither go on nor be aborted."""
    names = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "/onto", "/orig-head", "/autostash", "MERGE_AUTOSTASH")
    return {each for name, text in operation.items() if name.endswith(names) for each in OBJECT_ID.findall(text)}


def clashes(new: Collection[str], names: Collection[str]) -> list[str]:
    """Those of `new` that one of `names` would need as a folder, or that lie under one of them."""
    if not new:
        return []
    files = set(names)
    folders = {folder for name in files for folder in _folders_of(name)}
    return sorted(name for name in new if name in folders or not files.isdisjoint(_folders_of(name)))


def _folders_of(name: str) -> Iterator[str]:
    while "/" in name:
        name = name.rpartition("/")[0]
        yield name


def _branches_of_other_worktrees(repository: Repository) -> Iterator[str]:
    common = Path(repository.layout.common)
    for folder in (common, *common.glob("worktrees/*/")):
        git = Git(folder, repository.scratch)
        if folder.samefile(repository.layout.own):
            continue
        if folder == common and git.ask("config", "--bool", "core.bare") == "true\n":
            continue
        yield (git.ask("symbolic-ref", "-q", "HEAD") or "")[:-1]
        for name in _REBASED_BRANCH:
            if (folder / name).is_file():
                yield os.fsdecode((folder / name).read_bytes().strip())

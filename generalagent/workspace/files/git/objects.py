"""Answers questions about a repository's objects, and keeps those that a move would leave to `git gc`."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from generalagent.workspace.files.git.index import Entries
from generalagent.workspace.files.git.program import Git, Repository, joined, records


class Objects:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._git = repository.plain
        self._trees: dict[str, Entries] = {}

    def present(self, ids: Collection[str]) -> set[str]:
        return _present(self._git, ids)

    def commits(self, tips: Collection[str], without: Collection[str]) -> set[str]:
        """The commits that `tips` reach and `without` do not."""
        if not tips:
            return set()
        output = self._git.ask("rev-list", "--ignore-missing", "--stdin", feed=_revisions(tips, without))
        return set((output or "").split())

    def remote_tips(self) -> set[str]:
        return set(self._repository.real.run("for-each-ref", "--format=%(objectname)", "refs/remotes").split())

    def tree(self, commit: str | None) -> Entries:
        """A commit's files, in the form of index entries."""
        if commit is None:
            return {}
        if commit not in self._trees:
            entries = {}
            for record in records(self._git.ask("ls-tree", "-r", "-z", commit) or ""):
                fields, _, path = record.partition("\t")
                mode, _, blob = fields.split()
                entries[path] = [f"{mode} {blob} 0"]
            self._trees[commit] = entries
        return self._trees[commit]

    def changed_paths(self, old: str | None, new: str | None) -> set[str]:
        if old is None or new is None:
            return set(self.tree(old or new))
        return set(records(self._git.ask("diff-tree", "-r", "-z", "--name-only", old, new) or ""))

    def damaged(self, ids: Collection[str], whole: Collection[str]) -> set[str]:
        """Those of `ids` that are missing or lead to something missing. `whole` are known to be complete."""
        present = self.present(ids)
        missing = set(ids) - present
        whole = self.present(whole)
        if not present or self._is_connected(present, whole):
            return missing
        return missing | {each for each in present if not self._is_connected({each}, whole)}

    def keep(self, ids: Collection[str], without: Collection[str], store: Path) -> None:
        """Put what `ids` reach and `without` do not in a pack in `store`."""
        ids = self.present(set(ids) - set(without))
        if not ids:
            return
        packs = store.absolute() / self._repository.hash_name / "pack"
        packs.mkdir(parents=True, exist_ok=True)
        self._copy(self._git, ids, without, self._git.with_variables(GIT_OBJECT_DIRECTORY=str(packs.parent)))

    def bring_back(self, ids: Collection[str], without: Collection[str], store: Path) -> None:
        """Copy what `store` has of `ids`, and of what they reach, into the repository."""
        kept = store.absolute() / self._repository.hash_name
        if not ids or not kept.is_dir():
            return
        link = self._repository.scratch / "kept"  # as the variable is a list, and the path might hold its separator
        link.symlink_to(kept)
        both = self._git.with_variables(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.path.relpath(link, self._git.cwd))
        self._copy(both, _present(both, ids), without, self._git)
        self._trees.clear()

    def _copy(self, source: Git, ids: Collection[str], without: Collection[str], target: Git) -> None:
        revisions = _revisions(ids, self.present(without))
        with tempfile.TemporaryFile(dir=self._repository.scratch) as pack:
            source.run("pack-objects", "--revs", "--stdout", "-q", "--missing=allow-any", feed=revisions, into=pack)
            pack.seek(8)
            count = int.from_bytes(pack.read(4), "big")
            if count:
                os.lseek(pack.fileno(), 0, os.SEEK_SET)
                target.run("index-pack", "--stdin", feed=pack)

    def _is_connected(self, ids: Collection[str], whole: Collection[str]) -> bool:
        is_partial_clone = any(Path(self._repository.layout.common, "objects", "pack").glob("*.promisor"))
        missing = "--missing=allow-any" if is_partial_clone else "--missing=error"
        feed = _revisions(ids, whole)
        return self._git.ask("rev-list", "--objects", "--quiet", missing, "--stdin", feed=feed) is not None


def _present(git: Git, ids: Collection[str]) -> set[str]:
    if not ids:
        return set()
    output = git.run("cat-file", "--batch-check=%(objectname)", "--buffer", feed=joined(ids))
    return {line for line in records(output, "\n") if " " not in line}


def _revisions(tips: Collection[str], without: Collection[str]) -> str:
    return joined([*sorted(tips), *(f"^{each}" for each in sorted(without))])

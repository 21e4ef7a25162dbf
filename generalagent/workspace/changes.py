"""Records what each action did to files, and takes it back."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from generalagent.masking import Secrets
from generalagent.workspace.history import Edit, FileHistory, Ref
from generalagent.workspace.records import Records
from generalagent.workspace.watch import Watch

Record = dict[str, Any]  # "files": [[path, before, after], …]; "outside": [path, …]; maybe "root"


class Changes:
    """Paths under `root` are stored relative to it, so that in a copied project undo acts on the copy.

    `home` is the folder where the conversation began. It differs from `root` while that is gone or not trusted.
    """

    def __init__(
        self, records: Records, root: Path, home: Path | None, folder: Callable[[str], Path], secrets: Secrets
    ) -> None:
        self._records, self._root, self._home = records, root, home
        self._watch = Watch(root, folder, secrets)
        self.history = FileHistory(lambda: folder("history.git"))

    def begin(self, cwd: Path) -> str | None:
        """Note how the files are, before an action. If only part of the folder is covered, says which."""
        self._watch.begin(cwd)
        survey = self._watch.survey
        return survey.coverage() if survey.huge else None

    def protect(self, path: Path) -> None:
        """Cover one more file during this action, though it is ignored or lies elsewhere."""
        self._watch.protect(path)

    def collect(self) -> Record | None:
        """Store the versions of what has changed since `begin`. It can be repeated until `release`."""
        return self._collect(until=None)

    def recover(self, cwd: Path, until: float) -> Record | None:
        """`collect`, for an action that a crash or a full disk cut short. What changed after `until` is left out."""
        return self._collect(until) if self._watch.recover(cwd) else None

    def release(self) -> None:
        """What was collected is committed, so the old copies are no longer the only ones."""
        self._watch.needed = False

    def close(self) -> None:
        """Stop watching. The next `begin` starts afresh."""
        self._watch.close()

    def _collect(self, until: float | None) -> Record | None:
        files, outside = [], []
        for change in self._watch.changes(until):
            name = self.name(Path(change.path))
            if change.covered:
                files.append([name, self.history.store(change.before), self.history.store(change.after)])
            else:
                outside.append(name + "/" if os.path.isdir(change.path) else name)
        if not (files or outside):
            return None
        return {"files": files, "outside": outside} | ({} if self._root == self._home else {"root": str(self._root)})

    def add(self, record: Record) -> int:
        number = self._records.add("changes", record)
        if record["files"]:
            self.history.commit(number, record["files"])
        return number

    def name(self, path: Path) -> str:
        if path == self._root:  # the usual working directory, which is named at every step
            return "."
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def edits(self, records: Sequence[Record]) -> Iterator[Edit]:
        for record in records:
            for name, before, after in record["files"]:
                yield Path(record.get("root") or self._home or self._root, name), before, after

    def net(self, records: Sequence[Record]) -> dict[str, tuple[Ref, Ref]]:
        """For each file that ended up different, its first and its last version."""
        versions: dict[str, tuple[Ref, Ref]] = {}
        for path, before, after in self.edits(records):
            name = self.name(path)
            versions[name] = (versions.get(name, (before,))[0], after)
        return {
            name: pair
            for name, pair in sorted(versions.items())
            if pair[0] != pair[1] and not all(stat.S_ISDIR(ref[0]) for ref in pair if ref)
        }


def outside_reach(records: Sequence[Record]) -> list[str]:
    return sorted({name for record in records for name in record["outside"]})

"""The keeper's part in an undo, a redo or a restore."""

import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from generalagent.common.credentials import is_in_credential_store
from generalagent.errors import WorkspaceError
from generalagent.workspace.files import databases, writing
from generalagent.workspace.files.copying import take_copy
from generalagent.workspace.files.git import unused
from generalagent.workspace.files.git.moving import move
from generalagent.workspace.files.git_store import NO_CONTENT, Edit, GitStore, Ref, StoredVersion, ref_from
from generalagent.workspace.files.neighbours import Neighbours
from generalagent.workspace.files.planning import MovePlan
from generalagent.workspace.files.reverting import Reversal, WriteError
from generalagent.workspace.files.stamps import ABSENT, Disk


class KeeperMoves:
    """The host asks for a `plan`, records what that takes away, and only then has it carried out."""

    def __init__(self, root: str, workspace: Path, store: GitStore, neighbours: Neighbours, budget: int) -> None:
        self._root = root
        self._workspace = workspace
        self._store = store
        self._neighbours = neighbours
        self._budget = budget
        self._plan: MovePlan | None = None

    def plan(self, edits: list[list[Any]], keep: dict[str, str], is_lossy: bool, ending: list[int]) -> dict[str, Any]:
        """Says which versions `carry_out` will take away, which files it will remove, and which it will keep."""
        self._plan = None
        plan = MovePlan(self._store)
        plan.make([Edit.of(edit) for edit in edits], keep, is_lossy, ending)
        taken = plan.taken()
        writing.flush(self._store.paths_of(version.id for version in taken.values() if version))
        self._plan = plan
        removed = [path for path in taken if plan.wanted[path] is None]
        return {"taken": taken, "removed": removed, "kept": list(plan.kept)}

    def edits_to_restore(self, versions: dict[str, list[Any]], keys: list[str]) -> list[Edit]:
        """Store these files as they are now, and give the edits that would make them the given versions."""
        mains = filter(databases.is_database, versions)
        targets: dict[str, Ref] = {side: None for main in mains for side in databases.sides_of(main)}
        targets |= {path: ref_from(version) for path, version in versions.items()}
        encoded = [key.encode() for key in keys]
        return [Edit(path, self._store_as_it_is(path, encoded), target) for path, target in targets.items()]

    def store_unused_repository(
        self, folder: str, actions: list[list[float]], put_back: dict[str, str], keys: list[str]
    ) -> dict[str, Ref] | None:
        """The versions of all in a git folder. None if someone else has worked in it, or no copy can be kept."""
        encoded = [key.encode() for key in keys]
        try:
            listing = unused.listing_of(folder)
            room = min(self._budget, shutil.disk_usage(self._workspace).free // 2)
            fits = sum(stamp.size for stamp in listing.values()) <= room
            if fits and unused.is_unused(folder, listing, actions, put_back):
                return {path: self._store_as_it_is(path, encoded) for path in listing}
        except (OSError, WorkspaceError):
            return None
        return None

    def carry_out(self, in_place: list[str], links: dict[str, str], rescue: dict[str, str]) -> dict[str, Any]:
        """`rescue` says where files are copied to before they are removed."""
        plan = self._plan
        self._plan = None
        if plan is None:
            raise WorkspaceError("Undo's helper process was stopped. Nothing is lost; try again.")
        self._rescue({Path(target): plan.found[path] for path, target in rescue.items()})
        reversal = Reversal(plan, self._store, in_place, links)
        self._neighbours.begin(self._root, "")
        try:
            done = reversal.carry_out()
        except WriteError as error:
            raise WorkspaceError(f"{error} Nothing is lost. Try again once the cause is gone.") from error
        finally:
            self._neighbours.end(plan.todo, plan.todo)
        return {"done": done, "removed": [path for path in done if plan.wanted[path] is None], "kept": reversal.kept}

    def move_git(self, top: str, changes: list[dict[str, Any]], backwards: bool) -> dict[str, list[str]]:
        self._neighbours.begin(self._root, "")
        try:
            moved = move(Path(top), changes, backwards, self._workspace / "git")
        finally:
            self._neighbours.end([os.path.join(top, ".git")], [os.path.join(top, ".git")])
        return {"done": moved.done, "kept": moved.kept}

    def _store_as_it_is(self, path: str, keys: Sequence[bytes]) -> Ref:
        stamp = Disk().stamp(path)
        if stamp == ABSENT:
            return None
        if stamp.is_folder:
            return StoredVersion(stamp.mode, NO_CONTENT)
        may_copy = stamp.has_content and not is_in_credential_store(path)
        with tempfile.TemporaryDirectory(dir=self._workspace) as scratch:
            copy = take_copy(path, stamp, keys, Path(scratch)) if may_copy else None
            if copy is None:
                raise WorkspaceError(f"No copy can be kept of {path} as it is now. Move it away first.")
            self._store.add(copy)
        return StoredVersion(stamp.mode, copy.id)

    def _rescue(self, copies: dict[Path, Ref]) -> None:
        for target, version in copies.items():
            assert version
            mode, name = version
            target.parent.mkdir(parents=True, exist_ok=True)
            with self._store.open(name) as source:
                writing.create(target, source, stat.S_IFMT(mode) | mode & 0o777 | 0o600)
        writing.flush([target for target in copies if not target.is_symlink()])

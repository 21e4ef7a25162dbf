"""Records what an action changed in a repository."""

import marshal
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.workspace.files.git.snapshot import GitError, Snapshot, locate, take

_PUSH = re.compile(r"\bgit\b[^\n;&|]{0,200}?(?<!stash )\bpush\b([^\n;&|]{0,1000})")
_ADDRESS = re.compile(r"\S*://\S*")  # it may hold a password


class GitWatch:
    """Watches the repository at `top`. `folder` keeps the state at the last `begin`, for use after a crash."""

    def __init__(self, top: Path, folder: Path) -> None:
        self._top = top
        self._saved = folder / "snapshot"
        self._before: Snapshot | None = None
        self._latest: Snapshot | None = None
        self._began: float | None = None
        self._pushes: list[str] = []

    def begin(self, block: str = "") -> None:
        """Start an action, whose code is `block`. What has changed until now is not part of it."""
        self._pushes = [_ADDRESS.sub("", arguments) for arguments in _PUSH.findall(block)]
        self._began = time.time()
        if self._latest is None:
            self._before = self._load()
        try:
            now = self._look()
            if self._before is None or not _have_same_files(now, self._before):
                self._save(now)
            self._before = now
        except (GitError, OSError):
            self._before = None
            self._latest = None
            with suppress(OSError):
                self._saved.unlink()

    def collect(self, until: float | None = None) -> dict[str, Any] | None:
        """What has changed since `begin`, as JSON, without what changed after the time `until`."""
        change = self._compare(until)
        return (change or {}) | {"pushes": self._pushes} if self._pushes else change

    def _compare(self, until: float | None) -> dict[str, Any] | None:
        if self._began is None and self._before is None:
            self._before = self._load()
        try:
            if self._before is None:
                return self._without_a_start()
            now = self._look()
            if _have_same_files(now, self._before):
                return None
            from generalagent.workspace.files.git.comparing import compare

            return compare(locate(self._top), self._before, now, self._began or self._before.taken, until)
        except (GitError, OSError) as error:
            return {"problem": str(error)}

    def _without_a_start(self) -> dict[str, Any] | None:
        if self._began is None and not self._saved.exists():
            return None
        try:
            locate(self._top)
        except GitError:
            return None  # a `.git` that is no repository
        return {"problem": "its earlier state could not be recorded"}

    def _look(self) -> Snapshot:
        if self._latest is None or not self._latest.is_current():
            self._latest = take(locate(self._top), self._latest or self._before)
        return self._latest

    def _save(self, snapshot: Snapshot) -> None:
        self._saved.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._saved.with_suffix(".new")
        draft.write_bytes(marshal.dumps(tuple(snapshot)))
        os.replace(draft, self._saved)

    def _load(self) -> Snapshot | None:
        try:
            return Snapshot(*marshal.loads(self._saved.read_bytes()))
        except (OSError, EOFError, ValueError, TypeError):
            return None


def _have_same_files(one: Snapshot, other: Snapshot) -> bool:
    return one is other or one.files == other.files

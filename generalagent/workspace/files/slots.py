"""The cache's folders. Each slot has the copies of one project, and serves one agent at a time."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_LONGEST_WAIT_FOR_A_RESUME = 30 * 86_400  # seconds for which a crashed action keeps its slot
_WAIT_FOR_A_DYING_KEEPER = 10.0  # seconds


class Slot:
    """A locked folder. Its `action` file tells of an action whose changes are not in its workspace yet."""

    def __init__(self, folder: Path) -> None:
        """Raises BlockingIOError if it is in use."""
        self.folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = os.open(folder / "action", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(self._lock)
            raise

    @property
    def is_gone(self) -> bool:
        return os.fstat(self._lock).st_nlink == 0

    def note_action(self, action: dict[str, Any] | None) -> None:
        os.pwrite(self._lock, json.dumps(action).encode() + b"\n", 0)  # only the first line is ever read

    def close(self) -> None:
        os.close(self._lock)


def action_in(folder: Path) -> dict[str, Any] | None:
    try:
        action: dict[str, Any] | None = json.loads((folder / "action").read_bytes().partition(b"\n")[0])
    except (OSError, ValueError):
        return None
    return action


def take_free(cache: Path, project: Path, workspace: str) -> Slot:
    """The project's first slot that is not in use, and that no other workspace's crashed action needs."""
    home = _home_of(cache, project)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "project").write_bytes(os.fsencode(project))
    number = 0
    while True:
        with suppress(BlockingIOError):
            slot = Slot(home / str(number))
            if _awaited_by(slot.folder) in (None, workspace):
                slot.note_action(None)
                return slot
            slot.close()
        number += 1


def take_back(cache: Path, project: Path, workspace: str) -> Slot | None:
    """The slot in which a workspace's latest action was watched."""
    began: dict[Path, float] = {}
    for folder in _home_of(cache, project).glob("[0-9]*"):
        action = action_in(folder)
        if action and action["workspace"] == workspace:
            began[folder] = action["began"]
    deadline = time.monotonic() + _WAIT_FOR_A_DYING_KEEPER
    while began and time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return Slot(max(began, key=began.__getitem__))
        time.sleep(0.01)
    return None


def forget_copies(cache: Path, project: Path) -> None:
    """Delete a project's copies, except those that an open or a crashed agent needs."""
    for folder in _home_of(cache, project).glob("[0-9]*"):
        _delete(folder)


def trim(cache: Path, limit: int) -> None:
    """Delete the copies of projects that are gone, and then those unused for longest, until the rest fits `limit`."""
    used: dict[Path, float] = {}
    for folder in cache.glob("*/[0-9]*"):
        with suppress(OSError):
            if os.path.isdir((folder.parent / "project").read_bytes()):
                used[folder] = (folder / "action").stat().st_mtime
            else:
                _delete(folder)
    for folder in sorted(used, key=used.__getitem__, reverse=True):
        size = _size_of(folder)
        if size > limit and _delete(folder):
            continue
        limit -= size


def _home_of(cache: Path, project: Path) -> Path:
    return cache / hashlib.sha256(os.fsencode(project)).hexdigest()[:24]


def _awaited_by(folder: Path) -> str | None:
    """The workspace that needs a slot when it is resumed."""
    action = action_in(folder)
    if action is None or time.time() - action["began"] > _LONGEST_WAIT_FOR_A_RESUME:
        return None
    return str(action["workspace"]) if os.path.exists(action["workspace"]) else None


def _delete(folder: Path) -> bool:
    try:
        slot = Slot(folder)
    except OSError:
        return False
    try:
        if _awaited_by(folder):
            return False
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        slot.close()
    if not any(folder.parent.glob("[0-9]*")):
        shutil.rmtree(folder.parent, ignore_errors=True)
    return True


def _size_of(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            size += path.lstat().st_size
    return size

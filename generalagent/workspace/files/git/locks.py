"""Takes git's lock on the index, and waits for the locks of other gits."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from generalagent.workspace.files.git.snapshot import GitError

_PATIENCE = 2.0  # seconds. An editor runs `git status` as soon as undo has changed the files.
_PAUSE = 0.02
_MARK = b"generalagent is undoing or redoing a turn. If it is not running, you can delete this file.\n"


class LockedError(GitError):
    def __init__(self, lock: Path) -> None:
        super().__init__(f"another git holds {lock}")


def wait_until_free(file: Path) -> None:
    lock = Path(f"{file}.lock")
    for _ in _attempts(lock):
        if not os.path.lexists(lock):
            return


@contextmanager
def holding(file: Path) -> Iterator[None]:
    """Hold git's lock on a file. Takes over the one that a killed undo has left."""
    lock = Path(f"{file}.lock")
    descriptor = _take(lock)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
        os.close(descriptor)


def _take(lock: Path) -> int:
    attempts = _attempts(lock)
    while True:
        next(attempts)
        _remove_if_abandoned(lock)
        try:
            descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        except FileExistsError:
            continue
        with suppress(OSError):  # unmarked, it is a lock like any git's
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.write(descriptor, _MARK)
        return descriptor


def _remove_if_abandoned(lock: Path) -> None:
    """The system ends a process's `flock` when it dies."""
    with suppress(OSError), lock.open("r+b") as file:
        if file.read(len(_MARK)) == _MARK:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                lock.unlink()


def _attempts(lock: Path) -> Iterator[None]:
    """Pauses between them, and raises when patience has run out."""
    deadline = time.monotonic() + _PATIENCE
    yield
    while time.monotonic() < deadline:
        time.sleep(_PAUSE)
        yield
    raise LockedError(lock)

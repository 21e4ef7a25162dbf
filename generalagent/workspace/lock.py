"""The lock that lets one process write to a workspace. Its file names the writer, and the newest entry that it stored.

SQLite takes a damaged or deleted write-ahead log for commits that were never made, and says nothing. After a crash,
the number in this file shows that they were.
"""

import fcntl
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from generalagent.errors import WorkspaceError

_WIDTH = 20  # of each number in the file
_WAIT_FOR_A_DEAD_WRITER = 3  # seconds
_WRITER = 0
_NEWEST_ENTRY = _WIDTH


class Lock:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "lock"
        self._newest_entry = 0
        with ExitStack() as descriptors:
            self._file = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            descriptors.callback(os.close, self._file)
            folder_descriptor = os.open(folder, os.O_RDONLY)
            descriptors.callback(os.close, folder_descriptor)
            self._take(folder_descriptor)
            self._descriptors = descriptors.pop_all()

    def _take(self, folder_descriptor: int) -> None:
        """A writer that was killed as it started a child leaves the lock with that child, for a moment."""
        deadline = time.monotonic() + _WAIT_FOR_A_DEAD_WRITER
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _lock_folder(folder_descriptor)
                return
            writer = self._read(_WRITER)
            if not _is_gone(writer) or time.monotonic() > deadline:
                if writer == os.getpid():
                    raise WorkspaceError(
                        f"The workspace in {self.path.parents[1]} is in use by another Agent of this program. "
                        "Go on with that one, or call its close() first."
                    )
                holder = f"process {writer}" if writer else "a process"
                raise WorkspaceError(
                    f"The workspace in {self.path.parents[1]} is in use by {holder}. "
                    "Close it there, or start another with --new."
                )
            time.sleep(0.01)

    def stat(self) -> os.stat_result:
        return os.fstat(self._file)

    def entry_before_crash(self) -> int:
        """The newest entry that the last writer stored, or 0 if it closed the workspace. Ask before `claim`."""
        return self._read(_NEWEST_ENTRY)

    def claim(self) -> None:
        """Put this process's id in the place of what the last writer left."""
        os.pwrite(self._file, f"{os.getpid():<{2 * _WIDTH}}".encode(), _WRITER)

    def note_entry(self, number: int) -> None:
        """Call it once that entry is committed."""
        if number > self._newest_entry:
            self._newest_entry = number
            with suppress(OSError):  # the commit stands without it
                os.pwrite(self._file, f"{number:<{_WIDTH}}".encode(), _NEWEST_ENTRY)

    def release(self) -> None:
        if self._newest_entry:
            with suppress(OSError):
                os.ftruncate(self._file, _NEWEST_ENTRY)
        self._descriptors.close()

    def _read(self, offset: int) -> int:
        text = os.pread(self._file, _WIDTH, offset).strip()
        return int(text) if text.isdigit() else 0


def _is_gone(pid: int) -> bool:
    import psutil

    return pid != 0 and not psutil.pid_exists(pid)


def _lock_folder(descriptor: int) -> None:
    """So that deleting the lock file lets no second writer in."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:  # NFS locks only what is open for writing
        pass

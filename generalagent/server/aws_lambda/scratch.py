"""The only folders that can be written on Lambda. They lie in /tmp, which is small and outlasts calls and crashes."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LARGEST_HOME = 100_000_000
_PREFIX = "generalagent-lambda-"
_OUTSIDE_HOME = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


class Scratch:
    """Gives this process and its children a HOME, which keeps caches warm, and a TMPDIR for each call."""

    def __init__(self) -> None:
        _remove_abandoned()
        self._root = tempfile.mkdtemp(prefix=_PREFIX)
        _lock(os.open(self._root, os.O_RDONLY))  # held until the process ends
        for name in _OUTSIDE_HOME:
            os.environ.pop(name, None)
        self._home = self._new_home()

    @contextmanager
    def for_call(self) -> Iterator[Path]:
        folder = self._new_folder("tmp-")
        _set_temporary_folder(folder.name)
        try:
            yield Path(folder.name)
        finally:
            _set_temporary_folder(self._root)
            folder.cleanup()
            if _size_of(self._home.name) > LARGEST_HOME or not os.path.isdir(self._home.name):
                self._home.cleanup()
                self._home = self._new_home()

    def _new_home(self) -> tempfile.TemporaryDirectory[str]:
        home = self._new_folder("home-")
        os.environ["HOME"] = home.name
        return home

    def _new_folder(self, prefix: str) -> tempfile.TemporaryDirectory[str]:
        os.makedirs(self._root, 0o700, exist_ok=True)  # a task may have emptied /tmp
        return tempfile.TemporaryDirectory(prefix=prefix, dir=self._root, ignore_cleanup_errors=True)


def _set_temporary_folder(folder: str) -> None:
    os.environ["TMPDIR"] = folder
    tempfile.tempdir = folder


def _lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_abandoned() -> None:
    """Remove the folders of handlers that were killed, as one is when memory runs out."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                _lock(descriptor)
                shutil.rmtree(folder, ignore_errors=True)
            finally:
                os.close(descriptor)


def _size_of(folder: str) -> int:
    """Count the room that it takes on the disk."""
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in [*folders, *files]:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total

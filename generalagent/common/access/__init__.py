"""Reads and writes a user's file through a child process. Nothing else in the host may open one.

Closing any descriptor of a file drops all of the process's POSIX locks on it, which ruins a SQLite database that the
host has open. Any name can be a link to that database, so no name is exempt.

Each function raises the OSError that `open` would, and ChildProcessError if the child fails.
Only ordinary files are read: a FIFO or a device is refused.
"""

import io
import marshal
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any

# Takes a path, and whether to make it as a folder. Gives a name for that very file, whatever links are changed later.
Reach = Callable[[Path, bool], AbstractContextManager[Path]]
_reach: ContextVar[Reach | None] = ContextVar("reach", default=None)


@contextmanager
def through(reach: Reach | None) -> Iterator[None]:
    """Meanwhile, look up each path as a sandbox does."""
    token = _reach.set(reach)
    try:
        yield
    finally:
        _reach.reset(token)


def reached(path: Path, make: bool = False) -> AbstractContextManager[Path]:
    reach = _reach.get()
    return reach(path, make) if reach else nullcontext(path)


def read_bytes(path: Path) -> bytes:
    with closing(_chunks(path)) as chunks:
        return b"".join(chunks)


def open_stream(path: Path) -> io.BufferedReader:
    """Open a big file, or one of which only the start is wanted. It cannot seek. Close it, to free the child."""
    return io.BufferedReader(_Stream(_chunks(path)))


def read_small(paths: Sequence[Path]) -> dict[Path, bytes]:
    """Read many files at once. Those that are empty, big or unreadable are left out: read them one by one."""
    from generalagent.common.access import connection

    names = marshal.dumps([os.fsencode(path.absolute()) for path in paths])
    answer = b"".join(connection.exchange("read_small", Path("/"), names))
    contents = marshal.loads(answer)
    return {path: content for path, content in zip(paths, contents, strict=True) if content is not None}


def append(path: Path, content: bytes) -> None:
    """Add to a file's end, making the file if there is none."""
    from generalagent.common.access import connection

    list(connection.exchange("append", path, content))  # the request is made only when its answer is read


def overwrite(path: Path, content: bytes) -> None:
    """Run `rewriting.overwrite` in a child."""
    from generalagent.common.access import connection

    with reached(path) as name:
        connection.complete("overwrite", name, content)


def _chunks(path: Path) -> Generator[bytes, None, None]:
    status = path.stat()  # first, so that a missing file costs no imports and no child
    from generalagent.common.access import child, connection

    child.require_ordinary(status, str(path))
    return _chunks_reached(path) if _reach.get() else connection.exchange("read", path)


def _chunks_reached(path: Path) -> Generator[bytes, None, None]:
    from generalagent.common.access import connection

    with reached(path) as name:
        yield from connection.exchange("read", name)


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO(next(chunks, b""))  # so that a file that cannot be opened fails here

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._chunk.readinto(buffer)
        if not count:
            self._chunk = io.BytesIO(next(self._chunks, b""))
            count = self._chunk.readinto(buffer)
        return count

    def close(self) -> None:
        self._chunks.close()
        super().close()

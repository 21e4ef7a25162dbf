"""The program that opens a user's files for the host, and the messages that the two exchange.

It is run by path, on a socket as its standard input, and imports little so that it starts quickly.
A request is a verb, a path and content. The answer is any number of chunks, then None or an error's number and cause.
"""

import errno
import marshal
import os
import select
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

IDLE_SECONDS = 2
_CHUNK = 1 << 18
_SMALL = 1 << 16
_HEADER = 8
_SOCKET = 0


def pack(message: "Any") -> bytes:
    data = marshal.dumps(message)
    return len(data).to_bytes(_HEADER) + data


def unpack(read: "Callable[[int], bytes]") -> "Any":
    """The next message. Raises EOFError if the other side ends before all of it has come."""
    size = int.from_bytes(_read_exactly(read, _HEADER))
    return marshal.loads(_read_exactly(read, size))


def _read_exactly(read: "Callable[[int], bytes]", size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        part = read(min(size - len(data), _CHUNK))
        if not part:
            raise EOFError
        data += part
    return data


def require_ordinary(status: os.stat_result, path: str) -> None:
    """Refuse a folder, and whatever could make a reader wait or read for ever."""
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not an ordinary file", path)


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _chunks(path: str | bytes) -> "Iterator[bytes]":
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        require_ordinary(os.fstat(descriptor), os.fsdecode(path))  # it may have been replaced since it was looked at
        while chunk := os.read(descriptor, _CHUNK):
            yield chunk
    finally:
        os.close(descriptor)


def _read(path: str, content: bytes) -> None:
    for chunk in _chunks(path):
        _write_all(_SOCKET, pack(chunk))


def _read_small(path: str, names: bytes) -> None:
    """Answer with one chunk: a list of each file's content, or None for one that is big or cannot be read."""
    contents = [_content_if_small(name) for name in marshal.loads(names)]
    _write_all(_SOCKET, pack(marshal.dumps(contents)))


def _content_if_small(path: bytes) -> bytes | None:
    try:
        status = os.stat(path)
        is_small = stat.S_ISREG(status.st_mode) and 0 < status.st_size <= _SMALL
        return b"".join(_chunks(path)) if is_small else None
    except OSError:
        return None


def _append(path: str, content: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK | os.O_NOCTTY, 0o666)
    try:
        _write_all(descriptor, content)
    finally:
        os.close(descriptor)


def _overwrite(path: str, content: bytes) -> None:
    import runpy

    common = os.path.dirname(os.path.dirname(__file__))
    rewriting = runpy.run_path(os.path.join(common, "rewriting.py"))  # the package cannot be imported here
    rewriting["overwrite"](path, content)


def _request_comes(within: float | None) -> bool:
    readable, _, _ = select.select([_SOCKET], [], [], within)
    return bool(readable)


def _serve() -> None:
    verbs = {"read": _read, "read_small": _read_small, "append": _append, "overwrite": _overwrite}
    patience = None  # the first request is sure to come
    while _request_comes(within=patience):
        verb, path, content = unpack(lambda size: os.read(_SOCKET, size))
        failure = None
        try:
            verbs[verb](os.fsdecode(path), content)
        except OSError as error:
            failure = (error.errno, error.strerror or str(error))
        _write_all(_SOCKET, pack(failure))
        patience = IDLE_SECONDS


if __name__ == "__main__":
    _serve()  # when the host is gone, this ends with an error that nobody sees

"""The host's end of `child.py`: starts such children, and keeps idle ones for the next request."""

import atexit
import errno
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Generator
from pathlib import Path
from typing import Any
from weakref import WeakSet

from generalagent.common.access import child

# The real interpreter, since a virtualenv's link to it may lie in the project, where a block can replace it.
_COMMAND = [os.path.realpath(sys.executable), "-S", "-P", "-B", child.__file__]
_NEEDED_TO_START = ("PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


class Connection:
    """One child, for one request at a time. Its exit status is never used: a host that ignores SIGCHLD gets none."""

    def __init__(self) -> None:
        self.user = _user()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._socket.setblocking(True)  # whatever default timeout the host has set
            theirs.setblocking(True)
            try:
                self._process = subprocess.Popen(
                    _COMMAND,
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ},
                    start_new_session=True,
                )
            except OSError as error:
                self._socket.close()
                raise _failure(f"could not start ({error.strerror})") from error
        _all.add(self)

    def ask(self, request: bytes) -> Any:
        """Send a request, and give the first message of the answer."""
        try:
            self._socket.sendall(request, _NO_SIGPIPE)
        except ConnectionError as error:
            raise _failure("ended early") from error
        return self.receive()

    def receive(self) -> Any:
        try:
            return child.unpack(self._socket.recv)
        except (EOFError, ConnectionError) as error:
            raise _failure("ended early") from error

    def finish(self) -> None:
        """Wait until the child has done what it was asked, and has ended."""
        self._socket.close()
        self._process.wait()

    def kill(self) -> None:
        self._process.kill()
        self.finish()

    def disown(self) -> None:
        """In a fork of the host, let go of a child that belongs to the host."""
        self._socket.close()
        self._process.returncode = 0


_all: WeakSet[Connection] = WeakSet()
_idle: deque[Connection] = deque()  # a deque needs no lock, which a fork or a signal could find held


def exchange(verb: str, path: Path, content: bytes = b"") -> Generator[bytes, None, None]:
    """The chunks of the answer to a request. A child that is left in mid-answer is ended."""
    request = _request(verb, path, content)
    connection, message = _ask_any(request)
    try:
        while isinstance(message, bytes):
            yield message
            message = connection.receive()
    except BaseException:
        connection.kill()
        raise
    _idle.append(connection)
    _raise_if_failed(message, path)


def complete(verb: str, path: Path, content: bytes) -> None:
    """Make a request that must be neither repeated nor cut short, even by Ctrl-C."""
    request = _request(verb, path, content)
    connection = Connection()
    try:
        message = connection.ask(request)
    finally:
        connection.finish()
    _raise_if_failed(message, path)


def _ask_any(request: bytes) -> tuple[Connection, Any]:
    """Ask an idle child, or else a new one. Return it, and the first message of its answer."""
    while True:
        reused = _take_idle()
        connection = reused or Connection()
        try:
            return connection, connection.ask(request)
        except BaseException as error:
            connection.kill()
            had_left = reused and isinstance(error, ChildProcessError)  # an idle child ends by itself
            if not had_left:
                raise


def _take_idle() -> Connection | None:
    while True:
        try:
            connection = _idle.popleft()
        except IndexError:
            return None
        if connection.user == _user():
            return connection
        connection.finish()  # it has rights that the host has given up, even the right to kill it


def _user() -> list[int]:
    return [os.geteuid(), os.getegid()]


def _request(verb: str, path: Path, content: bytes) -> bytes:
    return child.pack((verb, os.fsencode(path.absolute()), content))


def _raise_if_failed(message: Any, path: Path) -> None:
    if message is not None:
        number, cause = message
        raise OSError(number, cause, str(path))


def _failure(what: str) -> ChildProcessError:
    return ChildProcessError(errno.ECHILD, f"the process that opens files {what}")


def _end_idle() -> None:
    while connection := _take_idle():
        connection.kill()


def _disown_all() -> None:
    for connection in list(_all):
        connection.disown()
    _idle.clear()


atexit.register(_end_idle)
os.register_at_fork(after_in_child=_disown_all)

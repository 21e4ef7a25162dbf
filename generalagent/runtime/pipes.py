"""The pipes to a child process. They belong to no event loop, so a child lives across `asyncio.run` calls."""

import asyncio
import codecs
import json
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from generalagent.runtime.processes import Child

BACKLOG = 8000  # bytes of background jobs' output that are kept for the next block


class OutputPipe:
    """A child's stdout and stderr, in order.

    If it is `lasting`, a thread empties it between blocks, so that background jobs never stall.
    """

    def __init__(self, lasting: bool = True, path: Path | None = None) -> None:
        """With `path` it is a named pipe, which a child that is running already can open."""
        if path:
            os.mkfifo(path, 0o600)
            self._reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            self.writer = os.open(path, os.O_WRONLY)
        else:
            self._reader, self.writer = os.pipe()
        os.set_blocking(self._reader, False)
        self._backlog = b""
        self._lock = threading.Lock()
        self._idle = threading.Event()  # set between blocks
        self._closed = False
        self._keeper = threading.Thread(target=self._keep_empty, daemon=True) if lasting else None
        if self._keeper:
            self._keeper.start()

    @contextmanager
    def streaming(self, write: Callable[[str], None], earlier: bytes = b"") -> Iterator[None]:
        """Pass on output as it comes, and at the end whatever is already in the pipe. `earlier` is more backlog."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def pump() -> None:
            data = self._read()
            if data:
                write(decoder.decode(data))

        with self._lock:
            self._idle.clear()
            self._extend_backlog()
            backlog = (earlier + self._backlog)[-BACKLOG:]
            self._backlog = b""
        if backlog:
            write(f"[from background jobs]\n{backlog.decode(errors='replace').rstrip()}\n[from this block]\n")
        loop = asyncio.get_running_loop()
        loop.add_reader(self._reader, pump)
        try:
            yield
        finally:
            loop.remove_reader(self._reader)
            pump()  # one read takes all that a pipe can hold; a background job may never stop adding more
            write(decoder.decode(b"", final=True))
            self._idle.set()

    def hand_over(self) -> int:
        """Close it, and give a descriptor from which the rest can be read."""
        with self._lock:
            reader = os.dup(self._reader)
            self.close()
        return reader

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._idle.set()
            os.close(self.writer)
            if not self._keeper:
                os.close(self._reader)

    def _read(self) -> bytes:
        try:
            return os.read(self._reader, 1 << 20)
        except BlockingIOError:
            return b""

    def _extend_backlog(self) -> None:
        self._backlog = (self._backlog + self._read())[-BACKLOG:]

    def _keep_empty(self) -> None:
        watch = select.poll()
        watch.register(self._reader, select.POLLIN)
        while self._idle.wait() and not self._closed:
            if not self._backlog:
                time.sleep(0.05)  # between quick steps, this thread would only compete with them
            watch.poll(500)
            with self._lock:
                if self._idle.is_set() and not self._closed:
                    self._extend_backlog()
        os.close(self._reader)


class ChildGoneError(Exception):
    """The child ended before it answered."""


class NonsenseError(ChildGoneError):
    """The child does not keep to the protocol, and is as good as gone."""


class Channel:
    """Lines to and from a child, over a socket. Give it `theirs`, then call `connect`."""

    def __init__(self, longest_line: int = 1 << 20) -> None:
        self._longest_line = longest_line
        self._socket, self.theirs = socket.socketpair()
        self._socket.setblocking(False)
        self._buffer = bytearray()
        self.child: Child

    def connect(self, child: "Child") -> None:
        self.child = child
        self.theirs.close()

    async def write(self, data: bytes) -> None:
        try:
            await asyncio.get_running_loop().sock_sendall(self._socket, data)
        except OSError as error:
            raise ChildGoneError from error

    async def read_line(self) -> bytes:
        end = self._buffer.find(b"\n")
        while end < 0:
            searched = len(self._buffer)
            if searched > self._longest_line:
                raise NonsenseError
            await self._fill()
            end = self._buffer.find(b"\n", searched)
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    async def read_exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            await self._fill()
        data = bytes(memoryview(self._buffer)[:size])
        del self._buffer[:size]
        return data

    async def send(self, **message: object) -> None:
        await self.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any]:
        try:
            message = json.loads(await self.read_line())
        except (ValueError, RecursionError):
            raise NonsenseError from None
        if not isinstance(message, dict):
            raise NonsenseError
        return message

    def close(self) -> int:
        """End the child, if it still runs, and give its exit status."""
        self._socket.close()
        self.child.kill()
        return self.child.wait()

    async def _fill(self) -> None:
        loop = asyncio.get_running_loop()
        await asyncio.sleep(0)  # a child that never stops talking must not keep the time limit from coming
        while True:
            # The child's own forks can hold the socket open after it has died, so its status is polled too.
            ended = self.child.poll() is not None
            try:
                data = self._socket.recv(1 << 18)
            except BlockingIOError:
                if ended:
                    raise ChildGoneError from None
                await self._readable(loop)
                continue
            except OSError:
                data = b""
            if data:
                self._buffer += data
                return
            await self.ended(within=1)  # so that the status is its own
            raise ChildGoneError

    async def ended(self, within: float) -> None:
        """Give the child some seconds to exit by itself."""
        began = time.monotonic()
        while self.child.poll() is None:
            waited = time.monotonic() - began
            if waited >= within:
                return
            await asyncio.sleep(0.001 + waited / 10)

    async def _readable(self, loop: asyncio.AbstractEventLoop) -> None:
        woken = asyncio.Event()
        timer = loop.call_later(0.1, woken.set)
        descriptor = self._socket.fileno()
        loop.add_reader(descriptor, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()
            loop.remove_reader(descriptor)

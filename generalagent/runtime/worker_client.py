"""The agent's side of the Python worker: starts it, runs blocks in it, and stops them."""

import asyncio
import importlib.util
import os
import pickle
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from generalagent.common.fileio import cause
from generalagent.errors import ActionError
from generalagent.runtime.chunk_service import ChunkService
from generalagent.runtime.pipes import Channel, ChildGoneError, NonsenseError, OutputPipe
from generalagent.runtime.processes import Family, describe_exit
from generalagent.runtime.pythons import find_python
from generalagent.runtime.worker_replies import check_greeting, checked_reply

WorkerMessage = dict[str, Any]
Serve = Callable[[WorkerMessage], Awaitable[WorkerMessage]]  # runs a tool for the worker
_LONGEST_MESSAGE = 1 << 29  # bytes
_MOST_SAMPLES = 20
_GRACE = 2  # seconds that a block gets to stop by itself


def users_python(configured: str | None) -> list[str]:
    """The command for work outside a conversation, which has no project's `.venv` and no Python that it began with."""
    return list(find_python(configured).command)


def is_hosts_own(module: object) -> bool:
    """Whether a module is the host program's, and not a library's."""
    file = str(getattr(module, "__file__", None) or "")
    is_standard = file.startswith(os.path.dirname(os.__file__))
    return bool(file) and not is_standard and "site-packages" not in file


def _samples_of(value: object, depth: int = 3) -> Iterator[object]:
    """The value, and some of what it holds."""
    yield value
    if depth and isinstance(value, list | tuple | dict | set):
        for item in islice(value.values() if isinstance(value, dict) else value, _MOST_SAMPLES):
            yield from _samples_of(item, depth - 1)


class WorkerDiedError(ActionError):
    pass


class WorkerClient:
    """One worker process at a time. The protocol is a line of JSON each way; see `worker/main.py`."""

    def __init__(self, family: Family, blobs: Path) -> None:
        self._blobs = blobs
        self._family = family
        self._channel: Channel | None = None
        self.output = OutputPipe()
        self.version = ""
        self._pid = 0  # not the child's, if a wrapper such as `uv run` started it
        self._census: frozenset[int] = frozenset()
        self.last_reply: WorkerMessage = {}  # kept, since a request that is stopped cannot return it

    @property
    def alive(self) -> bool:
        return self._channel is not None and self._channel.child.poll() is None

    async def start(self, python: list[str], environment: Mapping[str, str], cwd: Path, **setup: object) -> None:
        self.stop()
        cloudpickle = importlib.util.find_spec("cloudpickle")
        assert cloudpickle and cloudpickle.origin
        channel = Channel(_LONGEST_MESSAGE)
        command = [*python, "-u", str(Path(__file__).with_name("worker") / "__main__.py")]
        command.append(str(Path(cloudpickle.origin).with_name("cloudpickle.py")))
        # The channel travels as stdin, since a wrapper such as `uv run` may close other descriptors.
        streams = (channel.theirs.fileno(), self.output.writer, self.output.writer)
        try:
            channel.connect(self._family.spawn_for_blocks(command, environment, cwd, streams))
        except OSError as error:
            raise ActionError(f"Cannot start {shlex.join(python)}: {cause(error)}. Check PYTHON_CMD.") from error
        self._channel = channel
        try:
            await channel.send(**setup, blobs=None if self._family.sandbox else str(self._blobs))
            ready = await channel.receive()
            check_greeting(ready)
        except BaseException as error:
            status = self.stop()
            if isinstance(error, ChildGoneError):
                raise ActionError(
                    f"{shlex.join(python)} {describe_exit(status)} as it started. PYTHON_CMD needs Python 3.8 or newer."
                ) from error
            raise
        self.version = ready["python"]
        self._pid = ready["pid"]

    async def request(self, operation: str, serve: Serve | None = None, **arguments: object) -> WorkerMessage:
        """Have the worker do something. Meanwhile `serve` answers its calls. Cancelling this stops the work."""
        channel = self._channel
        assert channel
        if serve:  # it runs the user's code; a save just goes on from the block before it
            self._census = self._family.census()
        census = self._census
        self.last_reply = {}
        try:
            await channel.send(operation=operation, **arguments)
            reply = await self._reply_after_calls(channel, operation, serve)
        except ChildGoneError as error:
            status = self.stop()
            self._family.end_since(census)
            fate = describe_exit(status)
            if isinstance(error, NonsenseError):
                fate = "was stopped, since it sent something too long or not understood"
            raise WorkerDiedError(f"The Python process {fate}.") from None
        except BaseException:
            await self._interrupt(channel, census)
            raise
        self.last_reply = reply
        return reply

    def pickled(self, value: object, maker: object) -> bytes:
        """A tool's value. The worker cannot import the host's own modules, so their classes travel whole."""
        import cloudpickle

        if self.version != "{} {}.{}".format(sys.implementation.name, *sys.version_info):
            return pickle.dumps(value, 4)  # it could not read our bytecode
        names = {getattr(thing, "__module__", "") for thing in (maker, *_samples_of(value))}
        names -= cloudpickle.list_registry_pickle_by_value()
        own = [sys.modules[name] for name in names if is_hosts_own(sys.modules.get(name))]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(value, 4))
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)

    def stop(self) -> int:
        channel = self._channel
        self._channel = None
        return channel.close() if channel else 0

    def close(self) -> None:
        self.stop()
        self.output.close()

    async def _interrupt(self, channel: Channel, census: frozenset[int]) -> None:
        try:
            self._family.signal(self._pid, signal.SIGUSR2)  # not SIGINT, which is ignored during os.system()
            self._family.end_since(census)
            with suppress(ChildGoneError, TimeoutError):
                async with asyncio.timeout(_GRACE):
                    self.last_reply = await self._reply_after_calls(channel, "stop", serve=None)
        finally:
            if not self.last_reply:
                self.stop()
            self._family.end_since(census)

    async def _reply_after_calls(self, channel: Channel, operation: str, serve: Serve | None) -> WorkerMessage:
        """The worker's reply to a request. Calls of tools may come before it, which only `serve` answers."""
        chunks = ChunkService(self._blobs)
        while True:
            message = await channel.receive()
            if "chunk" in message:
                await chunks.answer(channel, message)
            elif "call" not in message:
                return checked_reply(message, operation)
            elif serve:
                await channel.send(**await serve(message))

"""Lets an agent do one thing at a time, in a task that can be interrupted."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from generalagent.events import Event
from generalagent.events.bus import Bus, EventStream, Listener

T = TypeVar("T")


class OneAtATime:
    def __init__(self, bus: Bus, callbacks: Sequence[Listener]) -> None:
        self._bus = bus
        self._callbacks = callbacks
        self._task: asyncio.Task[Any] | None = None
        self._streams: weakref.WeakSet[EventStream] = weakref.WeakSet()

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]], listener: Listener) -> T:
        """Wait for whatever is under way, and then do `work`, whose events go to `listener` and the callbacks."""
        await self.wait()
        caller = asyncio.current_task()
        assert caller
        cancellations = caller.cancelling()
        with self._bus.listening([listener, *self._callbacks]):
            task = asyncio.create_task(work())
            self._task = task
            try:
                result = await task
            finally:
                self._task = None
        if caller.cancelling() > cancellations:  # the work absorbed it in order to end cleanly
            raise asyncio.CancelledError
        return result

    async def events_of(self, start: Callable[[Listener], Coroutine[Any, Any, object]]) -> AsyncGenerator[Event, None]:
        """The work waits for the reader, and leaving early interrupts it."""
        stream = EventStream(start)
        self._streams.add(stream)
        try:
            while event := await stream.next():
                yield event
        finally:
            await stream.close()

    def interrupt(self) -> None:
        if self._task:
            self._task.cancel()

    async def wait(self) -> None:
        """Return once nothing is under way."""
        for stream in list(self._streams):
            if stream.reader is asyncio.current_task():  # its turn waits for this very task, which has moved on
                await stream.close()
        while self._task:
            await asyncio.wait([self._task])
            await asyncio.sleep(0)

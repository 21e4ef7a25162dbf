"""Lets an agent do one thing at a time, in a task that can be interrupted.

A second caller on the same event loop waits. One whose wait might never end is refused: a caller on another loop or
thread, and one that the work under way is itself waiting for.
"""

import asyncio
import inspect
import threading
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from generalagent import events
from generalagent.errors import BusyError
from generalagent.events.awaiting import is_awaited_by_us
from generalagent.events.bus import Bus, EventStream, Listener
from generalagent.events.types import Event

T = TypeVar("T")
_GRACE = 0.5  # seconds in which a callback that has started a task may still return without waiting for it
_BETWEEN_LOOKS = 0.02  # seconds
_LOOKS_AT_ANOTHER_THREAD = 500  # it may never get on, as when its tool cannot be stopped or it waits for this thread
_FROM_ELSEWHERE = "This agent is busy in another thread or event loop. Wait for that, or give each its own agent."
_FROM_WITHIN = (
    "An agent cannot be used from its own callback, tool or `approve` while the turn waits for that. "
    "Use another agent, `steer`, or wait for the turn's end."
)
_FROM_READER = (
    "An agent cannot be used from the loop over its own `stream`, since the turn waits for that loop. "
    "Use another agent, `steer`, or close the stream first."
)


@dataclass(frozen=True, eq=False)
class _Hold:
    """An agent's being busy."""

    loop: asyncio.AbstractEventLoop
    thread: int
    ended: asyncio.Event


_within: ContextVar[tuple[_Hold, ...]] = ContextVar("within", default=())  # what this task was started under
_reading: ContextVar[object] = ContextVar("reading", default=None)  # the event that this task was started for


class OneAtATime:
    def __init__(self, bus: Bus, callbacks: Sequence[Listener]) -> None:
        self._bus = bus
        self._callbacks = callbacks
        self._lock = threading.Lock()
        self._hold: _Hold | None = None
        self._task: asyncio.Task[Any] | None = None
        self._streams: weakref.WeakSet[EventStream] = weakref.WeakSet()
        self._with_readers: set[object] = set()  # a mark for each event whose reader has not asked for the next

    @property
    def is_busy(self) -> bool:
        return self._hold is not None

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        """Wait for whatever is under way, and then keep others out."""
        hold = _Hold(asyncio.get_running_loop(), threading.get_ident(), asyncio.Event())
        while self._hold is not hold:
            await self.wait()
            with self._lock:
                self._hold = self._hold or hold
        outer = _within.get()
        _within.set((*outer, hold))
        try:
            yield
        finally:
            _within.set(outer)
            self._hold = None
            hold.ended.set()

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]], listener: Listener) -> T:
        """Do `work` once nothing else is under way. Its events go to `listener` and the callbacks."""
        caller = asyncio.current_task()
        assert caller
        async with self.holding():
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
                with self._waiting_for_reader(event):
                    yield event
        finally:
            await stream.close()

    @contextmanager
    def _waiting_for_reader(self, event: Event) -> Iterator[None]:
        mark = object()
        _reading.set(mark)
        if not isinstance(event, events.TurnFinished | events.TurnFailed):
            self._with_readers.add(mark)
        try:
            yield
        finally:
            self._with_readers.discard(mark)

    def interrupt(self) -> None:
        """It may be called from any thread."""
        hold = self._hold
        task = self._task
        if not (hold and task):
            return
        # A task that is cancelled before its first line could not end cleanly.
        work = task.get_coro()
        is_yet_to_begin = inspect.iscoroutine(work) and inspect.getcoroutinestate(work) == inspect.CORO_CREATED
        if not is_yet_to_begin and hold.thread == threading.get_ident():
            task.cancel()
            return
        with suppress(RuntimeError):  # its loop has just closed
            hold.loop.call_soon_threadsafe(task.cancel)

    async def stop(self) -> None:
        """Interrupt what is under way. If that is in another thread, wait here for its end."""
        self.interrupt()
        hold = self._hold
        if hold is None or hold.thread == threading.get_ident() or hold in _within.get():
            return
        for _ in range(_LOOKS_AT_ANOTHER_THREAD):
            if self._hold is not hold:
                return
            await asyncio.sleep(_BETWEEN_LOOKS)

    async def wait(self) -> None:
        """Return once nothing is under way. Raises BusyError where that might never be."""
        for stream in list(self._streams):
            if stream.reader is asyncio.current_task():  # its turn waits for this very task, which has moved on
                await stream.close()
        while hold := self._hold:
            is_within = hold in _within.get()
            if hold.loop is not asyncio.get_running_loop():
                raise BusyError(_FROM_WITHIN if is_within else _FROM_ELSEWHERE)
            is_from_reader = _reading.get() in self._with_readers
            with suppress(TimeoutError):
                async with asyncio.timeout(_GRACE if is_within or is_from_reader else None):
                    await hold.ended.wait()
            if hold.ended.is_set():
                continue
            if _reading.get() in self._with_readers:
                raise BusyError(_FROM_READER)
            if is_within and is_awaited_by_us():
                raise BusyError(_FROM_WITHIN)

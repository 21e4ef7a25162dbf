"""Delivers the one event stream to sync and async listeners, in order."""

import asyncio
import contextvars
import inspect
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from generalagent import events
from generalagent.events.awaiting import resolved as resolved
from generalagent.events.types import Event

Listener = Callable[[Event], object]


class Bus:
    """`emit` is sync, so that a sync `parse` can show its output live. `drain` waits for async listeners."""

    def __init__(self) -> None:
        self._listeners: Sequence[Listener] = ()
        self._early: list[Event] = []
        self._waiting: deque[Awaitable[object]] = deque()
        self._pump: asyncio.Task[None] | None = None  # awaits what is waiting, in order
        self._context = contextvars.Context()
        self._failure: Exception | None = None

    @contextmanager
    def listening(self, listeners: Sequence[Listener]) -> Iterator[None]:
        # Listeners run in the caller's context: what they print must not be taken for an action's output.
        self._context = contextvars.copy_context()
        self._listeners = listeners
        try:
            yield
        finally:
            self._listeners = ()
            self._failure = None
            if self._pump:
                self._pump.cancel()
                self._pump = None
            while self._waiting:
                unheard = self._waiting.pop()
                if inspect.iscoroutine(unheard):
                    unheard.close()

    def take_early(self) -> list[Event]:
        """The events from between turns, such as what a resume could not restore."""
        early = self._early
        self._early = []
        return early

    def emit(self, event: Event) -> None:
        if not self._listeners:
            self._early.append(event)
        for listener in self._listeners:
            outcome = self._context.copy().run(listener, event)
            if outcome is not None and inspect.isawaitable(outcome):
                self._waiting.append(outcome)
                if self._pump is None:
                    self._pump = asyncio.create_task(self._deliver(), context=self._context.copy())

    def emit_aside(self, event: Event) -> None:
        """Emit from work that a listener's error must not stop, such as a save. The next `drain` raises the error."""
        try:
            self.emit(event)
        except Exception as error:
            self._failure = self._failure or error

    async def drain(self) -> None:
        """Wait until the async listeners have heard everything, and raise a listener's error if there was one."""
        failure = self._failure
        if failure:
            self._failure = None
            raise failure
        if self._pump:
            try:
                await asyncio.shield(self._pump)
            except Exception:
                self._pump = None
                raise

    async def _deliver(self) -> None:
        while self._waiting:
            await resolved(self._waiting.popleft())
        self._pump = None


class EventStream:
    """A turn's events, pulled by one reader. The turn waits until each has been dealt with."""

    def __init__(self, start: Callable[[Listener], Coroutine[Any, Any, object]]) -> None:
        self.reader = asyncio.current_task()
        self._queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._dealt_with = asyncio.Event()
        self._closed = False
        self._turn = asyncio.create_task(start(self._relay))
        self._turn.add_done_callback(lambda _: self._queue.put_nowait(None))

    async def _relay(self, event: Event) -> None:
        self._queue.put_nowait(event)
        if not self._closed and not isinstance(event, events.TurnFinished | events.TurnFailed):
            self._dealt_with.clear()
            await self._dealt_with.wait()

    async def next(self) -> Event | None:
        """Return the next event, or None after the last. If the turn failed, that is when its error is raised."""
        self._dealt_with.set()
        event = await self._queue.get()
        if isinstance(event, events.TurnFinished | events.TurnFailed):
            await asyncio.wait([self._turn])
        elif event is None and not self._turn.cancelled():
            self._turn.result()
        return event

    async def close(self) -> None:
        self._closed = True
        self._turn.cancel()
        self._dealt_with.set()
        await asyncio.gather(self._turn, return_exceptions=True)

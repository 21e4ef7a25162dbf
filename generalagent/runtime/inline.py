"""Calls a user's sync or async function so that the time limit and Ctrl-C reach it.

A sync function runs on the event loop's own thread, because what it closes over (an SQLite connection, say) may work
only there. It holds up the loop, so signals stand in for cancellation.
"""

import asyncio
import inspect
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from types import FrameType
from typing import Any

from generalagent.events.bus import resolved

time_limit: ContextVar[asyncio.Timeout | None] = ContextVar("time_limit", default=None)  # it may be put off
_UNTIL_CANCELLED = 0.1  # seconds of sleep, in which a timeout or a cancellation that is due arrives
_SOONEST = 0.001  # seconds; a timer that is set to 0 is switched off


class _Unwind(BaseException):
    """Raised by a signal's handler, to leave the user's sync function."""


_running = 0  # sync functions that hold up the main thread's event loop


def unwind() -> None:
    """For a signal's handler: leave the sync function that is running, if one is, so that a cancellation can arrive."""
    if _running:
        raise _Unwind


@contextmanager
def clock_stopped() -> Iterator[None]:
    """While the user is asked something, the running action's time does not pass."""
    limit = time_limit.get()
    due = limit.when() if limit else None
    if limit is None or due is None or limit.expired():
        yield
        return
    began = time.monotonic()
    limit.reschedule(None)
    try:
        yield
    finally:
        limit.reschedule(due + time.monotonic() - began)


async def call(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await resolved(function(*arguments, **keywords))
    gets_signals = threading.current_thread() is threading.main_thread()
    try:
        with _signals() if gets_signals else nullcontext():
            value = function(*arguments, **keywords)
    except _Unwind:
        await asyncio.sleep(_UNTIL_CANCELLED)
        raise asyncio.CancelledError from None
    except Exception:
        await _meet_deadline()
        raise
    value = await resolved(value)
    await _meet_deadline()
    return value


async def call_in_thread(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """A thread cannot be stopped. At the time limit it is left to end by itself, and does not hold up the exit."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()
    errors: list[BaseException] = []  # a future cannot carry each kind: StopIteration would never arrive

    def work() -> None:
        try:
            outcome.set_result(function(*arguments, **keywords))
        except BaseException as error:
            errors.append(error)
            outcome.set_result(None)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    value = await asyncio.wrap_future(outcome)
    if errors:
        raise errors[0]
    return await resolved(value)


async def _meet_deadline() -> None:
    """A function that could not be stopped at its time limit has still run past it."""
    limit = time_limit.get()
    due = limit.when() if limit else None
    if due is not None and time.monotonic() > due:
        await asyncio.sleep(_UNTIL_CANCELLED)


@contextmanager
def _signals() -> Iterator[None]:
    """Have Ctrl-C and the deadline raise `_Unwind`. Afterwards the host gets its own handlers and timer back."""
    global _running
    on_interrupt = signal.getsignal(signal.SIGINT)

    def handle(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and callable(on_interrupt):
            on_interrupt(number, frame)
        raise _Unwind

    began = time.monotonic()
    limit = time_limit.get()
    due = limit.when() if limit else None
    allowed = max(due - began, _SOONEST) if due else 0
    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGALRM)}
    outer_timer, interval = signal.setitimer(signal.ITIMER_REAL, allowed)
    _running += 1
    try:
        yield
    finally:
        _running -= 1
        elapsed = time.monotonic() - began
        left = max(outer_timer - elapsed, _SOONEST) if outer_timer else 0
        signal.setitimer(signal.ITIMER_REAL, left, interval)
        for number, handler in previous.items():
            signal.signal(number, handler)

"""Runs async work from sync code, even where an event loop is running already, as in a notebook."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T], interrupt: Callable[[], None]) -> T:
    """Ctrl-C calls `interrupt`, and is raised once the work has ended."""
    if not _is_loop_running():
        return _run(work)
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(contextvars.copy_context().run, _run, work)
        try:
            return outcome.result()
        except KeyboardInterrupt:
            interrupt()
            raise


def _run(work: Coroutine[Any, Any, T]) -> T:
    """Unlike `asyncio.run`, it leaves the host the event loop that it has set for this thread."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)


def _is_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True

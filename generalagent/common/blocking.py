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
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(contextvars.copy_context().run, asyncio.run, work)
        try:
            return outcome.result()
        except KeyboardInterrupt:
            interrupt()
            raise


def _is_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True

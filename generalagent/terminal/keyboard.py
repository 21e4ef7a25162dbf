"""Has Ctrl-C interrupt a turn."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interrupting(interrupt: Callable[[], object]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    previous = signal.signal(signal.SIGINT, lambda number, frame: loop.call_soon_threadsafe(interrupt))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)

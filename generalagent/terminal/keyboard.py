"""Has Ctrl-C interrupt a turn."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType


def interrupting(interrupt: Callable[[], object]) -> AbstractContextManager[None]:
    loop = asyncio.get_running_loop()
    return _handling(lambda number, frame: loop.call_soon_threadsafe(interrupt))


def raising_at_once() -> AbstractContextManager[None]:
    """For slow work that holds up the event loop, and can be dropped: Ctrl-C raises KeyboardInterrupt."""
    return _handling(signal.default_int_handler)


@contextmanager
def _handling(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)

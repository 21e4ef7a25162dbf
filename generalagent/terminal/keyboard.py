"""Handles the keyboard during a turn: Ctrl-C interrupts it, and other keys wait unseen."""

import asyncio
import signal
import termios
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from generalagent.approval.tty import local_modes


@contextmanager
def during_turn(interrupt: Callable[[], object], hide_keys: bool) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        previous = signal.signal(signal.SIGINT, lambda number, frame: loop.call_soon_threadsafe(interrupt))
        stack.callback(signal.signal, signal.SIGINT, previous)
        if hide_keys:
            stack.enter_context(local_modes(0, off=termios.ECHO))
        yield

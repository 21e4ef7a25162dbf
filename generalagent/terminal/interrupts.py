"""Turns Ctrl-C into the interruption of the agent's turn."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from generalagent.agent import Agent


@contextmanager
def interrupting(agent: Agent) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    previous = signal.signal(signal.SIGINT, lambda number, frame: loop.call_soon_threadsafe(agent.interrupt))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)

"""Pruning leaves the chunks that an unfinished save has written, though no record names them yet."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from generalagent.interpreter import Interpreter
from generalagent.settings import Settings
from tests.support import make_agent, turn

LARGE = 1_500_000  # the store's limit is 1 MB
BLOBS = Path("../w/.generalagent/blobs")


class Slow(Interpreter):
    """Stores a chunk early in its save, as Python does, and names it only at the end."""

    match_template = "<slow/>"
    NAME = "5" * 64

    def __init__(self):
        self.wait = None
        self._state = None

    def parse(self, string):
        return "", False

    async def settle(self):
        if self.wait:
            BLOBS.mkdir(exist_ok=True)
            (BLOBS / self.NAME).write_bytes(bytes(LARGE))
            await self.wait()
            self._state = self.NAME

    def save_state(self):
        return self._state


def two_interrupts(agent, slow, replies):
    """Gives whether the slow save's chunk is there after the turn."""

    async def main():
        def listener(event):
            if event.type == "progress" and event.text == "Saving state":
                asyncio.get_running_loop().call_soon(agent.interrupt)

        agent.model.replies = replies
        await agent.listen("go", listener)
        return (BLOBS / slow.NAME).exists()

    return asyncio.run(main())


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr("generalagent.loop.checkpoint.QUICK", 0.05)
    return Slow()


def with_slow(slow):
    return make_agent("../w", output_interpreters=[slow], settings=replace(Settings(), snapshot_mb=1))


def test_the_chunks_of_a_steps_save_that_is_under_way_stay(slow):
    slow.wait = lambda: asyncio.Event().wait()
    assert two_interrupts(with_slow(slow), slow, ["<slow/>", "Done."])


def test_the_chunks_of_a_turns_last_save_that_is_under_way_stay(slow):
    def answer(request):
        slow.wait = lambda: asyncio.Event().wait()
        return "Done."

    assert two_interrupts(with_slow(slow), slow, ["<slow/>", answer])


def test_the_chunks_of_a_save_that_was_cut_short_stay(slow):
    async def cancelled():
        raise asyncio.CancelledError  # as when its event loop is shut down

    slow.wait = cancelled
    turn(with_slow(slow), "<slow/>", "Done.")
    assert (BLOBS / slow.NAME).exists()

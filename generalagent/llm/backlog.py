"""Lets a reader that has fallen behind a stream catch up, by giving it the waiting text in one piece."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import groupby

from generalagent.llm.base import Chunk

_BEHIND = 100  # waiting chunks; fewer are passed on as they came
_MOST_WAITING = 2_000


async def catching_up(chunks: AsyncGenerator[Chunk, None]) -> AsyncGenerator[Chunk, None]:
    """Give the same reply, read ahead. Nothing is held back to wait for more, and an error keeps its place."""
    waiting: list[Chunk] = []
    has_news = asyncio.Event()
    has_room = asyncio.Event()

    async def read_ahead() -> None:
        async with aclosing(chunks):
            async for chunk in chunks:
                waiting.append(chunk)
                has_news.set()
                if len(waiting) >= _MOST_WAITING:
                    has_room.clear()
                    await has_room.wait()

    reading = asyncio.create_task(read_ahead())
    reading.add_done_callback(lambda _: has_news.set())
    try:
        while waiting or not reading.done():
            await has_news.wait()
            has_news.clear()
            batch = waiting.copy()
            waiting.clear()
            has_room.set()
            if len(batch) >= _BEHIND:
                batch = list(_joined(batch))
            for chunk in batch:
                yield chunk
        reading.result()
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)


def _joined(batch: list[Chunk]) -> Iterator[Chunk]:
    """Make each run of text one chunk."""
    for kind, run in groupby(batch, key=type):
        if kind is str:
            yield "".join(map(str, run))
        else:
            yield from run

"""Reads a stream ahead, so that a reader that has fallen behind can take all that is waiting in one piece."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import groupby

from generalagent.llm.base import Chunk

_BEHIND = 100  # chunks at once; fewer are passed on as they came
_MOST_WAITING = 2_000  # pieces


async def read_ahead(pieces: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    """The same bytes. Nothing is held back to wait for more, and an error keeps its place."""
    waiting: list[bytes] = []
    has_news = asyncio.Event()
    has_room = asyncio.Event()

    async def read() -> None:
        async with aclosing(pieces):
            async for piece in pieces:
                waiting.append(piece)
                has_news.set()
                if len(waiting) >= _MOST_WAITING:
                    has_room.clear()
                    await has_room.wait()

    reading = asyncio.create_task(read())
    reading.add_done_callback(lambda _: has_news.set())
    try:
        while waiting or not reading.done():
            await has_news.wait()
            has_news.clear()
            data = b"".join(waiting)
            waiting.clear()
            has_room.set()
            if data:
                yield data
        reading.result()
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)


def joined_if_many(chunks: list[Chunk]) -> Iterator[Chunk]:
    for kind, run in groupby(chunks, key=type):
        if kind is str and len(chunks) >= _BEHIND:
            yield "".join(map(str, run))
        else:
            yield from run

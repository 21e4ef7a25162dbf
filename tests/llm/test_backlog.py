import asyncio
import itertools
from contextlib import aclosing

import pytest

from generalagent.events import Reasoning
from generalagent.llm.backlog import catching_up
from generalagent.llm.base import Finish


async def at_once(chunks, error=None):
    for chunk in chunks:
        yield chunk
    if error:
        raise error


def read(source, into):
    async def main():
        async for chunk in catching_up(source):
            into.append(chunk)

    asyncio.run(main())
    return into


def test_a_few_chunks_come_as_they_are():
    assert read(at_once("abc"), []) == ["a", "b", "c"]


def test_a_backlog_is_joined_in_order():
    chunks = [*"a" * 200, Reasoning("hm"), *"b" * 200, Finish()]
    assert read(at_once(chunks), []) == ["a" * 200, Reasoning("hm"), "b" * 200, Finish()]


def test_an_error_comes_after_the_text_before_it():
    seen = []
    with pytest.raises(KeyError):
        read(at_once("ab", KeyError()), seen)
    assert seen == ["a", "b"]


def test_a_stalled_stream_holds_nothing_back_and_is_closed_with_its_reader():
    closed = []

    async def stalling():
        try:
            yield "a"
            await asyncio.Event().wait()
        finally:
            closed.append(True)

    async def main():
        async with aclosing(catching_up(stalling())) as chunks:
            assert await anext(chunks) == "a"
        assert closed

    asyncio.run(main())


def test_it_reads_only_so_far_ahead():
    async def main():
        async with aclosing(catching_up(at_once(itertools.repeat("a", 100_000)))) as chunks:
            return await anext(chunks)

    assert len(asyncio.run(main())) == 2_000

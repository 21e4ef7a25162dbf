import asyncio
import gzip
import itertools
import ssl
from contextlib import aclosing

import anyio
import pytest

from generalagent.errors import TransientError
from generalagent.events import Reasoning
from generalagent.llm import OpenAIModel
from generalagent.llm.backlog import joined_if_many, read_ahead
from generalagent.llm.base import Request
from generalagent.llm.sse_decoding import SseDecoder, event_batches


async def at_once(pieces, error=None):
    for piece in pieces:
        yield piece
    if error:
        raise error


async def stalling(piece, closed):
    try:
        yield piece
        await asyncio.Event().wait()
    finally:
        closed.append(True)


def read(stream, into):
    async def main():
        async for item in stream:
            into.append(item)

    asyncio.run(main())
    return into


def test_a_few_chunks_come_as_they_are():
    assert list(joined_if_many(["a", "b"])) == ["a", "b"]


def test_many_chunks_are_joined_in_order():
    chunks = [*"a" * 200, Reasoning("hm"), *"b" * 200]
    assert list(joined_if_many(chunks)) == ["a" * 200, Reasoning("hm"), "b" * 200]


def test_an_error_comes_after_the_bytes_before_it():
    seen = []
    with pytest.raises(KeyError):
        read(read_ahead(at_once([b"a", b"b"], KeyError())), seen)
    assert seen == [b"ab"]


def test_a_stalled_stream_holds_nothing_back_and_is_closed_with_its_reader():
    closed = []

    async def main():
        async with aclosing(read_ahead(stalling(b"a", closed))) as pieces:
            assert await anext(pieces) == b"a"
        assert closed

    asyncio.run(main())


def test_it_reads_only_so_far_ahead():
    async def main():
        async with aclosing(read_ahead(at_once(itertools.repeat(b"a", 100_000)))) as pieces:
            return await anext(pieces)

    assert len(asyncio.run(main())) == 2_000


@pytest.mark.parametrize("size", [1, 2, 3, 1000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_events_do_not_depend_on_line_ends_or_cuts(size, line_end):
    text = (
        "\ufeffdata: größe\u2028!\n\n: a comment\n\nevent: ping\ndata: alive\n\n"
        "id: 1\nevent: text\ndata:two\ndata:lines\n\ndata:\n\ndata: last\n\ndata: cut o"
    )
    data = text.replace("\n", line_end).encode()
    decoder = SseDecoder()
    events = [event for start in range(0, len(data), size) for event in decoder.feed(data[start : start + size])]
    assert events == ["größe\u2028!", "two\nlines", "last"]


def test_done_ends_a_stream_that_stays_open():
    body = stalling(b"data: 1\n\ndata: [DONE]\n\ndata: 2\n\n", [])
    assert read(event_batches(body), []) == [["1"]]


def test_a_fault_after_done_is_none():
    body = at_once([b"data: 1\n\ndata: [DONE]\n\n"], ConnectionError())
    assert read(event_batches(body), []) == [["1"]]


@pytest.mark.parametrize("fault", [ssl.SSLError(), anyio.EndOfStream()])
def test_a_fault_of_tls_in_mid_stream_is_a_passing_one(server, monkeypatch, fault):
    server.default = "Fine."
    monkeypatch.setattr("generalagent.llm.sse_decoding.read_ahead", lambda body: at_once([], fault))
    with pytest.raises(TransientError):
        read(OpenAIModel("m").stream(Request("", [])), [])


def test_a_compressed_stream_is_read(site):
    event = b'data: {"choices": [{"delta": {"content": "Fine."}, "finish_reason": "stop"}]}\n\n'
    site.pages["/chat/completions"] = (200, "text/event-stream", gzip.compress(event), ("Content-Encoding", "gzip"))
    assert "Fine." in read(OpenAIModel("m", base_url=site.url).stream(Request("", [])), [])


@pytest.mark.parametrize("data", [b"Overloaded", b'"Overloaded"', b'{"error": "Overloaded"}'])
def test_an_event_that_is_named_as_an_error_is_one_whatever_it_holds(data):
    assert SseDecoder().feed(b"event: error\ndata: %b\n\n" % data) == ['{"error": "Overloaded"}']

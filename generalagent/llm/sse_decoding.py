"""Reads server-sent events that hold JSON, all that have arrived at a time.

The SDKs' readers pass each line through several generators, which is a sixth of the time of a long, fast reply.
"""

import asyncio
import codecs
import io
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress

from generalagent.llm.backlog import read_ahead

_LAST_BYTES = 0.1  # seconds that a body gets to end after [DONE], which lets the connection be used again


class SseDecoder:
    def __init__(self) -> None:
        self.is_done = False  # [DONE] has come
        self._text = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
        self._unfinished: list[str] = []  # the parts of the last line
        self._name = ""
        self._data: list[str] = []

    def feed(self, data: bytes, final: bool = False) -> list[str]:
        """The data of each event that these bytes complete, without pings."""
        *lines, rest = self._text.decode(data, final).split("\n")
        if lines:
            lines[0] = "".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        self._unfinished.append(rest)
        events = []
        for line in lines:
            if not line:
                event = "\n".join(self._data).strip()
                if event.startswith("[DONE]"):
                    self.is_done = True
                    break
                if event and self._name == "error":
                    events.append(_as_error(event))
                elif event and self._name != "ping":
                    events.append(event)
                self._name = ""
                self._data.clear()
            elif line.startswith("data:"):
                self._data.append(line.removeprefix("data:"))
            elif line.startswith("event:"):
                self._name = line.removeprefix("event:").strip()
        return events


def _as_error(data: str) -> str:
    """An event that is named as an error may hold anything. This gives the JSON that other errors have."""
    try:
        value = json.loads(data)
    except ValueError:
        value = data
    is_usual = isinstance(value, dict) and value.get("error")
    return data if is_usual else json.dumps({"error": value})


async def event_batches(body: AsyncGenerator[bytes, None]) -> AsyncGenerator[list[str], None]:
    decoder = SseDecoder()
    async with aclosing(read_ahead(body)) as pieces:
        async for data in pieces:
            yield decoder.feed(data)
            if decoder.is_done:
                await _drain(pieces)
                return
    yield decoder.feed(b"", final=True)


async def _drain(pieces: AsyncIterator[bytes]) -> None:
    with suppress(Exception):  # the reply is complete, whatever becomes of the connection
        async with asyncio.timeout(_LAST_BYTES):
            async for _ in pieces:
                pass

"""Posts a request through OpenAI's or Anthropic's SDK, which work alike, and reads the reply as it streams."""

import json
import ssl
from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, NamedTuple, Protocol

from generalagent.common import network
from generalagent.common.text import well_formed
from generalagent.errors import ModelError
from generalagent.llm import ollama_server
from generalagent.llm.backlog import joined_if_many
from generalagent.llm.base import Chunk, Finish, Request, in_thread
from generalagent.llm.dialect import Dialect
from generalagent.llm.hosted import HostedModel
from generalagent.llm.report import INSIDE_A_REPLY, is_error
from generalagent.llm.sse_decoding import event_batches

_CONNECT_SECONDS = 10


class ReplyReader(Protocol):
    """Reads one reply in one wire format. A reply that comes whole is a single event."""

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        """Give the text and the reasoning in an event."""

    def finish(self) -> Finish | None:
        """Say how the reply ended, or give None if it was dropped."""


class Post(NamedTuple):
    """A request in one wire format, and the reader for its reply."""

    path: str
    body: dict[str, Any]
    reader: ReplyReader


class SseModel(HostedModel):
    """A provider whose API other servers speak too."""

    _dialect = Dialect()

    @abstractmethod
    def _post(self, request: Request, dialect: Dialect) -> Post:
        """Write the request."""

    @abstractmethod
    def _dialect_after(self, error: ModelError, request: Request, dialect: Dialect) -> Dialect | None:
        """Give a dialect in which the refused request might be taken, if the error points to one."""

    async def _send(self, request: Request) -> AsyncGenerator[Chunk, None]:
        dialect = self._dialect
        errors: dict[Dialect, ModelError] = {}
        while dialect not in errors:
            path, body, reader = self._post(request, dialect)
            body = {name: value for name, value in body.items() if name not in dialect.left_out}
            async with aclosing(self._ask(path, body, reader)) as reply:
                try:
                    first = await anext(reply)
                except StopAsyncIteration:
                    return
                except ModelError as error:
                    errors[dialect] = error
                    changed = self._dialect_after(error, request, dialect)
                    sent = body.keys() | (self.parameters.keys() - dialect.left_out)
                    dialect = changed or dialect.without_refused_parameter(error, sent) or dialect
                    continue
                if errors:
                    notices = dialect.news_since(self._dialect, self.name)
                    self._dialect = dialect.for_later_requests()
                    for notice in notices:
                        yield notice
                yield first
                async for chunk in reply:
                    yield chunk
                return
        raise errors[dialect]

    async def context_limit(self, needed: int = 0) -> int:
        if self._real_context is None and ollama_server.may_overflow_silently(self.base_url, needed):
            root = self.base_url.removesuffix("/v1")
            length = await in_thread(ollama_server.real_context, root, self.name)
            self._real_context = length or 0  # not None, so that a server that does not say is not asked again
        return self._smallest_known_context(default=self.default_context)

    @property
    def _client_options(self) -> dict[str, Any]:
        # The limits are for connecting, reading, writing, and waiting for a free connection.
        timeout = (_CONNECT_SECONDS, self._stall_seconds, self._stall_seconds, _CONNECT_SECONDS)
        http_client = self._sdk().DefaultAsyncHttpxClient(**network.client_options(self.base_url))
        # Retries are the loop's job, where they can be seen.
        return {"max_retries": 0, "timeout": timeout, "http_client": http_client}

    async def _ask(self, path: str, body: dict[str, Any], reader: ReplyReader) -> AsyncGenerator[Chunk, None]:
        """Send and read plain dicts, which is about three times as fast as the SDKs' typed calls."""
        body = {"model": self.name, **body}
        self._log(path, body)
        with self._explaining():
            client = await self._client()
            if self.streaming:
                stream_class = self._sdk().AsyncStream[object]
                stream = await client.post(path, body=body, cast_to=object, stream=True, stream_cls=stream_class)
                async with stream, aclosing(_batches_in(stream.response)) as batches:
                    async for events in batches:
                        for chunk in self._chunks_in(events, reader):
                            yield chunk
            else:
                reply = await client.post(path, body=body, cast_to=object)
                for chunk in self._read(_well_formed(reply), reader):
                    yield chunk
            finish = reader.finish()
            if finish:
                yield finish

    def _chunks_in(self, events: list[str], reader: ReplyReader) -> Iterator[Chunk]:
        chunks: list[Chunk] = []
        try:
            for event in _parsed(events):
                chunks += self._read(event, reader)
        except Exception:
            yield from joined_if_many(chunks)  # an action among them ends the reply before the fault
            raise
        yield from joined_if_many(chunks)

    def _read(self, event: Any, reader: ReplyReader) -> Iterator[Chunk]:
        if is_error(event):
            raise self._explainer.reported(INSIDE_A_REPLY, event)
        return reader.read(event)

    @contextmanager
    def _sdk_errors(self) -> Iterator[None]:
        sdk = self._sdk()
        import anyio
        import httpx2

        try:
            yield
        except (sdk.APITimeoutError, httpx2.TimeoutException) as error:
            raise self._explainer.stalled() from error
        except (sdk.APIConnectionError, httpx2.RequestError, ssl.SSLError, anyio.EndOfStream) as error:
            # The last two are faults of TLS in mid-stream, which httpx2 does not wrap.
            raise self._explainer.unreachable(error.__cause__ or error) from error
        except sdk.APIError as error:
            body = error.body or str(error)
            response = getattr(error, "response", None)
            if response is None:
                raise self._explainer.reported(INSIDE_A_REPLY, body) from error
            raise self._explainer.reported(response.status_code, body, response.headers) from error


def _parsed(events: list[str]) -> Iterator[Any]:
    """The SDKs' own parser is faster than `json`, but refuses half a character."""
    from pydantic_core import from_json

    for event in events:
        try:
            value = from_json(event)
        except ValueError:
            value = _well_formed(json.loads(event))
        yield value


def _well_formed(value: Any) -> Any:
    """JSON can spell half a character, which could be neither stored nor sent back."""
    return json.loads(well_formed(json.dumps(value, ensure_ascii=False)))


def _batches_in(response: Any) -> AsyncGenerator[list[str], None]:
    """Give the events' JSON texts. Some servers send the reply whole, whatever was asked."""
    media_type = response.headers.get("content-type", "")
    if "json" in media_type:
        return _as_one_event(response)
    # Passing each piece through httpx's decoders slows a long, fast reply.
    is_compressed = "content-encoding" in response.headers
    batches = event_batches(response.aiter_bytes() if is_compressed else aiter(response.stream))
    return _unless_a_page(batches) if "html" in media_type else batches


async def _unless_a_page(batches: AsyncGenerator[list[str], None]) -> AsyncGenerator[list[str], None]:
    """Some servers label their events as HTML. With no event in it, it is a page, such as a proxy's login."""
    has_events = False
    async with aclosing(batches):
        async for events in batches:
            has_events = has_events or bool(events)
            yield events
    if not has_events:
        raise ValueError("it is a web page")


async def _as_one_event(response: Any) -> AsyncGenerator[list[str], None]:
    body = await response.aread()
    yield [body.decode("utf-8-sig")]

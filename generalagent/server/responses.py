"""Answers a request, as JSON or as server-sent events. The work for it stops if the client leaves."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from generalagent.common.masking import Secrets
from generalagent.server.errors import for_client

PROGRESS_EVENTS = ("progress", "output")  # those that a client can do without
_MOST_UNSENT = 10_000  # events; past that, a client that does not read loses progress, never the result
T = TypeVar("T")
# Sends an event, given its name and its data. With no name, the event is plain data.
Send = Callable[[str, Any], None]


def as_json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


def as_failure(error: Exception, secrets: Secrets) -> Response:
    public = for_client(error, secrets)
    headers = {"x-should-retry": "false"}  # OpenAI's clients would otherwise retry a 5xx, and run the tasks again
    if public.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return as_json(public.body, public.status, headers)


async def as_accepted(
    request: Request, work: Callable[[Send], Awaitable[dict[str, Any]]], secrets: Secrets
) -> Response:
    """Stream the work's events and then its result, if the client accepts events. Otherwise give the result alone."""

    async def stream(send: Send) -> None:
        send("result", await work(send))

    if "text/event-stream" in request.headers.get("accept", ""):
        return as_events(stream, secrets)
    result = await while_connected(request, work(lambda name, data: None))
    return as_json(result)


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Await the work, and cancel it if the client leaves. The request's body must have been read."""
    task = asyncio.ensure_future(work)
    leaving = asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: task.cancel())
    try:
        return await task
    finally:
        leaving.cancel()


def as_events(work: Callable[[Send], Awaitable[None]], secrets: Secrets) -> Response:
    """Stream what `work` sends, and then [DONE]."""
    return StreamingResponse(
        _events_of(work, secrets), media_type="text/event-stream", headers={"Cache-Control": "no-cache"}
    )


async def _events_of(work: Callable[[Send], Awaitable[None]], secrets: Secrets) -> AsyncIterator[str]:
    queue: asyncio.Queue[str | None] = asyncio.Queue()  # None marks the end

    def send(name: str, data: Any) -> None:
        if name in PROGRESS_EVENTS and queue.qsize() >= _MOST_UNSENT:
            return
        heading = f"event: {name}\n" if name else ""
        queue.put_nowait(f"{heading}data: {json.dumps(data)}\n\n")

    async def run() -> None:
        try:
            await work(send)
        except Exception as error:
            send("error", for_client(error, secrets).body)
        queue.put_nowait(None)

    task = asyncio.create_task(run())
    try:
        while event := await queue.get():
            yield event
        yield "data: [DONE]\n\n"
    finally:
        task.cancel()

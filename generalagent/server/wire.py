"""What goes over the wire: request bodies, errors and server-sent events."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from generalagent.errors import AgentError, ModelError, SettingsError
from generalagent.tasks import errors

LARGEST_BODY = 4_000_000
_MOST_UNSENT = 10_000  # events; past that, a client that does not read loses progress, never the result
Body = TypeVar("Body", bound=BaseModel)
T = TypeVar("T")
Send = Callable[[str, Any], None]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class RunTask(Strict):
    args: list[Any] | dict[str, Any] = []


class RunAdhoc(Strict):
    input: str = Field(min_length=1)


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart] | None = None
    name: str | None = None

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class Completion(Strict):
    messages: list[ChatMessage] = Field(min_length=1, max_length=5000)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    include_tool_messages: bool = False


class OpenAICompletion(Completion):
    """The server has one model and its own tools, so the client's choices of those are not used."""

    model_config = ConfigDict(extra="ignore")
    max_completion_tokens: int | None = Field(None, ge=1)
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    tools: list[Any] | None = Field(None, max_length=0)
    n: Literal[1] | None = None


class HttpError(AgentError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


_STATUSES = {
    errors.ArgumentError: 400,
    errors.NoSuchTaskError: 404,
    errors.CompileError: 422,
    errors.TaskTimeoutError: 504,
    ModelError: 502,
    SettingsError: 503,
}


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    """The status, and a body in the shape that OpenAI's clients read."""
    if not isinstance(error, AgentError):
        logging.getLogger("generalagent").error("A request failed", exc_info=error)
        error = HttpError(500, "The server had a fault. Its log has the details.")
    status = getattr(error, "status", None) or next(
        (n for kind, n in _STATUSES.items() if isinstance(error, kind)), 500
    )
    # These can name the server's own files and endpoints.
    private = isinstance(error, SettingsError | ModelError)
    if private:
        logging.getLogger("generalagent").error("%s", error)
    message = "The server's model is not set up or gave no reply. Its log has the details." if private else str(error)
    return status, {"error": {"message": message, "type": type(error).__name__, "code": status}}


def as_json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


async def read_body(request: Request, kind: type[Body]) -> Body:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > LARGEST_BODY:
            raise HttpError(413, f"The body is over {LARGEST_BODY // 10**6} MB.")
    try:
        return kind.model_validate_json(data.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except ValidationError as error:
        faults = [
            ": ".join(filter(None, [".".join(map(str, each["loc"])), each["msg"]])) for each in error.errors()[:5]
        ]
        raise HttpError(400, f"The body is wrong. {'; '.join(faults)}") from None


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """The work is cancelled if the client leaves. The request's body must have been read."""
    task, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: task.cancel())
    try:
        return await task
    finally:
        leaving.cancel()


def wants_events(request: Request) -> bool:
    return "text/event-stream" in request.headers.get("accept", "")


def as_events(work: Callable[[Send], Awaitable[None]]) -> Response:
    """Stream what `work` sends, then [DONE]. With no name, an event is plain data. If the client leaves, work stops."""

    async def events() -> AsyncIterator[str]:
        queue: asyncio.Queue[str | None] = asyncio.Queue()

        def send(name: str, data: Any) -> None:
            if queue.qsize() < _MOST_UNSENT or name not in ("progress", "output"):
                queue.put_nowait(f"event: {name}\n" * bool(name) + f"data: {json.dumps(data)}\n\n")

        async def run() -> None:
            try:
                await work(send)
            except Exception as error:
                send("error", describe(error)[1])
            queue.put_nowait(None)

        task = asyncio.create_task(run())
        try:
            while event := await queue.get():
                yield event
            yield "data: [DONE]\n\n"
        finally:
            task.cancel()

    return StreamingResponse(events(), media_type="text/event-stream", headers={"Cache-Control": "no-cache"})

"""The endpoints under `/v1`, which OpenAI's clients call."""

import secrets
import time
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from generalagent import events
from generalagent.messages import Usage
from generalagent.server.bodies import OpenAICompletion, read_body
from generalagent.server.errors import HttpError
from generalagent.server.responses import Send, as_events, as_json, while_connected
from generalagent.server.service import Service, conversation

MODEL_NAME = "generalagent"


async def models(service: Service, request: Request) -> Response:
    model = {"id": MODEL_NAME, "object": "model", "created": 0, "owned_by": "you"}
    return as_json({"object": "list", "data": [model]})


async def chat_completions(service: Service, request: Request) -> Response:
    body = await read_body(request, OpenAICompletion)
    body.max_tokens = body.max_completion_tokens or body.max_tokens
    conversation(body)  # a bad one is refused here, before a stream has begun
    if body.stream:
        return as_events(lambda send: _stream(service, body, send), service.secrets)
    return as_json(await while_connected(request, _whole(service, body)))


async def _whole(service: Service, body: OpenAICompletion) -> dict[str, Any]:
    head = _head("chat.completion")
    turn = await service.complete(body, lambda event: None)
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": turn.result.text},
        "finish_reason": _finish_reason(turn.result),
    }
    return head | {"choices": [choice], "usage": _usage(turn.result.usage)} | turn.files.fields


async def _stream(service: Service, body: OpenAICompletion, send: Send) -> None:
    chunks = _ChunkSender(send)
    chunks.send_delta({"role": "assistant", "content": ""})
    turn = await service.complete(body, chunks.listen)
    chunks.send_delta({}, _finish_reason(turn.result), **turn.files.fields)
    if body.stream_options and body.stream_options.get("include_usage"):
        chunks.send_usage(turn.result.usage)


class _ChunkSender:
    """Sends all the replies of a turn as one message, with an empty line between them."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._head = _head("chat.completion.chunk")
        self._gap = ""  # what goes before the next text
        self._reply_has_text = False

    def listen(self, event: events.Event) -> None:
        if isinstance(event, events.Text):
            self.send_delta({"content": self._gap + event.text})
            self._gap = ""
            self._reply_has_text = True
        elif isinstance(event, events.ModelFinished) and self._reply_has_text:
            self._gap = "\n\n"
            self._reply_has_text = False
        elif isinstance(event, events.Retrying) and self._reply_has_text:  # this format cannot take text back
            raise HttpError(502, "The model's reply broke off. Send the request again.")

    def send_delta(self, delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        self._send("", self._head | {"choices": [choice]} | more)

    def send_usage(self, usage: Usage) -> None:
        self._send("", self._head | {"choices": [], "usage": _usage(usage)})


def _head(kind: str) -> dict[str, Any]:
    """Make the fields that an answer, or each of its chunks, begins with."""
    return {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": MODEL_NAME, "object": kind}


def _finish_reason(result: events.Result) -> str:
    return "length" if result.stop_reason in ("length", "max_steps", "max_cost", "repeating") else "stop"


def _usage(usage: Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }

"""The two chat endpoints: our own, and the one that OpenAI's clients call."""

import secrets
import time
from dataclasses import asdict
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from generalagent import events
from generalagent.messages import Message, Usage
from generalagent.server import wire
from generalagent.server.service import Service, conversation

MODEL_NAME = "generalagent"
_TOOL_EVENTS = (events.ActionStarted, events.Output, events.ActionFinished)


async def completions(service: Service, request: Request) -> Response:
    body = await wire.read_body(request, wire.Completion)
    conversation(body)

    async def answer(send: wire.Send) -> dict[str, Any]:
        def listen(event: events.Event) -> None:
            if isinstance(event, events.Retrying):
                send(event.type, {"type": event.type})
            elif isinstance(event, events.Text) or (body.include_tool_messages and isinstance(event, _TOOL_EVENTS)):
                send(event.type, event.to_dict())

        result, added = await service.complete(body, listen)
        final = {"role": "assistant", "content": result.text}
        steps = [_as_chat(message) for message in added if message.calls or message.name]
        messages = [*steps, final] if body.include_tool_messages else [final]
        return {
            "content": result.text,
            "messages": messages,
            "stop_reason": result.stop_reason,
            "usage": asdict(result.usage),
        }

    async def stream(send: wire.Send) -> None:
        send("result", await answer(send))

    return (
        wire.as_events(stream)
        if wire.wants_events(request)
        else wire.as_json(await wire.while_connected(request, answer(lambda name, data: None)))
    )


def _as_chat(message: Message) -> dict[str, Any]:
    if message.kind == "result":
        return {"role": "tool", "name": message.name, "tool_call_id": message.call_id, "content": message.content}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    return {"role": "assistant", "content": message.content, "tool_calls": calls}


async def chat_completions(service: Service, request: Request) -> Response:
    body = await wire.read_body(request, wire.OpenAICompletion)
    body.max_tokens = body.max_completion_tokens or body.max_tokens
    conversation(body)
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": MODEL_NAME}
    if not body.stream:
        result, _ = await wire.while_connected(request, service.complete(body, lambda event: None))
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": result.text},
            "finish_reason": _reason(result),
        }
        return wire.as_json(head | {"object": "chat.completion", "choices": [choice], "usage": _usage(result.usage)})
    head["object"] = "chat.completion.chunk"

    async def stream(send: wire.Send) -> None:
        gap, spoken = "", False

        def delta(content: dict[str, str], reason: str | None = None) -> None:
            send("", head | {"choices": [{"index": 0, "delta": content, "finish_reason": reason}]})

        def listen(event: events.Event) -> None:
            nonlocal gap, spoken
            if isinstance(event, events.Text):
                delta({"content": gap + event.text})
                gap, spoken = "", True
            elif isinstance(event, events.ModelFinished) and spoken:
                gap, spoken = "\n\n", False
            elif isinstance(event, events.Retrying) and spoken:  # this format cannot take text back
                raise wire.HttpError(502, "The model's reply broke off. Send the request again.")

        delta({"role": "assistant", "content": ""})
        result, _ = await service.complete(body, listen)
        delta({}, _reason(result))
        if (body.stream_options or {}).get("include_usage"):
            send("", head | {"choices": [], "usage": _usage(result.usage)})

    return wire.as_events(stream)


def _reason(result: events.Result) -> str:
    return "length" if result.stop_reason in ("length", "max_steps") else "stop"


def _usage(usage: Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }

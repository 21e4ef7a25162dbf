"""`/completions`, our own chat endpoint."""

from dataclasses import asdict
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from generalagent import events
from generalagent.common.masking import Secrets
from generalagent.events.bus import Listener
from generalagent.messages import Message
from generalagent.server.bodies import Completion, read_body
from generalagent.server.responses import Send, as_accepted
from generalagent.server.service import Service, conversation

_TOOL_EVENTS = (events.ActionStarted, events.Output, events.ActionFinished)


async def completions(service: Service, request: Request) -> Response:
    body = await read_body(request, Completion)
    conversation(body)  # a bad one is refused here, before a stream has begun

    async def work(send: Send) -> dict[str, Any]:
        turn = await service.complete(body, _forwarder(send, body.include_tool_messages, service.secrets))
        result = turn.result
        messages = []
        if body.include_tool_messages:
            messages = [_as_chat(message) for message in turn.added if message.calls or message.name]
        messages.append({"role": "assistant", "content": result.text})
        return {
            "content": result.text,
            "messages": messages,
            "stop_reason": result.stop_reason,
            "usage": asdict(result.usage),
            **turn.files.fields,
        }

    return await as_accepted(request, work, service.secrets)


def _forwarder(send: Send, with_tools: bool, secrets: Secrets) -> Listener:
    """Make a listener that sends on the events which a client gets."""
    wanted = (events.Text, *_TOOL_EVENTS) if with_tools else (events.Text,)

    def forward(event: events.Event) -> None:
        if isinstance(event, events.Retrying):
            send(event.type, {"type": event.type})
        elif isinstance(event, wanted):
            send(event.type, secrets.mask_json(event.to_dict()))

    return forward


def _as_chat(message: Message) -> dict[str, Any]:
    if message.kind == "result":
        return {"role": "tool", "name": message.name, "tool_call_id": message.call_id, "content": message.content}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    return {"role": "assistant", "content": message.content, "tool_calls": calls}

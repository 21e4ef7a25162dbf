"""The wire format of OpenAI's Responses API. Nothing is stored at the provider: each request has the whole history."""

from collections.abc import Iterator
from typing import Any

from generalagent.events import Reasoning
from generalagent.llm import pictures
from generalagent.llm.base import Chunk, Finish, Request
from generalagent.llm.explaining import INSIDE_A_REPLY, Explainer
from generalagent.messages import Message, MessagePart, ToolCall, Usage

_REASONING = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def body(request: Request, streaming: bool, model: str) -> dict[str, Any]:
    items: list[dict[str, Any]] = []
    for message in request.messages:
        items += _items(message, model)
    fields = {"input": items, "store": False, "include": ["reasoning.encrypted_content"], "stream": streaming}
    if request.system:
        fields["instructions"] = request.system
    if request.tools:
        fields["tools"] = [{"type": "function", "strict": False, **tool} for tool in request.tools]
    return fields


def _items(message: Message, model: str) -> list[dict[str, Any]]:
    if message.role == "tool":
        output = pictures.message_as_text(message)
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
    if message.native and message.native.get("responses") == model:
        return list(message.native["items"])
    items = []
    content = _content(message)
    if content:
        items.append({"role": message.role, "content": content})
    for call in message.calls:
        items.append(_call(call))
    return items


def _content(message: Message) -> str | list[dict[str, Any]]:
    if pictures.are_sent(message):
        return [_content_part(part) for part in message.parts]
    return pictures.message_as_text(message)


def _content_part(part: MessagePart) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": pictures.as_data_url(part), "detail": "auto"}


def _call(call: ToolCall) -> dict[str, Any]:
    return {"type": "function_call", "call_id": call.id, "name": call.valid_name, "arguments": call.valid_arguments}


class ResponsesReader:
    """Reads one reply, whether it comes as events or whole."""

    def __init__(self, explainer: Explainer, model: str) -> None:
        self._explainer = explainer
        self._model = model
        self._response: dict[str, Any] | None = None
        self._text_was_streamed = False

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._text_was_streamed = True
            yield event["delta"]
        elif kind in _REASONING:
            yield Reasoning(event["delta"])
        elif kind == "error":
            raise self._explainer.reported(INSIDE_A_REPLY, event)
        elif kind in _ENDINGS:
            yield from self._read_whole(event["response"])
        elif kind is None:
            yield from self._read_whole(event)

    def _read_whole(self, response: dict[str, Any]) -> Iterator[Chunk]:
        self._response = response
        if response.get("error"):
            raise self._explainer.reported(INSIDE_A_REPLY, response["error"])
        for item in response["output"]:
            if item["type"] != "message":
                continue
            for part in item["content"]:
                if part["type"] == "refusal":
                    raise self._explainer.refusal(part["refusal"])
                if not self._text_was_streamed:
                    yield part["text"]

    def finish(self) -> Finish | None:
        response = self._response
        if response is None:
            return None
        details = response.get("incomplete_details") or {}
        why_cut = details.get("reason")
        if why_cut == "content_filter":
            raise self._explainer.refusal("the provider's content filter stopped the reply")
        items = response["output"]
        calls = _calls_in(items)
        native = None
        # A reasoning model needs the reasoning that led to a call when it gets that call's result.
        if calls and any(item.get("encrypted_content") for item in items):
            native = {"responses": self._model, "items": items}
        return Finish(
            reason="length" if why_cut else "stop", usage=_usage(response.get("usage")), calls=calls, native=native
        )


def _calls_in(items: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    calls = [item for item in items if item["type"] == "function_call"]
    return tuple(ToolCall(call["call_id"], call["name"], call["arguments"]) for call in calls)


def _usage(counts: dict[str, Any] | None) -> Usage | None:
    if not counts:
        return None
    details = counts.get("input_tokens_details") or {}
    return Usage(
        input_tokens=counts["input_tokens"],
        output_tokens=counts["output_tokens"],
        cached_tokens=details.get("cached_tokens") or 0,
    )

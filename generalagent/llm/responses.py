"""The wire format of OpenAI's Responses API. Nothing is stored at the provider: each request has the whole history."""

from collections.abc import Iterator
from typing import Any

from generalagent.events.types import Reasoning
from generalagent.llm import layout, pictures
from generalagent.llm.base import Chunk, Finish, NativeSoFar, Request, native_from
from generalagent.llm.explaining import Explainer
from generalagent.llm.report import INSIDE_A_REPLY
from generalagent.llm.tokens import output_with_reasoning
from generalagent.messages import Message, MessagePart, ToolCall, Usage

_REASONING = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_BETWEEN_MESSAGES = "\n\n"  # so that a fence at the start of one is at the start of a line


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
    if message.role == "assistant":
        slots = native_from(message, "responses", model).get("layout", ())
        return [_reply_item(piece) for piece in layout.pieces(message, slots)]
    content = [_content_part(part) for part in message.parts] if message.images else message.text
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": content}]
    return [{"role": "user", "content": content}] if content else []


def _reply_item(piece: layout.Piece) -> dict[str, Any]:
    if piece.value is None:
        return piece.fields
    if isinstance(piece.value, ToolCall):
        return _call(piece.value) | piece.fields
    text = piece.value.removeprefix(_BETWEEN_MESSAGES)
    if "id" not in piece.fields:
        return {"role": "assistant", "content": text, **piece.fields}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "status": "completed", "content": content, **piece.fields}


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
        self._items: dict[int, dict[str, Any]] = {}
        self._separator = ""  # owed before the next text

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._text_was_streamed = True
            yield self._separator + event["delta"]
            self._separator = ""
        elif kind in ("response.output_item.added", "response.output_item.done"):
            yield from self._read_item(event, is_done=kind.endswith("done"))
        elif kind in _REASONING:
            yield Reasoning(event["delta"])
        elif kind == "error":
            raise self._explainer.reported(INSIDE_A_REPLY, event)
        elif kind in _ENDINGS:
            yield from self._read_whole(event["response"])
        elif kind is None:
            yield from self._read_whole(event)

    def _read_item(self, event: dict[str, Any], is_done: bool) -> Iterator[Chunk]:
        item = event["item"]
        if item["type"] == "reasoning" and not is_done:  # its encrypted content may be incomplete
            return
        if item["type"] == "message" and not is_done and self._text_was_streamed:
            self._separator = _BETWEEN_MESSAGES
        self._items[event.get("output_index", 0)] = item
        native = self._native(list(self._items.values()))
        is_news = item["type"] == "reasoning" or not is_done
        if native and is_news:
            yield NativeSoFar(native)

    def _read_whole(self, response: dict[str, Any]) -> Iterator[Chunk]:
        self._response = response
        if response.get("error"):
            raise self._explainer.reported(INSIDE_A_REPLY, response["error"])
        messages = [item for item in response["output"] if item["type"] == "message"]
        for item in messages:
            for part in item["content"]:
                if part["type"] == "refusal":
                    raise self._explainer.refusal(part["refusal"])
        if self._text_was_streamed:
            return
        native = self._native(response["output"])
        if native:
            yield NativeSoFar(native)
        text = _BETWEEN_MESSAGES.join(filter(None, map(_text_in, messages)))
        if text:
            yield text

    def _native(self, items: list[dict[str, Any]]) -> dict[str, Any] | None:
        if not any(_can_go_back(item) or item.get("phase") for item in items):
            return None
        return {"responses": self._model, "layout": _layout(items)}

    def finish(self) -> Finish | None:
        response = self._response
        if response is None:
            return None
        details = response.get("incomplete_details") or {}
        why_cut = details.get("reason")
        if why_cut == "content_filter":
            raise self._explainer.refusal("the provider's content filter stopped the reply")
        items = response["output"]
        return Finish(
            reason="length" if why_cut else "stop",
            usage=_usage(response.get("usage")),
            calls=_calls_in(items),
            native=self._native(items),
        )


def _can_go_back(item: dict[str, Any]) -> bool:
    """Say whether it is reasoning that stands by itself. An id alone names nothing, since nothing is stored."""
    return item["type"] == "reasoning" and bool(item.get("encrypted_content") or item.get("content"))


def _layout(items: list[dict[str, Any]]) -> list[layout.Slot]:
    # An id ties an item to the reasoning before it, and is refused without that.
    wanted = ("id", "phase") if any(map(_can_go_back, items)) else ("phase",)
    slots = []
    separator = ""
    for item in items:
        fields = {name: item[name] for name in wanted if item.get(name)}
        if _can_go_back(item):
            slots.append(layout.reasoning_slot(item))
        elif item["type"] == "function_call":
            slots.append(layout.call_slot(item["call_id"], fields))
        elif item["type"] == "message":
            text = _text_in(item)
            slots.append(layout.text_slot(separator + text if text else "", fields))
            if text:
                separator = _BETWEEN_MESSAGES
    return slots


def _text_in(item: dict[str, Any]) -> str:
    return "".join(part.get("text", "") for part in item.get("content") or ())


def _calls_in(items: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    calls = [item for item in items if item["type"] == "function_call"]
    return tuple(ToolCall(call["call_id"], call["name"], call["arguments"]) for call in calls)


def _usage(counts: dict[str, Any] | None) -> Usage | None:
    if not counts:
        return None
    details = counts.get("input_tokens_details") or {}
    return Usage(
        input_tokens=counts["input_tokens"],
        output_tokens=output_with_reasoning(counts, "input_tokens", "output_tokens"),
        cached_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )

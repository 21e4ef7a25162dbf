"""The Chat Completions wire format."""

import json
import secrets
from collections.abc import Callable, Iterator
from typing import Any

from generalagent.events.types import Reasoning
from generalagent.llm import pictures
from generalagent.llm.base import Chunk, Finish, Request, native_from
from generalagent.llm.dialect import Dialect
from generalagent.llm.explaining import Explainer
from generalagent.llm.report import INSIDE_A_REPLY
from generalagent.llm.thoughts import Thoughts
from generalagent.llm.tokens import output_with_reasoning
from generalagent.messages import MessagePart, ToolCall, Usage

# Gives the fields of a message that has pictures. That is where the formats that derive from this one differ.
PictureForm = Callable[[list[MessagePart]], dict[str, Any]]
_Content = str | list[MessagePart]
_AS_GOOD_AS_DROPPED = (None, "abort", "error", "insufficient_system_resource")
_CUT_SHORT = ("length", "model_length")
_THINKING_PART = "thinking_part"  # our name for reasoning that came as a part of the content, as Mistral's does
_NO_REASONING = "(not kept)"
_NO_SIGNATURE = "skip_thought_signature_validator"  # what Gemini takes for a call that it did not write


def new_call_id() -> str:
    return f"call_{secrets.token_hex(8)}"


def body(request: Request, streaming: bool, model: str, dialect: Dialect) -> dict[str, Any]:
    wire = messages(request, _as_content_parts, "chat", model)
    for entry in wire:
        if entry["role"] == "assistant":
            _complete_reply(entry, dialect)
    fields: dict[str, Any] = {"messages": wire}
    if request.tools:
        fields["tools"] = tools(request)
    if streaming:
        fields["stream"] = True
        fields["stream_options"] = {"include_usage": True}
    return fields


def _complete_reply(entry: dict[str, Any], dialect: Dialect) -> None:
    """Put reasoning where the endpoint wants it, and a placeholder if it insists on what the reply does not have."""
    thinking = entry.pop(_THINKING_PART, None)
    if thinking:
        parts = [{"type": "thinking", "thinking": [_content_part(thinking)]}]
        entry["content"] = parts + [_content_part(part) for part in _parts_in(entry["content"])]
    if dialect.wants_null_content and not entry["content"]:
        entry["content"] = None
    if dialect.wants_reasoning:
        entry.setdefault("reasoning_content", _NO_REASONING)
    if dialect.wants_signatures and entry.get("tool_calls"):
        entry["tool_calls"][0].setdefault("extra_content", {"google": {"thought_signature": _NO_SIGNATURE}})


def tools(request: Request) -> list[dict[str, Any]]:
    return [{"type": "function", "function": tool} for tool in request.tools]


def messages(request: Request, picture_form: PictureForm, api: str, model: str) -> list[dict[str, Any]]:
    """Write the history, with the reasoning that came from this model through this API."""
    wire: list[dict[str, Any]] = []
    if request.system:
        wire.append({"role": "system", "content": request.system})
    has_pictures = False
    for message in request.messages:
        content: _Content = message.text
        if message.images:
            has_pictures = True
            content = list(message.parts)
        native = native_from(message, api, model)
        entry: dict[str, Any] = {"role": message.role, "content": content, **native.get("fields", {})}
        if message.calls:
            entry["tool_calls"] = [_call(call) | native.get("calls", {}).get(call.id, {}) for call in message.calls]
        elif message.role == "tool":
            entry["tool_call_id"] = message.call_id
        elif wire and wire[-1]["role"] == message.role:  # many chat templates insist that roles alternate
            wire[-1] |= entry | {"content": _joined(wire[-1]["content"], content)}
            continue
        wire.append(entry)
    if has_pictures:
        _put_into_form(wire, picture_form)
    return wire


def _put_into_form(wire: list[dict[str, Any]], picture_form: PictureForm) -> None:
    for entry in wire:
        if isinstance(entry["content"], list):
            entry.update(picture_form(entry["content"]))


def _call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.valid_name, "arguments": call.valid_arguments}
    return {"id": call.id, "type": "function", "function": function}


def _joined(first: _Content, second: _Content) -> _Content:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return _parts_in(first) + _parts_in(second)


def _parts_in(content: _Content) -> list[MessagePart]:
    if isinstance(content, list):
        return content
    return [content] if content else []


def _as_content_parts(parts: list[MessagePart]) -> dict[str, Any]:
    return {"content": [_content_part(part) for part in parts]}


def _content_part(part: MessagePart) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": pictures.as_data_url(part)}}


class _PartialCall:
    """A call whose name and arguments are still arriving."""

    def __init__(self, call_id: str) -> None:
        self.id = call_id
        self._name = ""
        self._arguments: list[str] = []

    def add(self, function: dict[str, Any]) -> None:
        if not self._name:
            self._name = function.get("name") or ""
        arguments = function.get("arguments") or ""
        self._arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def is_continued_by(self, fragment: dict[str, Any]) -> bool:
        """Some servers number every call 0, and some give no ids either."""
        if fragment.get("id"):
            return str(fragment["id"]) == self.id
        if not (self._name and (fragment.get("function") or {}).get("name")):
            return True
        call = self.whole()
        return call.valid_arguments != call.arguments  # they are not whole yet

    def whole(self) -> ToolCall:
        return ToolCall(self.id, self._name, "".join(self._arguments))


class ChatReader:
    """Reads one reply, whether it comes as chunks or whole."""

    def __init__(self, explainer: Explainer, model: str) -> None:
        self._thoughts = Thoughts("chat", model)
        self._explainer = explainer
        self._reason: str | None = None
        self._usage: Usage | None = None
        self._refusal = ""
        self._calls: list[_PartialCall] = []
        self._latest_call_at: dict[int, _PartialCall] = {}

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        if event.get("usage"):
            self._usage = _usage(event["usage"])
        choices = event.get("choices")
        if not choices:
            return
        choice = choices[0]
        if choice.get("error"):
            raise self._explainer.reported(INSIDE_A_REPLY, choice["error"])
        delta = choice.get("delta") or choice.get("message") or {}
        text = delta.get("content")
        if len(delta) > 1 or not text:
            yield from self._read_reasoning(delta)
        if isinstance(text, list):
            yield from self._read_thinking_parts(text)
            text = _text_in(text)
        if text:
            yield from self._thoughts.news()
            yield text
        self._refusal += delta.get("refusal") or ""
        for fragment in delta.get("tool_calls") or ():
            call = self._call_for(fragment)
            call.add(fragment.get("function") or {})
            if fragment.get("extra_content"):  # Gemini's signed reasoning
                self._thoughts.add_to_call(call.id, {"extra_content": fragment["extra_content"]})
        self._reason = choice.get("finish_reason") or self._reason

    def _read_reasoning(self, delta: dict[str, Any]) -> Iterator[Chunk]:
        fields = [field for field in ("reasoning", "reasoning_content") if delta.get(field)]
        for field in fields:
            self._thoughts.add_text(field, delta[field])
        for fragment in delta.get("reasoning_details") or ():
            self._thoughts.add_detail(fragment)
        if delta.get("extra_content"):  # Gemini's signature, on a reply with no call
            self._thoughts.set_field("extra_content", delta["extra_content"])
        if fields:  # some servers send the same words in both
            yield Reasoning(delta[fields[0]])

    def _read_thinking_parts(self, parts: list[Any]) -> Iterator[Chunk]:
        for part in parts:
            thinking = _text_in(part.get("thinking")) if isinstance(part, dict) else ""
            if thinking:
                self._thoughts.add_text(_THINKING_PART, thinking)
                yield Reasoning(thinking)

    def _call_for(self, fragment: dict[str, Any]) -> _PartialCall:
        """Find the call that a fragment continues, or begin a new one."""
        index = fragment.get("index") or 0
        call = self._latest_call_at.get(index)
        if call is not None and call.is_continued_by(fragment):
            return call
        call = _PartialCall(str(fragment.get("id") or new_call_id()))
        self._latest_call_at[index] = call
        self._calls.append(call)
        return call

    def finish(self) -> Finish | None:
        if self._refusal:
            raise self._explainer.refusal(self._refusal)
        if self._reason == "content_filter":
            raise self._explainer.refusal("the provider's content filter stopped the reply")
        if self._reason in _AS_GOOD_AS_DROPPED:
            return None
        return Finish(
            reason="length" if self._reason in _CUT_SHORT else "stop",
            usage=self._usage,
            calls=tuple(call.whole() for call in self._calls),
            native=self._thoughts.native(),
        )


def _text_in(content: object) -> str:
    """Give the text of a list of parts, of one part, or of a string."""
    if isinstance(content, list):
        return "".join(map(_text_in, content))
    if isinstance(content, dict):
        return _text_in(content.get("text"))
    return content if isinstance(content, str) else ""


def _usage(counts: dict[str, Any]) -> Usage:
    details = counts.get("prompt_tokens_details") or {}
    return Usage(
        input_tokens=counts.get("prompt_tokens") or 0,
        output_tokens=output_with_reasoning(counts, "prompt_tokens", "completion_tokens"),
        cached_tokens=details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )

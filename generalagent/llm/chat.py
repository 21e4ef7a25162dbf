"""The Chat Completions wire format."""

import secrets
from collections.abc import Callable, Iterator
from typing import Any

from generalagent.errors import ModelError
from generalagent.events import Reasoning
from generalagent.llm.base import Chunk, Finish, Request
from generalagent.messages import ToolCall, Usage


def new_call_id() -> str:
    return f"call_{secrets.token_hex(8)}"


def messages(request: Request) -> list[dict[str, Any]]:
    wire: list[dict[str, Any]] = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        entry: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.calls:
            entry["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.valid_name, "arguments": call.valid_arguments},
                }
                for call in message.calls
            ]
        elif message.role == "tool":
            entry["tool_call_id"] = message.call_id
        elif wire and wire[-1]["role"] == message.role:  # many chat templates insist that roles alternate
            wire[-1]["content"] += "\n\n" + message.text
            continue
        wire.append(entry)
    return wire


def body(request: Request, streaming: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"messages": messages(request)}
    if request.tools:
        fields["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    if streaming:
        fields |= {"stream": True, "stream_options": {"include_usage": True}}
    return fields


class Reader:
    """Reads one reply, whether it comes as chunks or whole."""

    def __init__(self, refusal: Callable[[str], ModelError]) -> None:
        self._refusal = refusal
        self._reason: str | None = None
        self._usage: Usage | None = None
        self._refused = ""
        self._calls: list[dict[str, Any]] = []
        self._open_calls: dict[int, dict[str, Any]] = {}

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        if usage := event.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
            self._usage = Usage(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0, cached)
        for choice in (event.get("choices") or ())[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            if thought := delta.get("reasoning") or delta.get("reasoning_content"):
                yield Reasoning(thought)
            if text := delta.get("content"):
                yield text
            self._refused += delta.get("refusal") or ""
            for part in delta.get("tool_calls") or ():
                self._read_call(part)
            self._reason = choice.get("finish_reason") or self._reason

    def _read_call(self, part: dict[str, Any]) -> None:
        index = part.get("index") or 0
        call = self._open_calls.get(index)
        if call is None or (part.get("id") or call["id"]) != call["id"]:  # some servers number every call 0
            call = {"id": part.get("id") or new_call_id(), "name": "", "arguments": []}
            self._open_calls[index] = call
            self._calls.append(call)
        function = part.get("function") or {}
        call["name"] = call["name"] or function.get("name") or ""
        call["arguments"].append(function.get("arguments") or "")

    def finish(self) -> Finish | None:
        if self._refused or self._reason == "content_filter":
            raise self._refusal(self._refused or "the provider's content filter stopped the reply")
        if self._reason in (None, "abort", "error", "insufficient_system_resource"):  # as good as dropped
            return None
        calls = tuple(ToolCall(call["id"], call["name"], "".join(call["arguments"])) for call in self._calls)
        return Finish("length" if self._reason == "length" else "stop", self._usage, calls)

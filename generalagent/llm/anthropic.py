"""Anthropic's Messages API, with prompt caching."""

import json
import re
from collections.abc import AsyncGenerator, Iterator
from types import ModuleType
from typing import Any

from generalagent.errors import SettingsError
from generalagent.events import Reasoning
from generalagent.llm import pictures
from generalagent.llm.base import Chunk, Finish, Request
from generalagent.llm.explaining import Explainer
from generalagent.llm.sse import SseModel
from generalagent.messages import Image, Message, ToolCall, Usage
from generalagent.settings import Settings

ANTHROPIC_URL = "https://api.anthropic.com"
DEFAULT_MODEL = "claude-sonnet-5-6"
_DEFAULT_MAX_TOKENS = 16_000  # the API insists on a limit
_FIELDS_THAT_GROW = {"partial_json", "thinking", "signature"}
_AS_GOOD_AS_DROPPED = (None, "schema_enforcement_failed")
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "pause_turn")


class AnthropicModel(SseModel):
    """With no `base_url`, it and the key come from the settings. The API has no temperature, so none is sent."""

    provider = "anthropic"
    default_context = 200_000
    key_setting = "ANTHROPIC_API_KEY"
    endpoint_setting = "ANTHROPIC_BASE_URL"
    model_setting = "ANTHROPIC_MODEL"

    def __init__(
        self, model: str = DEFAULT_MODEL, *, api_key: str | None = None, base_url: str | None = None, **options: Any
    ) -> None:
        if base_url is None:
            settings = Settings.load()
            api_key = api_key or settings.anthropic_key
            base_url = settings.anthropic_base
        root = (base_url or ANTHROPIC_URL).rstrip("/").removesuffix("/v1")
        super().__init__(model, api_key=api_key, base_url=root, **options)
        if self.base_url == ANTHROPIC_URL and not api_key:
            raise SettingsError("ANTHROPIC_API_KEY is not set. Set it, or choose another --provider.")

    def _sdk(self) -> ModuleType:
        import anthropic

        return anthropic

    def _new_client(self) -> Any:
        return self._sdk().AsyncAnthropic(api_key=self._key or "none", base_url=self.base_url, **self._client_options)

    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        body: dict[str, Any] = {
            "messages": _messages(request, self.name),
            "max_tokens": self.max_tokens or _DEFAULT_MAX_TOKENS,
            "cache_control": {"type": "ephemeral"},
            "stream": self.streaming,
        }
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [_tool(tool) for tool in request.tools]
        return self._ask("/v1/messages", body | self.parameters, AnthropicReader(self._explainer, self.name))


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    return {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}


def _messages(request: Request, model: str) -> list[dict[str, Any]]:
    """Write the history. Neighbours of one role become one message."""
    has_tools = bool(request.tools)
    wire: list[dict[str, Any]] = []
    for message in request.messages:
        role = "assistant" if message.role == "assistant" else "user"
        blocks = _blocks(message, model, has_tools)
        if wire and wire[-1]["role"] == role:
            wire[-1]["content"] += blocks
        else:
            wire.append({"role": role, "content": blocks})
    return wire


def _blocks(message: Message, model: str, has_tools: bool) -> list[dict[str, Any]]:
    if pictures.are_sent(message):
        return _blocks_with_pictures(message)
    # Tool blocks need the tools' definitions. Without those, calls and results go as text.
    if has_tools and message.role == "tool":
        return [_result_block(message)]
    if has_tools and message.calls:
        return _blocks_with_calls(message, model)
    return [_text_block(_all_as_text(message))]


def _blocks_with_pictures(message: Message) -> list[dict[str, Any]]:
    blocks = []
    for part in message.parts:
        if isinstance(part, Image):
            source = {"type": "base64", "media_type": part.media_type, "data": pictures.as_base64(part)}
            blocks.append({"type": "image", "source": source})
        elif part.strip():
            blocks.append(_text_block(part))
    return blocks


def _blocks_with_calls(message: Message, model: str) -> list[dict[str, Any]]:
    blocks = []
    if message.native and message.native.get("anthropic") == model:
        blocks += message.native["thinking"]
    text = pictures.message_as_text(message)
    if text.strip():
        blocks.append(_text_block(text))
    return blocks + [_call_block(call) for call in message.calls]


def _all_as_text(message: Message) -> str:
    text = pictures.message_as_text(message)
    for call in message.calls:
        text += f"\n{call.name}({call.arguments})"
    return text if text.strip() else "(empty)"  # the API refuses a blank block


def _text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _call_block(call: ToolCall) -> dict[str, Any]:
    arguments = json.loads(call.valid_arguments)
    return {"type": "tool_use", "id": _valid_id(call.id), "name": call.valid_name, "input": arguments}


def _result_block(message: Message) -> dict[str, Any]:
    return {
        "type": "tool_result",
        "tool_use_id": _valid_id(message.call_id),
        "content": pictures.message_as_text(message),
        "is_error": message.status != "done",
    }


def _valid_id(call_id: str) -> str:
    """Replace the characters that this API refuses, since another provider may have made the id."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)


class AnthropicReader:
    """Reads one reply, whether it comes as events or whole."""

    def __init__(self, explainer: Explainer, model: str) -> None:
        self._explainer = explainer
        self._model = model
        self._blocks: dict[int, dict[str, Any]] = {}
        self._fragments: dict[int, dict[str, list[str]]] = {}  # by the block's index, and then by field
        self._counts: dict[str, int] = {}
        self._reason: str | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        match event["type"]:
            case "message" | "message_start":
                message = event.get("message", event)
                self._note(message.get("usage"), message.get("stop_reason"))
                for index, block in enumerate(message.get("content") or ()):
                    yield from self._start_block(index, block)
            case "content_block_start":
                yield from self._start_block(event["index"], event["content_block"])
            case "content_block_delta":
                delta = event["delta"]
                for field in delta.keys() & _FIELDS_THAT_GROW:
                    fields = self._fragments.setdefault(event["index"], {})
                    fields.setdefault(field, []).append(delta[field])
                yield from _chunks_in(delta)
            case "message_delta":
                self._note(event.get("usage"), event["delta"].get("stop_reason"))

    def _start_block(self, index: int, block: dict[str, Any]) -> Iterator[Chunk]:
        self._blocks[index] = block
        return _chunks_in(block)

    def _note(self, counts: dict[str, int] | None, reason: str | None) -> None:
        """Keep the latest of each count and the reason for stopping. An empty one replaces nothing."""
        for name, count in (counts or {}).items():
            if count:
                self._counts[name] = count
        self._reason = reason or self._reason

    def finish(self) -> Finish | None:
        if self._reason == "refusal":
            raise self._explainer.refusal("it declined to answer")
        if self._reason in _AS_GOOD_AS_DROPPED:
            return None
        blocks = self._whole_blocks()
        calls = tuple(_call_in(block) for block in blocks if block["type"] == "tool_use")
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        native = None
        if calls and thinking:
            native = {"anthropic": self._model, "thinking": thinking}
        return Finish(
            reason="length" if self._reason in _CUT_SHORT else "stop", usage=self._usage(), calls=calls, native=native
        )

    def _whole_blocks(self) -> list[dict[str, Any]]:
        for index, fields in self._fragments.items():
            for field, fragments in fields.items():
                self._blocks[index][field] = "".join(fragments)
        return list(self._blocks.values())

    def _usage(self) -> Usage | None:
        if not self._counts:
            return None
        uncached = self._counts.get("input_tokens", 0)
        newly_cached = self._counts.get("cache_creation_input_tokens", 0)
        cached = self._counts.get("cache_read_input_tokens", 0)
        return Usage(
            input_tokens=uncached + newly_cached + cached,
            output_tokens=self._counts.get("output_tokens", 0),
            cached_tokens=cached,
        )


def _call_in(block: dict[str, Any]) -> ToolCall:
    arguments = block.get("partial_json") or json.dumps(block["input"])
    return ToolCall(block["id"], block["name"], arguments)


def _chunks_in(block: dict[str, Any]) -> Iterator[Chunk]:
    if block.get("thinking"):
        yield Reasoning(block["thinking"])
    if block.get("text"):
        yield block["text"]

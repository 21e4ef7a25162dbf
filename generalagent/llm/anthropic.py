"""Anthropic's Messages API, with prompt caching."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

from generalagent.errors import ContextOverflowError, ModelError, SettingsError
from generalagent.events.types import Reasoning
from generalagent.llm import layout, pictures
from generalagent.llm.base import Chunk, Finish, NativeSoFar, Request, native_from
from generalagent.llm.dialect import Dialect, is_invalid_request
from generalagent.llm.explaining import Explainer
from generalagent.llm.scaling import EVERY_FORMAT, PictureLimits
from generalagent.llm.sse import Post, SseModel
from generalagent.messages import Image, Message, ToolCall, Usage
from generalagent.settings import Settings

ANTHROPIC_URL = "https://api.anthropic.com"
DEFAULT_MODEL = "claude-sonnet-5-6"
# The API insists on a limit, and thinking counts towards it. These are in tokens.
_ROOM_FOR_AN_ANSWER = 16_000
_ROOM_FOR_THINKING = 48_000
_SMALLEST_LIMIT = 1024  # that a model has
_FIELDS_THAT_GROW = {"text", "partial_json", "thinking", "signature"}
_AS_GOOD_AS_DROPPED = (None, "schema_enforcement_failed")
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "pause_turn")
_WANTS_THINKING_FIRST = re.compile(r"Expected `thinking`|must start with a thinking block")


class AnthropicModel(SseModel):
    """With no `base_url`, it and the key come from the settings. The API has no temperature, so none is sent."""

    provider = "anthropic"
    default_context = 200_000
    key_setting = "ANTHROPIC_API_KEY"
    endpoint_setting = "ANTHROPIC_BASE_URL"
    model_setting = "ANTHROPIC_MODEL"
    _picture_limits = PictureLimits(
        edge=1568, bytes_each=3_700_000, bytes_in_all=20_000_000, count=100, formats=EVERY_FORMAT
    )

    def __init__(
        self, model: str = DEFAULT_MODEL, *, api_key: str | None = None, base_url: str | None = None, **options: Any
    ) -> None:
        if base_url is None:
            settings = Settings.load()
            settings.require_accepted("anthropic_base")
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

    def _has_pictures_in_results(self, request: Request) -> bool:
        return True

    def _dialect_after(self, error: ModelError, request: Request, dialect: Dialect) -> Dialect | None:
        said = error.provider_said
        # Where thinking is asked for, older models refuse to go on from a call whose thinking was dropped.
        if "thinking" in self.parameters and _WANTS_THINKING_FIRST.search(said):
            return replace(dialect, omits_thinking=True)
        if self.max_tokens or "max_tokens" not in said:  # the user's own limit is never changed
            return None
        if isinstance(error, ContextOverflowError):  # older models want room in the context for all of the limit
            return replace(dialect, is_nearly_full=True)
        if not is_invalid_request(error):
            return None
        numbers = [int(number) for number in re.findall(r"\d+", said)]
        lower = [number for number in numbers if _SMALLEST_LIMIT <= number < self._output_limit(dialect)]
        return replace(dialect, most_output=max(lower, default=dialect.most_output or _ROOM_FOR_AN_ANSWER))

    def _output_limit(self, dialect: Dialect) -> int:
        budget: int = self.parameters.get("thinking", {}).get("budget_tokens", 0)
        for_thinking = budget if dialect.is_nearly_full else max(budget, _ROOM_FOR_THINKING)
        wanted = _ROOM_FOR_AN_ANSWER + for_thinking
        return self.max_tokens or min(wanted, dialect.most_output or wanted)

    def _post(self, request: Request, dialect: Dialect) -> Post:
        messages, prefix = _messages(request, self.name)
        body: dict[str, Any] = {
            "messages": messages,
            "max_tokens": self._output_limit(dialect),
            "cache_control": {"type": "ephemeral"},
            "stream": self.streaming,
        }
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [_tool(tool) for tool in request.tools]
        body |= self.parameters
        if dialect.omits_thinking:
            del body["thinking"]
        return Post("/v1/messages", body, AnthropicReader(self._explainer, self.name, prefix))


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    return {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}


class _Prefix:
    """A hash of all that has been written so far. Thinking is valid only after the very prefix that it came after."""

    def __init__(self, request: Request) -> None:
        self._hash = hashlib.sha256(json.dumps([request.system, list(request.tools)]).encode())

    def add(self, message: Message, has_thinking: bool) -> None:
        text = message.text.encode(errors="replace")
        has_failed = message.role == "tool" and message.status != "done"
        calls = [(call.id, call.name, call.arguments) for call in message.calls]
        images = [image.sha256 for image in message.images]
        facts = (message.role, len(text), message.call_id, has_failed, has_thinking, calls, images)
        self._hash.update(ascii(facts).encode())
        self._hash.update(text)

    def digest(self) -> str:
        return self._hash.hexdigest()


def _messages(request: Request, model: str) -> tuple[list[dict[str, Any]], str]:
    """Write the history, and give its hash. Neighbours of one role become one message."""
    has_tools = bool(request.tools)
    prefix = _Prefix(request)
    wire: list[dict[str, Any]] = []
    for message in request.messages:
        role = "assistant" if message.role == "assistant" else "user"
        native = native_from(message, "anthropic", model)
        is_fresh = bool(native) and native.get("prefix") == prefix.digest()
        blocks = _blocks(message, native["layout"] if is_fresh else [], has_tools)
        prefix.add(message, is_fresh)
        if wire and wire[-1]["role"] == role:
            wire[-1]["content"] += blocks
        else:
            wire.append({"role": role, "content": blocks})
    return wire, prefix.digest()


def _blocks(message: Message, slots: list[layout.Slot], has_tools: bool) -> list[dict[str, Any]]:
    # Tool blocks need the tools' definitions. Without those, calls and results go as text.
    if has_tools and message.role == "tool":
        return [_result_block(message)]
    if message.role == "assistant":
        return [_reply_block(piece, has_tools) for piece in layout.pieces(message, slots)]
    return _text_and_pictures(message)


def _text_and_pictures(message: Message) -> list[dict[str, Any]]:
    blocks = []
    for part in message.parts:
        if isinstance(part, Image):
            source = {"type": "base64", "media_type": part.media_type, "data": pictures.as_base64(part)}
            blocks.append({"type": "image", "source": source})
        elif part.strip():
            blocks.append(_text_block(part))
    return blocks


def _reply_block(piece: layout.Piece, has_tools: bool) -> dict[str, Any]:
    value = piece.value
    if value is None:
        return piece.fields
    if isinstance(value, str):
        return _text_block(value)
    return _call_block(value) if has_tools else _text_block(f"{value.name}({value.arguments})")


def _text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _call_block(call: ToolCall) -> dict[str, Any]:
    arguments = json.loads(call.valid_arguments)
    return {"type": "tool_use", "id": _valid_id(call.id), "name": call.valid_name, "input": arguments}


def _result_block(message: Message) -> dict[str, Any]:
    return {
        "type": "tool_result",
        "tool_use_id": _valid_id(message.call_id),
        "content": _text_and_pictures(message) if message.images else message.text,
        "is_error": message.status != "done",
    }


def _valid_id(call_id: str) -> str:
    """Replace the characters that this API refuses, since another provider may have made the id."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)


class AnthropicReader:
    """Reads one reply, whether it comes as events or whole."""

    def __init__(self, explainer: Explainer, model: str, prefix: str) -> None:
        self._prefix = prefix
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
            case "content_block_stop":
                if _is_thinking(self._blocks[event["index"]]):
                    yield from self._native_so_far()
            case "message_delta":
                self._note(event.get("usage"), event["delta"].get("stop_reason"))

    def _start_block(self, index: int, block: dict[str, Any]) -> Iterator[Chunk]:
        self._blocks[index] = block
        if block["type"] == "text":
            yield from self._native_so_far()
        yield from _chunks_in(block)

    def _native_so_far(self) -> Iterator[Chunk]:
        native = self._native(self._whole_blocks())
        if native:
            yield NativeSoFar(native)

    def _native(self, blocks: list[dict[str, Any]]) -> dict[str, Any] | None:
        if not any(map(_is_thinking, blocks)):
            return None
        return {"anthropic": self._model, "prefix": self._prefix, "layout": _layout(blocks)}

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
        native = self._native(blocks)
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
            cache_write_tokens=newly_cached,
        )


def _is_thinking(block: dict[str, Any]) -> bool:
    return block["type"] in ("thinking", "redacted_thinking")


def _layout(blocks: list[dict[str, Any]]) -> list[layout.Slot]:
    slots = []
    for block in blocks:
        if _is_thinking(block):
            slots.append(layout.reasoning_slot(block))
        elif block["type"] == "text":
            slots.append(layout.text_slot(block.get("text", ""), {}))
        elif block["type"] == "tool_use":
            slots.append(layout.call_slot(block["id"], {}))
    return slots


def _call_in(block: dict[str, Any]) -> ToolCall:
    arguments = block.get("partial_json") or json.dumps(block["input"])
    return ToolCall(block["id"], block["name"], arguments)


def _chunks_in(block: dict[str, Any]) -> Iterator[Chunk]:
    if block.get("thinking"):
        yield Reasoning(block["thinking"])
    if block.get("text"):
        yield block["text"]

"""Anthropic's Messages API, with prompt caching."""

import json
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from types import ModuleType
from typing import Any

from generalagent.errors import ModelError, SettingsError
from generalagent.events import Reasoning
from generalagent.llm.base import Chunk, Finish, Request
from generalagent.llm.hosted import HostedModel
from generalagent.messages import Message, ToolCall, Usage
from generalagent.settings import Settings

ANTHROPIC_URL = "https://api.anthropic.com"
DEFAULT_MODEL = "claude-sonnet-5-6"
_DEFAULT_MAX_TOKENS = 16_000  # the API insists on a limit


class AnthropicModel(HostedModel):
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
            api_key, base_url = api_key or settings.anthropic_key, settings.anthropic_base
        super().__init__(
            model, api_key=api_key, base_url=(base_url or ANTHROPIC_URL).rstrip("/").removesuffix("/v1"), **options
        )
        if self.base_url == ANTHROPIC_URL and not api_key:
            raise SettingsError("ANTHROPIC_API_KEY is not set. Set it, or choose another --provider.")

    def _sdk(self) -> ModuleType:
        import anthropic

        return anthropic

    def _new_client(self, **options: Any) -> Any:
        return self._sdk().AsyncAnthropic(api_key=self._key or "none", base_url=self.base_url, **options)

    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        body: dict[str, Any] = {
            "messages": self._messages(request),
            "max_tokens": self.max_tokens or _DEFAULT_MAX_TOKENS,
            "cache_control": {"type": "ephemeral"},
            "stream": self.streaming,
        }
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in request.tools
            ]
        return self._read("/v1/messages", body | self.parameters, Reader(self._refusal, self.name))

    def _messages(self, request: Request) -> list[dict[str, Any]]:
        wire: list[dict[str, Any]] = []
        for message in request.messages:
            role = "assistant" if message.role == "assistant" else "user"
            blocks = self._blocks(message, bool(request.tools))
            if wire and wire[-1]["role"] == role:
                wire[-1]["content"] += blocks
            else:
                wire.append({"role": role, "content": blocks})
        return wire

    def _blocks(self, message: Message, has_tools: bool) -> list[dict[str, Any]]:
        if not has_tools or not (message.calls or message.role == "tool"):  # tool blocks need the tools' definitions
            text = "\n".join([message.text, *(f"{call.name}({call.arguments})" for call in message.calls)])
            return [{"type": "text", "text": text if text.strip() else "(empty)"}]
        if message.role == "tool":
            failed = message.status != "done"
            return [
                {
                    "type": "tool_result",
                    "tool_use_id": _id(message.call_id),
                    "content": message.text,
                    "is_error": failed,
                }
            ]
        thinking = message.native["thinking"] if message.native and message.native.get("anthropic") == self.name else []
        said = [{"type": "text", "text": message.text}] if message.text.strip() else []
        uses = [
            {"type": "tool_use", "id": _id(call.id), "name": call.valid_name, "input": json.loads(call.valid_arguments)}
            for call in message.calls
        ]
        return [*thinking, *said, *uses]


def _id(call_id: str) -> str:
    """Another provider may have made it."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)


class Reader:
    """Reads one reply, whether it comes as events or whole."""

    def __init__(self, refusal: Callable[[str], ModelError], model: str) -> None:
        self._refusal, self._model = refusal, model
        self._blocks: dict[int, dict[str, Any]] = {}
        self._parts: dict[tuple[int, str], list[str]] = {}
        self._counts: dict[str, int] = {}
        self._reason: str | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        match event["type"]:
            case "message" | "message_start":
                message = event.get("message", event)
                self._note(message, message)
                for index, block in enumerate(message.get("content") or ()):
                    yield from self._start(index, block)
            case "content_block_start":
                yield from self._start(event["index"], event["content_block"])
            case "content_block_delta":
                delta = event["delta"]
                for field in delta.keys() & {"partial_json", "thinking", "signature"}:
                    self._parts.setdefault((event["index"], field), []).append(delta[field])
                yield from _spoken(delta)
            case "message_delta":
                self._note(event, event["delta"])

    def _start(self, index: int, block: dict[str, Any]) -> Iterator[Chunk]:
        self._blocks[index] = block
        return _spoken(block)

    def _note(self, counted: dict[str, Any], stopped: dict[str, Any]) -> None:
        self._counts |= {name: count for name, count in (counted.get("usage") or {}).items() if count}
        self._reason = stopped.get("stop_reason") or self._reason

    def finish(self) -> Finish | None:
        if self._reason == "refusal":
            raise self._refusal("it declined to answer")
        if self._reason in (None, "schema_enforcement_failed"):
            return None
        for (index, field), parts in self._parts.items():
            self._blocks[index][field] = "".join(parts)
        blocks = self._blocks.values()
        calls = tuple(
            ToolCall(block["id"], block["name"], block.get("partial_json") or json.dumps(block["input"]))
            for block in blocks
            if block["type"] == "tool_use"
        )
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        count = self._counts.get
        cached = count("cache_read_input_tokens", 0)
        sent = count("input_tokens", 0) + count("cache_creation_input_tokens", 0) + cached
        return Finish(
            "length" if self._reason in ("max_tokens", "model_context_window_exceeded", "pause_turn") else "stop",
            Usage(sent, count("output_tokens", 0), cached) if self._counts else None,
            calls,
            {"anthropic": self._model, "thinking": thinking} if calls and thinking else None,
        )


def _spoken(part: dict[str, Any]) -> Iterator[Chunk]:
    if part.get("thinking"):
        yield Reasoning(part["thinking"])
    if part.get("text"):
        yield part["text"]

"""Ollama's own API, which unlike its OpenAI-compatible one can set the context length."""

import json
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from types import ModuleType
from typing import Any

from generalagent.common import network
from generalagent.errors import SettingsError
from generalagent.events.types import Reasoning
from generalagent.llm import chat, ollama_server, pictures
from generalagent.llm.base import Chunk, Finish, Request, in_thread
from generalagent.llm.hosted import HostedModel, without_unset
from generalagent.llm.scaling import PictureLimits
from generalagent.llm.thoughts import Thoughts
from generalagent.messages import Image, MessagePart, ToolCall, Usage
from generalagent.settings import Settings

_CHAT_PATH = "/api/chat"
_TOP_LEVEL_PARAMETERS = ("think", "keep_alive", "format")  # the others go under "options"


class OllamaModel(HostedModel):
    """With no `model`, the one that Ollama changed last is used. `context_tokens` asks for that much context."""

    provider = "ollama"
    key_setting = "OLLAMA_API_KEY"
    endpoint_setting = "OLLAMA_HOST"
    model_setting = "OLLAMA_MODEL"
    _picture_limits = PictureLimits(edge=1568, count=20)
    _usual_stall_seconds = 600  # a CPU can take minutes over a long prompt

    def __init__(self, model: str | None = None, *, base_url: str | None = None, **options: Any) -> None:
        if base_url is None:
            settings = Settings.load()
            settings.require_accepted("ollama_host")
            base_url = settings.ollama_host
            options.setdefault("api_key", settings.ollama_key)
        options.setdefault("api_key", None)
        if "num_ctx" in options:
            options["context_tokens"] = options.pop("num_ctx")
        root = ollama_server.address(base_url)
        super().__init__(model or _latest_model(root), base_url=root, **options)

    def _sdk(self) -> ModuleType:
        import ollama

        return ollama

    def _new_client(self) -> Any:
        options = network.client_options(self.base_url)
        return self._sdk().AsyncClient(self.base_url, timeout=self._stall_seconds, auth=self._authorize, **options)

    def _authorize(self, request: Any) -> Any:
        """Send our key or none. The SDK takes one from the environment, whatever the endpoint."""
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
        else:
            request.headers.pop("authorization", None)
        return request

    async def context_limit(self, needed: int = 0) -> int:
        if not self._real_context:
            self._real_context = await in_thread(
                ollama_server.real_context, self.base_url, self.name, self.context_tokens
            )
        return self._smallest_known_context(default=ollama_server.SMALLEST_CONTEXT)

    async def _send(self, request: Request) -> AsyncGenerator[Chunk, None]:
        body = self._body(request)
        self._log(_CHAT_PATH, body)
        calls: list[ToolCall] = []
        thoughts = Thoughts("ollama", self.name)
        with self._explaining():
            async with aclosing(self._events(body)) as events:
                async for event in events:
                    message = event.get("message") or {}
                    if message.get("thinking"):
                        thoughts.add_text("thinking", message["thinking"])
                        yield Reasoning(message["thinking"])
                    if message.get("content"):
                        for news in thoughts.news():
                            yield news
                        yield message["content"]
                    for call in message.get("tool_calls") or ():
                        calls.append(_read_call(call["function"]))
                    if event.get("done"):
                        yield _read_finish(event, calls, thoughts)

    def _body(self, request: Request) -> dict[str, Any]:
        options = without_unset(
            {"temperature": self.temperature, "num_predict": self.max_tokens, "num_ctx": self.context_tokens}
        )
        options |= self.parameters
        body = {}
        for name in _TOP_LEVEL_PARAMETERS:
            if name in options:
                body[name] = options.pop(name)
        body |= {
            "model": self.name,
            "stream": self.streaming,
            "options": options,
            # Without this, a request that our estimate got wrong would lose its oldest messages in silence.
            "truncate": False,
            "messages": _messages(request, self.name),
        }
        if request.tools:
            body["tools"] = chat.tools(request)
        return body

    async def _events(self, body: dict[str, Any]) -> AsyncGenerator[Any, None]:
        """Send the request. A reply that comes whole is a single event."""
        client = await self._client()
        # The SDK's public `chat` cannot send `truncate`, and strips nested objects and unions from tools' schemas.
        # So this uses a private method, and the SDK's version is pinned.
        reply = await client._request(dict, "POST", _CHAT_PATH, json=body, stream=self.streaming)
        if not self.streaming:
            if reply.get("error"):
                raise self._explainer.reported(500, reply["error"])
            yield reply
            return
        async with aclosing(reply):
            async for event in reply:
                yield event

    async def _embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        with self._explaining():
            client = await self._client()
            reply = await client.embed(model, list(texts))
            return [list(vector) for vector in reply.embeddings]

    @contextmanager
    def _sdk_errors(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except self._sdk().ResponseError as error:
            # An error inside a stream has no status. It is a fault of the server's.
            status = error.status_code if error.status_code > 0 else 500
            raise self._explainer.reported(status, error.error) from error
        except httpx.TimeoutException as error:
            raise self._explainer.stalled() from error
        except (httpx.TransportError, ConnectionError) as error:
            raise self._explainer.unreachable(error) from error


def _messages(request: Request, model: str) -> list[dict[str, Any]]:
    """Write the history as for Chat Completions, except that results name their tool and arguments are objects."""
    tool_names = {call.id: call.valid_name for message in request.messages for call in message.calls}
    wire = chat.messages(request, _with_images, "ollama", model)
    for entry in wire:
        if entry["role"] == "tool":
            entry["tool_name"] = tool_names.get(entry["tool_call_id"], "")
        for call in entry.get("tool_calls", ()):
            function = call["function"]
            function["arguments"] = json.loads(function["arguments"])
    return wire


def _with_images(parts: list[MessagePart]) -> dict[str, Any]:
    texts = [part for part in parts if isinstance(part, str)]
    images = [pictures.as_base64(part) for part in parts if isinstance(part, Image)]
    return {"content": "\n\n".join(texts), "images": images}


def _read_call(function: dict[str, Any]) -> ToolCall:
    return ToolCall(chat.new_call_id(), function["name"], json.dumps(function["arguments"]))


def _read_finish(event: dict[str, Any], calls: list[ToolCall], thoughts: Thoughts) -> Finish:
    usage = Usage(input_tokens=event.get("prompt_eval_count", 0), output_tokens=event.get("eval_count", 0))
    return Finish(
        reason="length" if event.get("done_reason") == "length" else "stop",
        usage=usage if usage.total_tokens else None,
        calls=tuple(calls),
        native=thoughts.native(),
    )


def _latest_model(root: str) -> str:
    models = ollama_server.chat_models(root)
    if models is None:
        raise SettingsError(f"No Ollama answers at {root}. Start it with `ollama serve`, or check OLLAMA_HOST.")
    if not models:
        raise SettingsError(f"The Ollama at {root} has no chat model. Get one with `ollama pull`.")
    return models[0]

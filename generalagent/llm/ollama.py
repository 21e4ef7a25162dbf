"""Ollama's own API, which unlike its OpenAI-compatible one can set the context length."""

import json
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from types import ModuleType
from typing import Any

from generalagent.errors import SettingsError, TransientError
from generalagent.events import Reasoning
from generalagent.llm import chat, ollama_server
from generalagent.llm.base import Chunk, Finish, Request, in_thread
from generalagent.llm.hosted import HostedModel
from generalagent.messages import ToolCall, Usage
from generalagent.settings import Settings


class OllamaModel(HostedModel):
    """With no `model`, the one that Ollama changed last. `context_tokens` asks Ollama for that much context."""

    provider = "ollama"
    key_setting = "OLLAMA_API_KEY"
    endpoint_setting = "OLLAMA_HOST"
    model_setting = "OLLAMA_MODEL"

    def __init__(self, model: str | None = None, *, base_url: str | None = None, **options: Any) -> None:
        if base_url is None:
            settings = Settings.load()
            base_url, options = settings.ollama_host, {"api_key": settings.ollama_key} | options
        root = ollama_server.address(base_url)
        options = {"api_key": None, "stall_seconds": 600} | options  # a CPU can take minutes over a long prompt
        options["context_tokens"] = options.pop("num_ctx", options.get("context_tokens"))
        super().__init__(model or _latest_model(root), base_url=root, **options)

    def _sdk(self) -> ModuleType:
        import ollama

        return ollama

    def _new_client(self, **options: Any) -> Any:
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        client = self._sdk().AsyncClient(self.base_url, timeout=self._stall_seconds, headers=headers)
        if not self._key:  # the SDK takes one from the environment, whatever the endpoint
            client._client.headers.pop("authorization", None)
        return client

    async def context_limit(self, needed: int = 0) -> int:
        if not self._real_context:
            self._real_context = await in_thread(
                ollama_server.real_context, self.base_url, self.name, self.context_tokens
            )
        known = [self._real_context, self.context_tokens]
        return min(filter(None, known), default=ollama_server.SMALLEST_CONTEXT)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        options = {"temperature": self.temperature, "num_predict": self.max_tokens, "num_ctx": self.context_tokens}
        options = {name: value for name, value in options.items() if value is not None} | self.parameters
        body: dict[str, Any] = {
            name: options.pop(name) for name in ("think", "keep_alive", "format") if name in options
        }
        # Without `truncate`, a request that our estimate got wrong would lose its oldest messages in silence.
        body |= {"model": self.name, "stream": self.streaming, "options": options, "truncate": False}
        body |= chat.body(request, streaming=False)
        names = {call.id: call.valid_name for message in request.messages for call in message.calls}
        for message in body["messages"]:
            if message["role"] == "tool":
                message["tool_name"] = names.get(message["tool_call_id"], "")
            for call in message.get("tool_calls", ()):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        self._log("/api/chat", body)
        calls: list[ToolCall] = []
        with self._explaining():
            async with aclosing(self._parts(body)) as parts:
                async for part in parts:
                    message = part.get("message") or {}
                    if message.get("thinking"):
                        yield Reasoning(message["thinking"])
                    if message.get("content"):
                        yield message["content"]
                    for call in message.get("tool_calls") or ():
                        function = call["function"]
                        calls.append(ToolCall(chat.new_call_id(), function["name"], json.dumps(function["arguments"])))
                    if part.get("done"):
                        usage = Usage(part.get("prompt_eval_count", 0), part.get("eval_count", 0))
                        reason = part.get("done_reason")
                        yield Finish(
                            "length" if reason == "length" else "stop",
                            usage if usage.total_tokens else None,
                            tuple(calls),
                        )

    async def _parts(self, body: dict[str, Any]) -> AsyncGenerator[Any, None]:
        # The SDK's public `chat` strips nested objects and unions from tools' schemas. Its version is pinned.
        reply = await (await self._client())._request(dict, "POST", "/api/chat", json=body, stream=self.streaming)
        if not self.streaming:
            yield reply
            return
        async with aclosing(reply):
            async for part in reply:
                yield part

    async def _embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        with self._explaining():
            return [list(vector) for vector in (await (await self._client()).embed(model, list(texts))).embeddings]

    @contextmanager
    def _sdk_errors(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except self._sdk().ResponseError as error:
            raise self._explain(error.status_code if error.status_code > 0 else 500, error.error, {}) from error
        except httpx.TimeoutException as error:
            raise TransientError(f"{self.base_url} stopped answering. Check OLLAMA_HOST.", retries=2) from error
        except (httpx.TransportError, ConnectionError) as error:
            raise self._unreachable(error) from error


def _latest_model(root: str) -> str:
    models = ollama_server.chat_models(root)
    if models is None:
        raise SettingsError(f"No Ollama answers at {root}. Start it with `ollama serve`, or check OLLAMA_HOST.")
    if not models:
        raise SettingsError(f"The Ollama at {root} has no chat model. Get one with `ollama pull`.")
    return models[0]

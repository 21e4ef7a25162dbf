"""OpenAI, and every endpoint that speaks its Chat Completions API."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from generalagent.errors import SettingsError
from generalagent.llm import chat
from generalagent.llm.base import Chunk, Request
from generalagent.llm.hosted import HostedModel
from generalagent.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.2-sol"


class OpenAIModel(HostedModel):
    """With neither `api_key` nor `base_url`, both come from the settings."""

    provider = "openai"

    def __init__(
        self, model: str = DEFAULT_MODEL, *, api_key: str | None = None, base_url: str | None = None, **options: Any
    ) -> None:
        if api_key is None and base_url is None:
            settings = Settings.load()
            api_key, base_url = settings.openai_key, settings.openai_base
        super().__init__(model, api_key=api_key, base_url=base_url or OPENAI_URL, **options)
        self._official = urlsplit(self.base_url).hostname == "api.openai.com"
        if self._official and not api_key:
            raise SettingsError("OPENAI_API_KEY is not set. Set it, or point OPENAI_API_BASE at a local server.")

    def _sdk(self) -> ModuleType:
        import openai

        return openai

    def _new_client(self, **options: Any) -> Any:
        # The SDK refuses an empty key, and would otherwise pick up the environment's.
        return self._sdk().AsyncOpenAI(api_key=self._key or "none", base_url=self.base_url, **options)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        body = {"model": self.name, **chat.body(request, self.streaming), **self.parameters}
        if self.temperature is not None:
            body["temperature"] = self.temperature
        if self.max_tokens:
            body["max_completion_tokens" if self._official else "max_tokens"] = self.max_tokens
        reader = chat.Reader(self._refusal)
        with self._explaining():
            async with aclosing(self._post("/chat/completions", body)) as events:
                async for event in events:
                    for chunk in reader.read(event):
                        yield chunk
            if finish := reader.finish():
                yield finish

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        with self._explaining():
            client = await self._client()
            reply = await client.post("/embeddings", body={"model": model, "input": list(texts)}, cast_to=object)
            return [row["embedding"] for row in sorted(reply["data"], key=lambda row: row["index"])]

    async def _post(self, path: str, body: dict[str, Any]) -> AsyncGenerator[Any, None]:
        """Plain dicts in and out, which is about three times as fast as the SDK's typed calls."""
        client = await self._client()
        if not self.streaming:
            yield await client.post(path, body=body, cast_to=object)
            return
        events = await client.post(
            path, body=body, cast_to=object, stream=True, stream_cls=self._sdk().AsyncStream[object]
        )
        async with events:
            if "event-stream" not in events.response.headers.get("content-type", "event-stream"):
                await events.response.aread()  # some servers answer whole, whatever was asked
                if not events.response.content.startswith(b"data:"):
                    yield events.response.json()
                    return
            async with aclosing(aiter(events)) as stream:
                async for event in stream:
                    yield event

"""OpenAI, Azure OpenAI, and every endpoint that speaks their APIs."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from generalagent.errors import ModelError, SettingsError
from generalagent.llm import chat, responses
from generalagent.llm.base import Chunk, Request
from generalagent.llm.hosted import HostedModel
from generalagent.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.2-sol"


class OpenAIModel(HostedModel):
    """With neither `api_key` nor `base_url`, both come from the settings.

    `api` is "chat" or "responses". By default, Responses is used where a model needs it for tools.
    """

    provider = "openai"

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        api: str | None = None,
        **options: Any,
    ) -> None:
        if base_url is None:
            settings = Settings.load()
            api_key, base_url = api_key or settings.openai_key, settings.openai_base
        super().__init__(model, api_key=api_key, base_url=base_url or OPENAI_URL, **options)
        official = self.provider == "azure" or urlsplit(self.base_url).hostname == "api.openai.com"
        if official and not api_key:
            raise SettingsError(f"{self.key_setting} is not set. Set it, or choose another --provider.")
        self._api, self._tools_need_responses = api, official
        self._limit_name = "max_completion_tokens" if official else "max_tokens"

    def _sdk(self) -> ModuleType:
        import openai

        return openai

    def _new_client(self, **options: Any) -> Any:
        # The SDK refuses an empty key, and would otherwise pick up the environment's.
        return self._sdk().AsyncOpenAI(api_key=self._key or "none", base_url=self.base_url, **options)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        while True:
            use_responses = self._api == "responses" or (not self._api and request.tools and self._tools_need_responses)
            if use_responses:
                path, limit = "/responses", "max_output_tokens"
                body = responses.body(request, self.streaming, self.name)
                reader: chat.Reader | responses.Reader = responses.Reader(self._refusal, self._explain, self.name)
            else:
                path, limit = "/chat/completions", self._limit_name
                body, reader = chat.body(request, self.streaming), chat.Reader(self._refusal)
            defaults = {"temperature": self.temperature, limit: self.max_tokens}
            body |= {name: value for name, value in defaults.items() if value is not None} | self.parameters
            if use_responses and "reasoning_effort" in body:
                body["reasoning"] = {"effort": body.pop("reasoning_effort")}
            try:
                async with aclosing(self._read(path, body, reader)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            except ModelError as error:
                if use_responses or not self._adapt(str(error), request):
                    raise

    def _adapt(self, complaint: str, request: Request) -> bool:
        """Behind a proxy, OpenAI's own models are known only by what they ask for."""
        if "(400)" in complaint and "max_completion_tokens" in complaint and self._limit_name == "max_tokens":
            self._limit_name = "max_completion_tokens"
            return True
        if request.tools and not self._api and ("/responses" in complaint or "Responses API" in complaint):
            self._tools_need_responses = True
            return True
        return False

    async def _embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        with self._explaining():
            client = await self._client()
            reply = await client.post("/embeddings", body={"model": model, "input": list(texts)}, cast_to=object)
            return [row["embedding"] for row in sorted(reply["data"], key=lambda row: row["index"])]


class AzureModel(OpenAIModel):
    """`model` is the deployment, and `base_url` the resource's endpoint. With no `api_version`, the v1 API is used."""

    provider = "azure"
    key_setting = "AZURE_OPENAI_API_KEY"
    endpoint_setting = "AZURE_OPENAI_ENDPOINT"
    model_setting = "AZURE_OPENAI_DEPLOYMENT"

    def __init__(
        self,
        model: str,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        api_version: str | None = None,
        **options: Any,
    ) -> None:
        if base_url is None:
            settings = Settings.load()
            api_key, base_url = api_key or settings.azure_key, settings.azure_endpoint
            api_version = api_version or settings.azure_version
        endpoint = (base_url or "").rstrip("/").removesuffix("/v1").removesuffix("/openai")
        super().__init__(model, api_key=api_key, base_url=endpoint or "(not set)", **options)
        self._version = api_version

    def _new_client(self, **options: Any) -> Any:
        if self._version:
            options |= {"azure_endpoint": self.base_url, "api_version": self._version}
            client = self._sdk().AsyncAzureOpenAI(api_key=self._key, **options)
        else:
            client = self._sdk().AsyncOpenAI(api_key=self._key, base_url=f"{self.base_url}/openai/v1", **options)
        # The SDK reads these from the environment, where they are meant for OpenAI.
        client.organization, client.project, client._custom_headers = None, None, {}
        return client

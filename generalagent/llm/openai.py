"""OpenAI, and every endpoint that speaks its APIs."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from generalagent.errors import ContextOverflowError, ModelError, SettingsError
from generalagent.llm import chat, responses
from generalagent.llm.base import Chunk, Request
from generalagent.llm.explaining import Explainer
from generalagent.llm.hosted import without_unset
from generalagent.llm.sse import SseModel
from generalagent.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.2-sol"


class OpenAIExplainer(Explainer):
    def lacks_tools(self, body: str) -> bool:
        """A model that refuses tools and points to the Responses API does have them, there."""
        return super().lacks_tools(body) and "responses" not in body.lower()


class OpenAIModel(SseModel):
    """With neither `api_key` nor `base_url`, both come from the settings.

    `api` is "chat" or "responses". By default, Responses is used where a model needs it for tools.
    """

    provider = "openai"
    key_setting = "OPENAI_API_KEY"
    endpoint_setting = "OPENAI_API_BASE"
    model_setting = "OPENAI_API_MODEL"
    _explainer_class = OpenAIExplainer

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
            settings.require_accepted("openai_base")
            api_key = api_key or settings.openai_key
            base_url = settings.openai_base
        super().__init__(model, api_key=api_key, base_url=base_url or OPENAI_URL, **options)
        is_official = self._is_official()
        if is_official and not api_key:
            raise SettingsError(f"{self.key_setting} is not set. Set it, or choose another --provider.")
        self._api = api
        self._tools_need_responses = is_official
        self._limit_name = "max_completion_tokens" if is_official else "max_tokens"

    def _is_official(self) -> bool:
        """Say whether the endpoint is known to serve OpenAI's own models."""
        return urlsplit(self.base_url).hostname == "api.openai.com"

    def _sdk(self) -> ModuleType:
        import openai

        return openai

    def _new_client(self) -> Any:
        # The SDK refuses an empty key, and would otherwise pick up the environment's.
        key = self._key or "none"
        return self._sdk().AsyncOpenAI(api_key=key, base_url=self.base_url, **self._client_options)

    def _has_pictures_in_results(self, request: Request) -> bool:
        return self._uses_responses(request)

    async def _send(self, request: Request) -> AsyncGenerator[Chunk, None]:
        while True:
            uses_responses = self._uses_responses(request)
            reply = self._ask_responses(request) if uses_responses else self._ask_chat(request)
            try:
                async with aclosing(reply):
                    async for chunk in reply:
                        yield chunk
                return
            except ModelError as error:
                if uses_responses or not self._adapt_to(error, request):
                    raise

    def _uses_responses(self, request: Request) -> bool:
        if self._api:
            return self._api == "responses"
        return bool(request.tools) and self._tools_need_responses

    def _ask_chat(self, request: Request) -> AsyncGenerator[Chunk, None]:
        body = chat.body(request, self.streaming, self.name) | self._options(self._limit_name)
        return self._ask("/chat/completions", body, chat.ChatReader(self._explainer, self.name))

    def _ask_responses(self, request: Request) -> AsyncGenerator[Chunk, None]:
        body = responses.body(request, self.streaming, self.name) | self._options("max_output_tokens")
        if "reasoning_effort" in body:
            body["reasoning"] = {"effort": body.pop("reasoning_effort")}
        return self._ask("/responses", body, responses.ResponsesReader(self._explainer, self.name))

    def _options(self, limit_name: str) -> dict[str, Any]:
        return without_unset({"temperature": self.temperature, limit_name: self.max_tokens}) | self.parameters

    def _adapt_to(self, error: ModelError, request: Request) -> bool:
        """Change later requests as the provider asks, and say whether anything changed.

        Behind a proxy, OpenAI's own models are known only by what they ask for.
        """
        if self._limit_name == "max_tokens" and _asks_for_max_completion_tokens(error):
            self._limit_name = "max_completion_tokens"
            return True
        may_change_api = bool(request.tools) and not self._api
        if may_change_api and _asks_for_responses(error):
            self._tools_need_responses = True
            return True
        return False

    async def _embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        with self._explaining():
            client = await self._client()
            reply = await client.post("/embeddings", body={"model": model, "input": list(texts)}, cast_to=object)
            rows = sorted(reply["data"], key=lambda row: row["index"])
            return [row["embedding"] for row in rows]


def _asks_for_max_completion_tokens(error: ModelError) -> bool:
    if isinstance(error, ContextOverflowError):  # it may name the parameter as one that is too large
        return False
    return error.status == 400 and "max_completion_tokens" in error.provider_said


def _asks_for_responses(error: ModelError) -> bool:
    return "/responses" in error.provider_said or "Responses API" in error.provider_said

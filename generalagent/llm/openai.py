"""OpenAI, and every endpoint that speaks its APIs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from generalagent.errors import ModelError, NoToolsError, SettingsError
from generalagent.llm.base import Request
from generalagent.llm.dialect import Dialect, is_invalid_request
from generalagent.llm.explaining import Explainer
from generalagent.llm.hosted import without_unset
from generalagent.llm.report import INSIDE_A_REPLY, is_error
from generalagent.llm.sse import Post, SseModel
from generalagent.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.2-sol"
_NAMES_AN_API = (
    r"(?i)/responses|responses (API|endpoint)|chat.?completions?\b.{0,30}(not |only)|not .{0,40}chat.?completions"
    r"|not a chat model|operation (does not work|is unsupported)|api.version"
)
_NAMES_WHAT_IS_MISSING = r"(?i)model|deployment|no endpoints|\bitem\b"
_IS_UNKNOWN = r"(?i)unsupported|not supported|unrecognized|unknown|extra.(inputs|forbidden)"
_LACKS_REASONING = r"(?i)reasoning_content.*(passed back|missing|required)|missing.*reasoning_content"
_LACKS_A_SIGNATURE = r"(?i)missing.*thought.?signature|thought.?signature.*(missing|required)"
_HAS_EMPTY_TEXT = r"(?i)\b(text|content)\b.*\b(empty|blank|non-whitespace|too short)"


class OpenAIExplainer(Explainer):
    def lacks_tools(self, body: str) -> bool:
        """A model that refuses tools and points to the Responses API does have them, there."""
        return super().lacks_tools(body) and "responses" not in body.lower()


class OpenAIModel(SseModel):
    """With neither `api_key` nor `base_url`, both come from the settings.

    `api` is "chat" or "responses". By default, Responses is used where a model needs it.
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
        self._dialect = Dialect(
            responses_with_tools=api == "responses" if api else is_official,
            responses_without_tools=api == "responses",
            limit_name="max_completion_tokens" if is_official else "max_tokens",
        )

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
        return _uses_responses(request, self._dialect)

    def _post(self, request: Request, dialect: Dialect) -> Post:
        from generalagent.llm import chat, pictures, responses

        if _uses_responses(request, dialect):
            body = responses.body(request, self.streaming, self.name) | self._options("max_output_tokens")
            if "reasoning_effort" in body.keys() - dialect.left_out:
                body["reasoning"] = {"effort": body.pop("reasoning_effort")}
            return Post("/responses", body, responses.ResponsesReader(self._explainer, self.name))
        # The request may have been made ready for Responses, which has a form for them.
        request = replace(request, messages=pictures.moved_out_of_results(request.messages))
        body = chat.body(request, self.streaming, self.name, dialect) | self._options(dialect.limit_name)
        return Post("/chat/completions", body, chat.ChatReader(self._explainer, self.name))

    def _options(self, limit_name: str) -> dict[str, Any]:
        return without_unset({"temperature": self.temperature, limit_name: self.max_tokens}) | self.parameters

    def _dialect_after(self, error: ModelError, request: Request, dialect: Dialect) -> Dialect | None:
        """Behind a proxy, a model is known only by what it asks for."""
        uses_responses = _uses_responses(request, dialect)
        if not self._api and _lacks_this_api(error):
            if request.tools:
                return replace(dialect, responses_with_tools=not uses_responses)
            return replace(dialect, responses_without_tools=not uses_responses)
        if uses_responses or not is_invalid_request(error):
            return None
        said = error.provider_said
        if self.max_tokens and dialect.limit_name == "max_tokens" and "max_completion_tokens" in said:
            return replace(dialect, limit_name="max_completion_tokens")
        if self.max_tokens and "max_completion_tokens" in said and re.search(_IS_UNKNOWN, said):
            return replace(dialect, limit_name="max_tokens")
        if re.search(_LACKS_REASONING, said):
            return replace(dialect, wants_reasoning=True)
        if re.search(_LACKS_A_SIGNATURE, said):
            return replace(dialect, wants_signatures=True)
        if re.search(_HAS_EMPTY_TEXT, said):
            return replace(dialect, wants_null_content=True)
        return None

    async def _embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        with self._explaining():
            client = await self._client()
            reply = await client.post("/embeddings", body={"model": model, "input": list(texts)}, cast_to=object)
            if is_error(reply):
                raise self._explainer.reported(INSIDE_A_REPLY, reply)
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))  # Gemini leaves out an index of 0
            return [row["embedding"] for row in rows]


def _uses_responses(request: Request, dialect: Dialect) -> bool:
    return dialect.responses_with_tools if request.tools else dialect.responses_without_tools


def _lacks_this_api(error: ModelError) -> bool:
    """Say whether the endpoint, or the model there, does not have the API that was used."""
    if isinstance(error, NoToolsError) or error.status not in (400, 404, 405, 501):
        return False
    if "operationnotsupported" in error.codes or re.search(_NAMES_AN_API, error.provider_said):
        return True
    return error.status != 400 and not re.search(_NAMES_WHAT_IS_MISSING, error.provider_said)

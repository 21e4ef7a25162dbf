"""Azure OpenAI, which has OpenAI's APIs at addresses of its own."""

import re
from dataclasses import replace
from typing import Any

from generalagent.llm.openai import OpenAIModel
from generalagent.settings import Settings

_FIRST_VERSION_WITH_RESPONSES = "2025-03-01"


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
            settings.require_accepted("azure_endpoint")
            api_key = api_key or settings.azure_key
            base_url = settings.azure_endpoint
            api_version = api_version or settings.azure_version
        endpoint = (base_url or "").rstrip("/").removesuffix("/v1").removesuffix("/openai")
        super().__init__(model, api_key=api_key, base_url=endpoint or "(not set)", **options)
        self._version = api_version
        if not self._api and _is_older_than_responses(api_version or ""):
            self._dialect = replace(self._dialect, responses_with_tools=False)

    def _is_official(self) -> bool:
        return True

    def _new_client(self) -> Any:
        if self._version:
            sdk_class = self._sdk().AsyncAzureOpenAI
            address = {"azure_endpoint": self.base_url, "api_version": self._version}
        else:
            sdk_class = self._sdk().AsyncOpenAI
            address = {"base_url": f"{self.base_url}/openai/v1"}
        client_class = _without_headers_from_the_environment(sdk_class)
        return client_class(api_key=self._key, **address, **self._client_options)


def _is_older_than_responses(version: str) -> bool:
    is_a_date = re.match(r"\d{4}-\d\d-\d\d", version) is not None
    return is_a_date and version < _FIRST_VERSION_WITH_RESPONSES


def _without_headers_from_the_environment(sdk_class: type) -> type:
    """Subclass a client, so that it sends no OPENAI_ORG_ID, OPENAI_PROJECT_ID or OPENAI_CUSTOM_HEADERS.

    Those are meant for OpenAI, and the SDK has no option to ignore them. It adds the key to these headers itself.
    """

    def default_headers(client: Any) -> dict[str, str]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": client.user_agent,
            **client.platform_headers(),
            "X-Stainless-Async": "async:asyncio",
        }

    # The class keeps its name, which is part of the User-Agent.
    return type(sdk_class.__name__, (sdk_class,), {"default_headers": property(default_headers)})

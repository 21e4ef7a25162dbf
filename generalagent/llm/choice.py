"""Picks the model that the settings describe."""

from collections.abc import Sequence
from typing import Any

from generalagent.errors import NoModelError, SettingsError
from generalagent.llm import ollama_server
from generalagent.llm.base import Model
from generalagent.llm.cache import Cache
from generalagent.settings import ENDPOINTS, Settings, config_file


def choose_model(settings: Settings, model: Model | str | None = None) -> Model:
    """Build the model for a name, or take a provider object as it is. Either gets the cache, if that is on."""
    chosen = model if isinstance(model, Model) else _build(settings, model)
    if settings.cache and chosen.cache is None:
        chosen.cache = Cache(settings.cache_path)
    return chosen


class ModelChoice:
    """An agent's model. One that is given by name is chosen at first use, so that what needs no model needs no key."""

    def __init__(self, settings: Settings, model: Model | str | None) -> None:
        self._settings = settings
        self._name = model if isinstance(model, str) else None
        self._model: Model | None = None
        self.secrets = settings.secrets()  # with the keys of every model that was chosen
        if isinstance(model, Model):
            self.choose(model)

    @property
    def model(self) -> Model:
        return self._model or self.choose(self._name)

    def choose(self, model: Model | str | None) -> Model:
        self._model = choose_model(self._settings, model)
        self.secrets.add(self._model.keys)
        return self._model

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        return await self.model.embed([self.secrets.mask(text) for text in texts], model)


def _build(settings: Settings, name: str | None) -> Model:
    """Give each provider its own key and its own endpoint, so that no key can go to another's."""
    options: dict[str, Any] = {
        "temperature": settings.temperature,
        "max_tokens": settings.max_tokens,
        "context_tokens": settings.context_tokens,
        "stream": settings.stream,
    }
    hosted = options | {"stall_seconds": settings.stall_seconds}
    match _provider(settings, name):
        case "openai":
            from generalagent.llm import openai

            return openai.OpenAIModel(
                name or settings.openai_model or openai.DEFAULT_MODEL,
                api_key=settings.openai_key,
                base_url=settings.openai_base or openai.OPENAI_URL,
                api=settings.openai_api,
                **hosted,
            )
        case "azure":
            from generalagent.llm.azure import AzureModel

            deployment = name or settings.azure_deployment
            if not deployment or not settings.azure_endpoint:
                raise SettingsError("Azure needs AZURE_OPENAI_ENDPOINT, and AZURE_OPENAI_DEPLOYMENT or --model.")
            return AzureModel(
                deployment,
                api_key=settings.azure_key,
                base_url=settings.azure_endpoint,
                api_version=settings.azure_version,
                api=settings.openai_api,
                **hosted,
            )
        case "anthropic":
            from generalagent.llm import anthropic

            return anthropic.AnthropicModel(
                name or settings.anthropic_model or anthropic.DEFAULT_MODEL,
                api_key=settings.anthropic_key,
                base_url=settings.anthropic_base or anthropic.ANTHROPIC_URL,
                **hosted,
            )
        case "ollama":
            from generalagent.llm.ollama import OllamaModel

            return OllamaModel(
                name or settings.ollama_model,
                api_key=settings.ollama_key,
                base_url=ollama_server.address(settings.ollama_host),
                **hosted,
            )
        case _:
            from generalagent.llm import local

            return local.LocalModel(name or settings.local_model or local.DEFAULT_MODEL, **options)


def _provider(settings: Settings, name: str | None) -> str:
    """Name the provider, unless an unaccepted `./.env` means the requests for another place."""
    settings.require_accepted("provider")
    has_own_endpoint = settings.openai_base or settings.azure_endpoint or settings.anthropic_base
    if not settings.provider and not has_own_endpoint:
        settings.require_accepted(*ENDPOINTS.values())
    provider = settings.provider or _guess_provider(settings, name)
    if provider in ENDPOINTS:
        settings.require_accepted(ENDPOINTS[provider])
    return provider


def _guess_provider(settings: Settings, name: str | None) -> str:
    """Name the first provider that is set up."""
    names_claude = name is not None and name.startswith("claude")
    if names_claude and settings.anthropic_key and not settings.openai_base:
        return "anthropic"
    if settings.openai_key or settings.openai_base:
        return "openai"
    if settings.anthropic_key:
        return "anthropic"
    if settings.azure_key:
        return "azure"
    if ollama_server.chat_models(ollama_server.address(settings.ollama_host)):
        return "ollama"
    raise NoModelError(
        f"No model is set up. Run generalagent in a terminal to be guided, or set one of these, in the environment or "
        f"in {config_file()}:\n"
        "  OPENAI_API_KEY\n"
        "  ANTHROPIC_API_KEY\n"
        "  AZURE_OPENAI_API_KEY, with AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_DEPLOYMENT\n"
        "  OPENAI_API_BASE and OPENAI_API_MODEL, for a compatible server\n"
        "Or start Ollama with a model, or use --provider local."
    )

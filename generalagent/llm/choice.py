"""Picks the model that the settings describe."""

from collections.abc import Sequence
from typing import Any

from generalagent.errors import NoModelError, SettingsError
from generalagent.llm import anthropic, local, ollama_server, openai
from generalagent.llm.base import Model
from generalagent.llm.cache import Cache
from generalagent.llm.ollama import OllamaModel
from generalagent.settings import Settings, config_file


def choose_model(settings: Settings, model: Model | str | None = None) -> Model:
    """A provider object as it is, or the one for a name. Either way, with the cache if that is on."""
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
        return await self.model.embed(texts, model)


def _build(settings: Settings, name: str | None) -> Model:
    """Each provider gets its own key and its own endpoint, so that no key can go to another's."""
    options: dict[str, Any] = {
        field: getattr(settings, field) for field in ("temperature", "max_tokens", "context_tokens", "stream")
    }
    match settings.provider or _provider(settings, name):
        case "openai":
            options |= {"api_key": settings.openai_key, "base_url": settings.openai_base or openai.OPENAI_URL}
            name = name or settings.openai_model or openai.DEFAULT_MODEL
            return openai.OpenAIModel(name, api=settings.openai_api, **options)
        case "azure":
            if not (name := name or settings.azure_deployment) or not settings.azure_endpoint:
                raise SettingsError("Azure needs AZURE_OPENAI_ENDPOINT, and AZURE_OPENAI_DEPLOYMENT or --model.")
            options |= {"api_key": settings.azure_key, "base_url": settings.azure_endpoint}
            return openai.AzureModel(name, api_version=settings.azure_version, api=settings.openai_api, **options)
        case "anthropic":
            options |= {
                "api_key": settings.anthropic_key,
                "base_url": settings.anthropic_base or anthropic.ANTHROPIC_URL,
            }
            return anthropic.AnthropicModel(name or settings.anthropic_model or anthropic.DEFAULT_MODEL, **options)
        case "ollama":
            options |= {"api_key": settings.ollama_key, "base_url": ollama_server.address(settings.ollama_host)}
            return OllamaModel(name or settings.ollama_model, **options)
        case _:
            return local.LocalModel(name or settings.local_model or local.DEFAULT_MODEL, **options)


def _provider(settings: Settings, name: str | None) -> str:
    if settings.anthropic_key and (name or "").startswith("claude") and not settings.openai_base:
        return "anthropic"
    given = {
        "openai": settings.openai_key or settings.openai_base,
        "anthropic": settings.anthropic_key,
        "azure": settings.azure_key,
    }
    if provider := next(filter(given.get, given), None):
        return provider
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

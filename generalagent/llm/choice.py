"""Picks the model that the settings describe."""

from generalagent.errors import NoModelError
from generalagent.llm.base import Model
from generalagent.llm.openai import DEFAULT_MODEL, OPENAI_URL, OpenAIModel
from generalagent.settings import Settings, config_file


def choose_model(settings: Settings, name: str | None = None) -> Model:
    if not (settings.openai_key or settings.openai_base):
        raise NoModelError(
            f"No model is set up. Set OPENAI_API_KEY, or OPENAI_API_BASE for a compatible server, "
            f"in the environment or in {config_file()}."
        )
    return OpenAIModel(
        name or settings.openai_model or DEFAULT_MODEL,
        api_key=settings.openai_key,
        base_url=settings.openai_base or OPENAI_URL,
        temperature=settings.temperature,
        max_tokens=settings.max_tokens,
        context_tokens=settings.context_tokens,
        stream=settings.stream,
    )

"""Models. Importing a provider loads no SDK: that waits for its first request."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from generalagent.llm.base import Finish, Model, Request
from generalagent.llm.choice import choose_model

if TYPE_CHECKING:
    from generalagent.llm.anthropic import AnthropicModel
    from generalagent.llm.azure import AzureModel
    from generalagent.llm.local import LocalModel
    from generalagent.llm.ollama import OllamaModel
    from generalagent.llm.openai import OpenAIModel

__all__ = [
    "AnthropicModel",
    "AzureModel",
    "Finish",
    "LocalModel",
    "Model",
    "OllamaModel",
    "OpenAIModel",
    "Request",
    "choose_model",
]
_PROVIDER_MODULES = {
    "AnthropicModel": "anthropic",
    "AzureModel": "azure",
    "LocalModel": "local",
    "OllamaModel": "ollama",
    "OpenAIModel": "openai",
}


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that a start pays only for the provider in use.
    if name in _PROVIDER_MODULES:
        return getattr(import_module(f"{__name__}.{_PROVIDER_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

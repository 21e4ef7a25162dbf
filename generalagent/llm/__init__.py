"""Models. Importing a provider loads no SDK: that waits for its first request."""

from generalagent.llm.anthropic import AnthropicModel
from generalagent.llm.azure import AzureModel
from generalagent.llm.base import Finish, Model, Request
from generalagent.llm.choice import choose_model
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

"""Models. Importing a provider loads no SDK: that waits for its first request."""

from generalagent.llm.base import Finish, Model, Request
from generalagent.llm.choice import choose_model
from generalagent.llm.openai import OpenAIModel

__all__ = ["Finish", "Model", "OpenAIModel", "Request", "choose_model"]

"""The `read` and `retrieve` blocks: index the user's documents, and find the passages that bear on a question."""

from generalagent.interpreter.retrieve.interpreter import RetrieveInterpreter

__all__ = ["RetrieveInterpreter"]

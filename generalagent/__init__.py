"""A terminal agent and Python library that never loses your work."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from generalagent.agent import Agent

__version__ = "0.1.0"
__all__ = ["Agent", "__version__"]


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that `generalagent --help` does not pay for the agent.
    if name == "Agent":
        from generalagent.agent import Agent

        return Agent
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

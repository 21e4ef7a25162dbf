"""Functions that the model can call, from Python blocks or natively."""

from generalagent.tools.tool import Tool, Tools

__all__ = ["Tool", "Tools"]

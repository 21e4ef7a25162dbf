"""Makes a native tool call an action like any other, with the same gate, log and output cap."""

from typing import Any

from generalagent.errors import ActionError
from generalagent.interpreter.base import Interpreter
from generalagent.tools.tool import Tools


class ToolCaller(Interpreter):
    def __init__(self, name: str, tools: Tools) -> None:
        self.name, self._tools = name, tools

    def preview(self, string: str) -> Any:
        raise ActionError(f"There is no tool named {self.name}. Act by writing a block.")

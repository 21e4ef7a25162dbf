"""Makes a native tool call an action like any other, with the same gate, log and output cap."""

import json
from collections.abc import Collection
from typing import Any

from generalagent.common.numbers import WrittenFloat
from generalagent.errors import ActionError
from generalagent.interpreter.base import Interpreter
from generalagent.tools.pictures import with_pictures_shown
from generalagent.tools.schema import as_text
from generalagent.tools.tool import Tool, Tools

_LONGEST_ONE_LINE_PREVIEW = 99


class ToolCaller(Interpreter):
    """Runs one tool. The text of its action is the call's arguments, as JSON."""

    def __init__(self, name: str, tools: Tools) -> None:
        self.name = name
        self._tools = tools

    @property
    def _tool(self) -> Tool:
        tool = self._tools.get(self.name)
        if tool:
            return tool
        names = ", ".join(tool.name for tool in self._tools) or "none"
        raise ActionError(f"There is no tool named {self.name}. The tools are: {names}.")

    def input_of(self, string: str) -> Any:
        try:
            return json.loads(string or "{}")
        except (ValueError, RecursionError):
            return string

    def asks(self, string: str) -> bool:
        return self._tool.needs_approval

    def preview(self, string: str) -> tuple[str, str]:
        self._arguments(string)  # bad arguments are refused before anybody is asked
        given = self.input_of(string)
        one_line = json.dumps(given, ensure_ascii=False)
        if self._tool.exact_numbers and _digits_of(one_line) != _digits_of(string):
            return string, "json"
        if len(one_line) <= _LONGEST_ONE_LINE_PREVIEW:
            return one_line, "text"
        return json.dumps(given, ensure_ascii=False, indent=2), "json"

    async def parse(self, string: str) -> tuple[str, bool]:
        value = await self._tool.call(**self._arguments(string))
        return as_text(with_pictures_shown(value)), False

    def _arguments(self, string: str) -> dict[str, Any]:
        tool = self._tool
        given = self.input_of(string)
        if not isinstance(given, dict):
            raise ActionError("The arguments must be a valid JSON object.")
        if tool.exact_numbers:
            given = json.loads(string or "{}", parse_float=WrittenFloat)
        return tool.arguments.check(given)


def _digits_of(arguments: str) -> Any:
    return json.loads(arguments or "{}", parse_float=str)


class NativeTools:
    """The tools that an agent offers by function calling. `elsewhere` names those that blocks can call too."""

    def __init__(self, tools: Tools, elsewhere: Collection[str]) -> None:
        self._tools = tools
        self._elsewhere = elsewhere
        self._unable: list[object] = []  # the models that have no function calling
        self.schemas(None)  # a tool that cannot be offered should fail now, not in the first turn

    @property
    def are_there(self) -> bool:
        return any(True for _ in self._tools)

    def schemas(self, model: object) -> list[dict[str, Any]]:
        if model in self._unable:
            return []
        return [tool.as_json() for tool in self._tools]

    def caller(self, name: str) -> ToolCaller:
        return ToolCaller(name, self._tools)

    def do_without(self, model: object) -> bool:
        """Stop offering them to a model that has no function calling, if nothing is lost by that."""
        harmless = all(tool.name in self._elsewhere for tool in self._tools)
        if harmless:
            self._unable.append(model)
        return harmless

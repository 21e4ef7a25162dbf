"""A tool: a function with a name, a description and a schema."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from generalagent.errors import ActionError, AgentError
from generalagent.tools.schema import FromSchema, FromSignature, open_signature


@dataclass(frozen=True, eq=False)
class Tool:
    """`execute`, sync or async, gets the validated arguments as keywords."""

    name: str
    description: str = ""
    input_schema: dict[str, Any] | None = None  # None: from `execute`'s signature and docstring
    execute: Callable[..., Any] = field(kw_only=True)
    needs_approval: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, thing: Any) -> "Tool":
        """From a Tool, a function or a LlamaIndex tool."""
        if isinstance(thing, Tool):
            return thing
        if hasattr(getattr(thing, "metadata", None), "get_parameters_dict"):
            return _from_llama_index(thing)
        if not callable(thing):
            raise TypeError(f"A tool must be a function or a Tool, not {thing!r}.")
        function = getattr(thing, "func", thing)  # a partial has no name of its own
        return cls(
            getattr(function, "__name__", type(function).__name__), inspect.getdoc(function) or "", execute=thing
        )

    @cached_property
    def arguments(self) -> FromSchema | FromSignature:
        try:
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", self.name):
                raise ValueError("providers want a name of up to 64 letters, digits, _ and -")
            return FromSignature(self.execute) if self.input_schema is None else FromSchema(self.input_schema)
        except ValueError as error:
            raise ToolDefinitionError(f"The tool {self.name} cannot be offered: {error}.") from error

    def as_json(self) -> dict[str, Any]:
        """For native function calling."""
        return {"name": self.name, "description": self.description, "parameters": self.arguments.schema}

    @cached_property
    def as_python(self) -> str:
        """The signature and docstring, as the prompt shows them."""
        if self.input_schema is None:
            signature = str(open_signature(self.execute))
        else:
            required = self.input_schema.get("required", ())
            names = [name + ("" if name in required else "=...") for name in self.input_schema.get("properties", ())]
            signature = f"(*, {', '.join(names)})" if names else "()"
        doc = self.description.replace("\n", "\n    ")
        return f"{self.name}{signature}" + (f"\n    {doc}" if doc else "")


class ToolDefinitionError(AgentError, ValueError):
    pass


def _from_llama_index(tool: Any) -> Tool:
    async def execute(**arguments: Any) -> str:
        output = await tool.acall(**arguments) if hasattr(tool, "acall") else tool(**arguments)
        if output.is_error:
            raise ActionError(output.content)
        return str(output.content)

    about = tool.metadata
    return Tool(about.get_name(), about.description, about.get_parameters_dict(), execute=execute)


class Tools:
    """Tools by name."""

    def __init__(self, tools: Iterable[Any] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            self.add(tool)

    def add(self, thing: Any) -> None:
        tool = Tool.of(thing)
        if tool.name in self._tools:
            raise ToolDefinitionError(f"Two tools are named {tool.name}. Give one another name.")
        self._tools[tool.name] = tool

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

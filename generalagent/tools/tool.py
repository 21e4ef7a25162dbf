"""A tool: a function with a name, a description and a schema."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from generalagent.errors import ActionError, AgentError
from generalagent.runtime import inline
from generalagent.tools import confined
from generalagent.tools.schema import FromSchema, FromSignature, open_signature


@dataclass(frozen=True, eq=False)
class Tool:
    """`execute`, sync or async, gets the validated arguments as keywords."""

    name: str
    description: str = ""
    input_schema: dict[str, Any] | None = None  # None: from `execute`'s signature and docstring
    execute: Callable[..., Any] = field(kw_only=True)
    needs_approval: bool = field(default=False, kw_only=True)
    threaded: bool = field(default=False, kw_only=True)  # a sync `execute` runs off the event loop
    exact_numbers: bool = field(default=False, kw_only=True)  # a native call's floats keep their written digits
    keeps_to_sandbox: bool = field(default=False, kw_only=True)  # it reaches only what the sandbox may

    @classmethod
    def of(cls, thing: Any) -> "Tool":
        """Make a Tool of a function or a LlamaIndex tool. A Tool stays as it is."""
        if isinstance(thing, Tool):
            return thing
        if _is_from_llama_index(thing):
            return _from_llama_index(thing)
        if not callable(thing):
            raise TypeError(f"A tool must be a function or a Tool, not {thing!r}.")
        function = getattr(thing, "func", thing)  # a partial has no name of its own
        name = getattr(function, "__name__", type(function).__name__)
        description = inspect.getdoc(function) or ""
        if confined.keeps_to_sandbox(thing):
            return cls(name, description, execute=confined.off_the_loop(thing), keeps_to_sandbox=True)
        return cls(name, description, execute=thing)

    @cached_property
    def arguments(self) -> FromSchema | FromSignature:
        """The schema of the arguments, and their check."""
        try:
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", self.name):
                raise ValueError("providers want a name of up to 64 letters, digits, _ and -")
            if self.input_schema is None:
                return FromSignature(self.execute)
            return FromSchema(self.input_schema)
        except ValueError as error:
            raise ToolDefinitionError(f"The tool {self.name} cannot be offered: {error}.") from error

    async def call(self, /, *arguments: Any, **keywords: Any) -> Any:
        runner = inline.call_in_thread if self.threaded else inline.call
        return await runner(self.execute, *arguments, **keywords)

    def as_json(self) -> dict[str, Any]:
        """Describe the tool for native function calling."""
        return {"name": self.name, "description": self.description, "parameters": self.arguments.schema}

    @cached_property
    def as_python(self) -> str:
        """The signature and docstring, as the prompt shows them."""
        if self.input_schema is None:
            signature = str(open_signature(self.execute))
        else:
            signature = _signature_from(self.input_schema)
        heading = f"{self.name}{signature}"
        if not self.description:
            return heading
        indented = self.description.replace("\n", "\n    ")
        return f"{heading}\n    {indented}"


class ToolDefinitionError(AgentError, ValueError):
    """A tool cannot be offered to a model as it is defined."""


def _signature_from(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    parameters = [name if name in required else f"{name}=..." for name in schema.get("properties", ())]
    if not parameters:
        return "()"
    return f"(*, {', '.join(parameters)})"


def _is_from_llama_index(thing: Any) -> bool:
    metadata = getattr(thing, "metadata", None)
    return hasattr(metadata, "get_parameters_dict")


def _from_llama_index(tool: Any) -> Tool:
    async def execute(**arguments: Any) -> str:
        if hasattr(tool, "acall"):
            output = await tool.acall(**arguments)
        else:
            output = tool(**arguments)
        if output.is_error:
            raise ActionError(output.content)
        return str(output.content)

    about = tool.metadata
    return Tool(about.get_name(), about.description, about.get_parameters_dict(), execute=execute)


class Tools:
    """A collection of tools, each with a name of its own."""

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

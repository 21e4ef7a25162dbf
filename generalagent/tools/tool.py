"""A tool: a function with a name, a description and a schema."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Tool:
    """`execute`, sync or async, gets the validated arguments as keywords."""

    name: str
    execute: Callable[..., Any]
    description: str = ""
    input_schema: dict[str, Any] | None = field(default=None, hash=False)  # None: from `execute`'s signature
    needs_approval: bool = False

    @classmethod
    def of(cls, thing: Any) -> "Tool":
        if isinstance(thing, Tool):
            return thing
        if not callable(thing):
            raise TypeError(f"A tool must be a function or a Tool, not {thing!r}.")
        function = getattr(thing, "func", thing)  # a partial has no name of its own
        name = getattr(function, "__name__", type(function).__name__)
        return cls(name, thing, inspect.getdoc(function) or "")

    def as_python(self) -> str:
        """The signature and docstring, as the prompt shows them."""
        if self.input_schema is None:
            signature = str(inspect.signature(self.execute))
        else:
            required = self.input_schema.get("required", ())
            names = [name + ("" if name in required else "=...") for name in self.input_schema.get("properties", ())]
            signature = f"(*, {', '.join(names)})" if names else "()"
        doc = self.description.replace("\n", "\n    ")
        return f"{self.name}{signature}" + (f"\n    {doc}" if doc else "")


class Tools:
    """Tools by name."""

    def __init__(self, tools: Iterable[Any] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            self.add(tool)

    def add(self, thing: Any) -> None:
        tool = Tool.of(thing)
        if tool.name in self._tools:
            raise ValueError(f"Two tools are named {tool.name}. Give one another name with Tool(name=…).")
        self._tools[tool.name] = tool

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

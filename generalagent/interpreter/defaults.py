"""The interpreters and tools of `Agent.default` and of the command."""

from collections.abc import Iterable
from typing import Any

from generalagent import interpreter
from generalagent.settings import Settings
from generalagent.tools import scrape_web, wikipedia_search
from generalagent.tools.web import google_search_with


def built_in(
    settings: Settings, python_tools: Iterable[Any] = ()
) -> tuple[list[interpreter.Interpreter], list[interpreter.Interpreter]]:
    """The input interpreters and the output interpreters."""
    search = [google_search_with(settings.serper_key)] if settings.serper_key else []
    both = [interpreter.PlanInterpreter(), interpreter.RetrieveInterpreter()]
    return both, [
        interpreter.PythonInterpreter(tools=[*search, wikipedia_search, scrape_web, *python_tools]),
        interpreter.ShellInterpreter(),
        interpreter.FileInterpreter(),
        interpreter.AppleScriptInterpreter(),
        *both,
        interpreter.AskInterpreter(),
        interpreter.ProjectInterpreter(),
    ]

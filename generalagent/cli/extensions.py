"""Loads the user's own files: `--tools FILE.py` and `--interpreter FILE.py:Class`."""

import importlib.util
import inspect
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from generalagent.errors import AgentError
from generalagent.interpreter import Interpreter
from generalagent.tools import Tool


@cache
def _load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"generalagent_extension_{path.stem}", path)
    if not (spec and spec.loader and path.is_file()):
        raise AgentError(f"{path} is not a Python file.")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f", line {lines[-1]}" if lines else ""
        raise AgentError(f"Cannot load {path}{where}: {type(error).__name__}: {error}") from error
    return module


def tools_in(path: Path) -> list[Any]:
    """Return what `__all__` names, or else the file's Tool objects and its own public functions that none wraps."""
    module = _load(path.resolve())
    exported = getattr(module, "__all__", None)
    if exported:
        return [getattr(module, name) for name in exported]
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    tools = [value for value in public if isinstance(value, Tool)]
    wrapped = [tool.execute for tool in tools]
    own = [value for value in public if inspect.isfunction(value) and value.__module__ == module.__name__]
    unwrapped = [function for function in own if function not in wrapped]
    if not (tools or unwrapped):
        raise AgentError(f"{path} defines no public function and no Tool.")
    return [*tools, *unwrapped]


def interpreter_from(reference: str) -> Interpreter:
    file, _, name = reference.rpartition(":")
    if not file:
        raise AgentError(f"--interpreter takes FILE.py:Class, not {reference}.")
    module = _load(Path(file).expanduser().resolve())
    kind = getattr(module, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Interpreter)):
        raise AgentError(f"{file} has no subclass of Interpreter named {name}.")
    try:
        return kind()
    except Exception as error:
        raise AgentError(f"Cannot make {name}(): {type(error).__name__}: {error}") from error

"""What the pickles of workspace format 1 call. These names and parameters are part of that format."""

from __future__ import annotations

import contextlib
import functools
import importlib
import marshal
import types
from typing import Any

from .state import code, functions, imported, instances

_fill_function = functions.fill_function
_make_cell = functions.make_cell
_fill_cell = functions.fill_cell
_make_error = instances.make_error


def _make_module(name: str, submodules: list[str]) -> types.ModuleType:
    for submodule in submodules:
        imported.asked_for.add(submodule)
        with contextlib.suppress(ImportError):
            importlib.import_module(submodule)
    return importlib.import_module(name)


def _make_given(name: str) -> Any:
    return imported.find("__main__", name)


def _make_function(marshalled: bytes, name: str, closure: Any, source: str) -> types.FunctionType:
    body = marshal.loads(marshalled)
    code.adopt(body, source)
    return types.FunctionType(body, imported.block_variables(), name, None, closure)


def _make_cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def _make_view(base: Any, shape: Any, dtype: Any, offset: int, strides: Any, writeable: bool) -> Any:
    view = type(base)(shape, dtype, base, offset, strides)
    view.flags.writeable = writeable
    return view

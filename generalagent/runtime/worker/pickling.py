"""Pickles a block's variables so that they come back as they were, in another process.

Plain cloudpickle would give each function a private copy of its globals, split shared closure cells, drop
`lru_cache` wrappers and submodules, and turn a numpy view into a copy. The functions named `_make_…` and `_fill_…`
are called by saved pickles, so their names and parameters are part of the workspace format.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import io
import linecache
import marshal
import os
import pickle
import sys
import types
import weakref
from typing import Any, Iterator

from .execution import remember_source

cloudpickle: Any = sys.modules["_generalagent_cloudpickle"]
CLOSED_FILE = "it is a closed file"
CACHE_WRAPPER = type(functools.lru_cache(None)(len))
_FUNCTION_ATTRIBUTES = (
    "__defaults__",
    "__kwdefaults__",
    "__annotations__",
    "__dict__",
    "__doc__",
    "__module__",
    "__qualname__",
)

# The code of every function that a block defined and that something still holds.
live_code: weakref.WeakValueDictionary[int, types.CodeType] = weakref.WeakValueDictionary()
given: dict[str, Any] = {}  # tools and what `import_code` defined, saved by name


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_code(constant)


def track(code: types.CodeType) -> None:
    live_code.update({id(inner): inner for inner in nested_code(code)})


def _namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any, views: dict[int, Any]) -> None:
        self.dispatch_table = dict(cloudpickle.Pickler.dispatch_table)  # a ChainMap, which is slow to miss
        super().__init__(file, protocol=5)
        self._ordinary: set[type] = set()  # kinds that are known to need nothing special
        self._views = views
        self._given = {id(value): name for name, value in given.items() if callable(value)}
        self.has_code = False

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if kind in self._ordinary:
            return NotImplemented
        if id(obj) in self._given and getattr(obj, "__module__", "").startswith(("__main__", "_generalagent")):
            return _make_given, (self._given[id(obj)],)
        if kind is types.FunctionType and obj.__globals__ is _namespace():
            return self._reduce_function(obj)
        if kind is types.CellType:
            try:
                return _make_cell, (), (obj.cell_contents,), None, None, _fill_cell
            except ValueError:
                return _make_cell, ()
        if kind is types.CodeType:
            self.has_code = True
        elif kind is CACHE_WRAPPER and obj.__module__ == "__main__":
            options = obj.cache_parameters() if hasattr(obj, "cache_parameters") else {"maxsize": obj.cache_info()[2]}
            return _make_cached, (obj.__wrapped__, options)
        elif kind is functools.cached_property:  # holds a lock before Python 3.12
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        elif isinstance(obj, types.ModuleType):
            if sys.modules.get(obj.__name__) is obj:
                return _make_module, (obj.__name__, _submodules(obj.__name__))
        elif isinstance(obj, io.IOBase) and kind not in (io.StringIO, io.BytesIO):
            raise TypeError(CLOSED_FILE if obj.closed else "it is an open file")
        elif kind.__name__ == "memmap" and getattr(obj, "filename", None):
            raise TypeError("it maps a file, and a copy would not write to it")
        elif kind is type(os.environ):
            return getattr, (os, "environ" if obj is os.environ else "environb")
        elif isinstance(obj, BaseException):
            if not isinstance(kind.__reduce__, types.FunctionType):
                reduced: Any = obj.__reduce__()
                return (_make_error, (kind, reduced[1]), *reduced[2:])
        elif id(obj) in self._views:
            base = self._views[id(obj)]
            offset = obj.__array_interface__["data"][0] - base.__array_interface__["data"][0]
            return _make_view, (base, obj.shape, obj.dtype, offset, obj.strides, obj.flags.writeable)
        elif not callable(obj) and not hasattr(kind, "__array_interface__"):
            self._ordinary.add(kind)
        return super().reducer_override(obj)

    def _reduce_function(self, function: Any) -> Any:
        self.has_code = True
        code = function.__code__
        track(code)
        source = "".join(linecache.getlines(code.co_filename))
        state = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES}
        arguments = (marshal.dumps(code), function.__name__, function.__closure__, source)
        return _make_function, arguments, state, None, None, _fill_function


# Submodules that blocks imported by name, such as `xml.dom`, which importing `xml` alone would not bring back.
imported: set[str] = set()


def _submodules(name: str) -> list[str]:
    return sorted(other for other in imported if other.startswith(name + ".") and other in sys.modules)


def _make_module(name: str, submodules: list[str]) -> types.ModuleType:
    imported.update(submodules)
    for submodule in submodules:
        with contextlib.suppress(ImportError):
            importlib.import_module(submodule)
    return importlib.import_module(name)


def _make_given(name: str) -> Any:
    if name not in given:
        raise LookupError(f"{name} is no longer a tool, or no longer defined by import_code")
    return given[name]


def _make_function(marshalled: bytes, name: str, closure: Any, source: str) -> types.FunctionType:
    code = marshal.loads(marshalled)
    track(code)
    if code.co_filename.startswith("<block"):
        remember_source(code.co_filename, source)
    _namespace().setdefault("__builtins__", builtins)
    return types.FunctionType(code, _namespace(), name, None, closure)


def _fill_function(function: types.FunctionType, state: dict[str, Any]) -> None:
    for name, value in state.items():
        setattr(function, name, value)


def _make_cell() -> types.CellType:
    return types.CellType()


def _fill_cell(cell: types.CellType, state: tuple[Any]) -> None:
    cell.cell_contents = state[0]


def _make_cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def _make_error(kind: Any, arguments: tuple[Any, ...]) -> Any:
    """Pickle would call the class with its `args`, which fails if its `__init__` takes others."""
    base = next(base for base in kind.__mro__ if base.__module__ == "builtins" and issubclass(base, BaseException))
    error = base.__new__(kind, *arguments)
    base.__init__(error, *arguments)
    return error


def _make_view(base: Any, shape: Any, dtype: Any, offset: int, strides: Any, writeable: bool) -> Any:
    view = type(base)(shape, dtype, base, offset, strides)
    view.flags.writeable = writeable
    return view


class _HostUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(cloudpickle.__name__ if module.startswith("cloudpickle") else module, name)


def loads_from_host(data: bytes) -> Any:
    return _HostUnpickler(io.BytesIO(data)).load()


class _HostPickler(pickle.Pickler):
    def persistent_id(self, obj: Any) -> Any:
        copied = isinstance(obj, type) and obj in cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS
        return (obj.__module__, obj.__qualname__) if copied else None


def dumps_for_host(value: Any) -> bytes:
    file = io.BytesIO()
    _HostPickler(file, 4).dump(value)
    return file.getvalue()

"""Lets processes that `multiprocessing` spawns use the blocks' functions and classes.

Such a child finds a script's functions by running the script again, and blocks have no script. So a function is sent
with the globals that it uses, and the child puts them into its own `__main__`. Results go back by name, as usual.
The definitions go once into a nameless file that the children share, so a large global is not sent with every task.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import io
import os
import pickle
import sys
import threading
import types
from typing import Any, NoReturn

from . import sources
from .after_import import after_import
from .link import cloudpickle
from .state import code, functions, imported
from .state.calls import Call, reason_of

_CODE_KINDS = (type, types.FunctionType, functions.CACHE_WRAPPER)
_LOAD_WORKER = "import runpy; runpy.run_path({!r})['load_worker']({!r})"


class Sender:
    """The worker's side."""

    def __init__(self) -> None:
        self._file: Any = None
        self._places: dict[str, tuple[Any, int, int]] = {}  # by a variable's name: its value, an offset and a size
        self._lock = threading.RLock()
        self._pid = os.getpid()

    def install(self) -> None:
        after_import("multiprocessing.spawn", self._extend_preparation)

    def begin_block(self) -> None:
        self._places.clear()
        if self._file and not sys.modules["multiprocessing"].active_children():
            self._file.close()
            self._file = None

    def _extend_preparation(self, spawn: Any) -> None:
        get_data = spawn.get_preparation_data

        def get_preparation_data(name: str) -> dict[str, Any]:
            import tempfile

            self._places.clear()  # a new child gets the values as they are now
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 - `begin_block` closes it
            spawn.reduction.ForkingPickler.reducer_override = self._reduce
            script = os.path.join(os.path.dirname(__file__), "__main__.py")
            loading = Call(exec, _LOAD_WORKER.format(script, cloudpickle.__file__), {})
            return {**get_data(name), "blocks": [loading, _SharedFile(self._file.fileno())]}

        spawn.get_preparation_data = get_preparation_data

    def _reduce(self, value: Any) -> Any:
        if type(value) is Call:
            return value.reduced
        if self._file is None or os.getpid() != self._pid or not _has_a_name(value):
            return NotImplemented
        name = value.__qualname__.partition(".")[0]
        with self._lock:
            present = imported.block_variables()[name]
            place = self._places.get(name)
            if place is None or place[0] is not present:
                data = _definitions_for(name)
                place = (present, self._file.seek(0, os.SEEK_END), len(data))
                self._file.write(data)
                self._file.flush()
                self._places[name] = place
        return receive, (value.__qualname__, *place[1:])


class _SharedFile:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __reduce__(self) -> Any:
        """A descriptor can be passed on only while the child's start is being pickled."""
        return start_child, (sys.modules["multiprocessing.reduction"].DupFd(self._descriptor),)


def _find(qualified_name: str) -> Any:
    return functools.reduce(getattr, qualified_name.split("."), sys.modules["__main__"])


def _has_a_name(value: Any) -> bool:
    """Whether it is a block's function or class that pickle would send by name."""
    if not issubclass(type(value), _CODE_KINDS):
        return False
    try:
        return value.__module__ == "__main__" and _find(value.__qualname__) is value
    except AttributeError:
        return False


class _DefinitionPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Functions keep `__main__` as their globals, so that they share what an initializer sets there."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.wanted: list[str] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is Call:
            return value.reduced
        if _has_a_name(value):
            self.wanted.append(value.__qualname__.partition(".")[0])
        if type(value) is types.FunctionType and value.__globals__ is imported.block_variables():
            self.wanted += code.globals_used_by(value.__code__)
            return functions.reduce_function(value, {})
        if type(value) is functions.CACHE_WRAPPER and value.__module__ == "__main__":
            return functions.reduce_cached(value)
        if type(value) is types.ModuleType and value is sys.modules.get(value.__name__):
            inside = [name for name in list(imported.asked_for) if name.startswith(value.__name__ + ".")]
            return import_with, (value.__name__, [name for name in inside if name in sys.modules])
        return super().reducer_override(value)


def _definitions_for(first: str) -> bytes:
    """A series of pickles, each of a name and its value, that ends with None."""
    variables = imported.block_variables()
    refused: dict[str, Any] = {}
    while True:
        file = io.BytesIO()
        pickler = _DefinitionPickler(file)
        pickler.wanted.append(first)
        sent = {"__builtins__"}
        while pickler.wanted:
            name = pickler.wanted.pop()
            if name in sent or name not in variables:
                continue
            sent.add(name)
            try:
                pickler.dump((name, refused.get(name, variables[name])))
            except Exception as error:
                refused[name] = Call(Unsent, f"{name} cannot be sent to another process: {reason_of(error)}")
                break
        else:
            pickler.dump(None)
            return file.getvalue()


class Unsent:
    """Stands in for a global that cannot be pickled. It fails only when used, since an initializer may replace it."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def _fail(self, *arguments: object, **keywords: object) -> NoReturn:
        raise RuntimeError(f"{self._reason}. Make it in that process, in an initializer for example")

    __getattr__ = __call__ = __bool__ = __iter__ = __getitem__ = __setitem__ = __enter__ = __exit__ = __str__ = _fail


_shared_file: int | None = None  # only in a spawned child
_received: set[int] = set()  # offsets in that file


def start_child(descriptor: Any) -> None:
    global _shared_file
    _shared_file = descriptor.detach()
    sources.install()


def import_with(name: str, submodules: list[str]) -> types.ModuleType:
    for submodule in submodules:
        with contextlib.suppress(ImportError):
            importlib.import_module(submodule)
    return importlib.import_module(name)


def receive(qualified_name: str, offset: int, size: int) -> Any:
    """A pool waits for ever for a task that fails to load, so that failure is left for the call."""
    try:
        if _shared_file is not None and offset not in _received:
            _define(_read(_shared_file, offset, size))
            _received.add(offset)
        return _find(qualified_name)
    except Exception as error:
        return Unsent(f"{qualified_name} cannot be loaded in another process: {reason_of(error)}")


def _read(descriptor: int, offset: int, size: int) -> bytes:
    """The file's position is shared with the other processes, and one read gives 2 GB at most."""
    step = 1 << 30
    return b"".join(os.pread(descriptor, min(step, size - done), offset + done) for done in range(0, size, step))


def _define(data: bytes) -> None:
    """Data that the child already has is its own, as in a forked child."""
    variables = imported.block_variables()
    unpickler = pickle.Unpickler(io.BytesIO(data))
    for name, value in iter(unpickler.load, None):
        if name not in variables or _is_defined_as(name, value):
            variables[name] = value


def _is_defined_as(name: str, value: Any) -> bool:
    return issubclass(type(value), _CODE_KINDS) and getattr(value, "__name__", None) == name

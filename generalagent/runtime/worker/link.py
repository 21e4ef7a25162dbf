"""The worker's line to the agent, and the stand-ins for tools that run there."""

from __future__ import annotations

import base64
import io
import os
import pickle
import sys
import threading
import weakref
from json import dumps, loads  # by name, since a block may patch the module
from typing import Any, Callable

from .arguments import encoded

cloudpickle: Any = sys.modules["_generalagent_cloudpickle"]


class ToolError(Exception):
    """A tool failed in the agent's process."""


class Link:
    def __init__(self) -> None:
        descriptor = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._reader = open(descriptor, "rb")  # noqa: SIM115 - lives as long as the process
        self._writer = open(descriptor, "wb", closefd=False)  # noqa: SIM115
        self._lock = threading.Lock()
        self.pid = os.getpid()
        self.serving = False  # the agent answers calls only while a block runs

    def send(self, **message: object) -> None:
        self._writer.write(dumps(message).encode() + b"\n")
        self._writer.flush()

    def receive(self) -> dict[str, Any]:
        line = self._reader.readline()
        if not line:
            os._exit(0)
        message: dict[str, Any] = loads(line)
        return message

    def exchange(self, data: bytes | memoryview = b"", /, **message: object) -> dict[str, Any]:
        """Send a message with raw bytes after it. Those that follow the answer are its `data`."""
        with self._lock:
            try:
                self.send(**message, size=len(data))
                self._writer.write(data)
                self._writer.flush()
                answer = self.receive()
                while "size" not in answer:  # it answers a tool call that was interrupted
                    answer = self.receive()
                return {**answer, "data": self._reader.read(answer["size"])}
            except BaseException:
                os._exit(1)  # the line is out of step, and only a new worker mends that

    def stop_serving(self) -> None:
        self.serving = False
        with self._lock:  # a thread's call may be under way
            pass

    def tool(self, name: str, doc: str) -> Callable[..., Any]:
        def call(*arguments: object, **keywords: object) -> Any:
            try:
                payload = encoded((arguments, keywords))
            except RecursionError:
                raise ValueError(f"An argument of {name} holds itself, or is nested too deeply.") from None
            with self._lock:
                if not self.serving or os.getpid() != self.pid:
                    raise ToolError(f"{name} can be called only while a block runs, and not from a child process")
                self.send(call=name, arguments=payload)
                answer = self.receive()
            if "error" in answer:
                raise _builtin_error(answer["kind"])(answer["error"])
            return loads_from_host(base64.b64decode(answer["value"]))

        call.__name__ = call.__qualname__ = name
        call.__doc__ = doc
        return call


def _builtin_error(name: str) -> type[Exception]:
    import builtins

    kind = getattr(builtins, name, None)
    plain = isinstance(kind, type) and issubclass(kind, Exception) and not issubclass(kind, UnicodeError)
    return kind if plain and kind else ToolError


_hosts_classes: weakref.WeakSet[type] = weakref.WeakSet()  # those that it has sent whole


class _HostUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(cloudpickle.__name__ if module.startswith("cloudpickle") else module, name)
        return _noting_class(found) if name == "_class_setstate" else found


def _noting_class(set_state: Callable[[type, Any], Any]) -> Callable[[type, Any], Any]:
    def note(kind: type, state: Any) -> Any:
        _hosts_classes.add(kind)
        return set_state(kind, state)

    return note


class _HostPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, thing: object) -> tuple[str, str] | None:
        is_hosts = isinstance(thing, type) and thing in _hosts_classes and "<locals>" not in thing.__qualname__
        return (thing.__module__, thing.__qualname__) if is_hosts else None  # type: ignore[attr-defined]


def loads_from_host(data: bytes) -> Any:
    return _HostUnpickler(io.BytesIO(data)).load()


def dumps_for_host(value: object) -> bytes:
    file = io.BytesIO()
    _HostPickler(file, 4).dump(value)
    return file.getvalue()

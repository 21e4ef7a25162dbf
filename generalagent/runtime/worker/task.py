"""Runs one compiled task, and exits. It imports as little as it can, since every call pays for that.

The request is one line of JSON on stdin, which is a socket. Each reply is a line there: `text` or `event` for
progress, and then `result` or `error`.
"""

from __future__ import annotations

import _thread
import builtins
import json
import os
import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

LARGEST_RESULT = 50_000_000


class DataFiles:
    """The paths of data files, by name. No name leads outside the data folders."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def _find(self, name: str) -> str | None:
        if os.path.isabs(name) or ".." in name.split("/"):
            return None
        for folder in self._folders:
            path = os.path.join(folder, name)
            if os.path.exists(path):
                return path
        return None

    def __getitem__(self, name: str) -> Any:
        from pathlib import Path

        path = self._find(os.fspath(name))
        if path is None:
            raise KeyError(f"there is no data file named {name}")
        return Path(path)

    __truediv__ = __getitem__

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def __fspath__(self) -> str:
        return self._folders[-1]

    def __iter__(self) -> Iterator[str]:
        found: set[str] = set()
        for folder in self._folders:
            for parent, _, names in os.walk(folder):
                found.update(os.path.relpath(os.path.join(parent, name), folder) for name in names)
        return iter(sorted(name for name in found if not _is_hidden(name)))

    def keys(self) -> list[str]:
        return list(self)

    def items(self) -> list[tuple[str, Any]]:
        return [(name, self[name]) for name in self]


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


class StreamWriter:
    """Call it with a string for raw text, or with any other JSON value for an event. It is also a file to print to."""

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "w", encoding="ascii", closefd=False)  # noqa: SIM115 - lasts until exit
        self._lock = _thread.allocate_lock()

    def __call__(self, news: Any) -> None:
        self.send("text" if isinstance(news, str) else "event", news)

    write = __call__

    def flush(self) -> None:
        pass

    def send(self, kind: str, value: Any) -> None:
        line = json.dumps({kind: _with_plain_keys(value)}, default=_plain, allow_nan=False)
        if len(line) > LARGEST_RESULT:
            raise ValueError(f"it is over {LARGEST_RESULT // 10**6} MB as JSON")
        with self._lock:
            print(line, file=self._file, flush=True)


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain_key(key): _with_plain_keys(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_plain_keys(item) for item in value]
    return value


def _plain_key(key: Any) -> Any:
    return key.isoformat() if hasattr(key, "isoformat") else key


def _plain(value: Any) -> Any:
    """Give a stand-in for a value that JSON has no form for."""
    for method in ("isoformat", "__fspath__", "tolist", "model_dump", "to_dict"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if type(value).__name__ in ("Decimal", "UUID", "timedelta"):
        return str(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def _rebuild(tagged: list[Any]) -> Any:
    """Rebuild an argument from its type's name and its content."""
    kind, content = tagged
    if kind in ("list", "tuple", "set", "dict"):
        return getattr(builtins, kind)(map(_rebuild, content))
    if kind in ("date", "datetime"):
        import datetime

        return getattr(datetime, kind).fromisoformat(content)
    if kind == "Path":
        from pathlib import Path

        return Path(content)
    if kind == "Decimal":
        from decimal import Decimal

        return Decimal(content)
    return content


def _write_no_bytecode_in(project: str) -> None:
    """Keep `__pycache__` out of the project. Installed packages still get theirs: they are slow to compile."""
    from importlib import machinery

    class Loader(machinery.SourceFileLoader):
        def set_data(self, *arguments: Any, **options: Any) -> None:
            pass

    make_finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )

    def finder_for(folder: str) -> Any:
        path = os.path.abspath(folder)
        if os.path.commonpath([project, path]) != project or "site-packages" in path:
            raise ImportError  # the ordinary finder takes it
        return make_finder(folder)

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.clear()


def _load_function(wanted: dict[str, Any], writer: StreamWriter) -> Any:
    module = f"functions.{wanted['module']}"
    __import__(module)  # unlike importlib, it keeps its own frames out of a traceback
    function = getattr(sys.modules[module], wanted["name"])
    if wanted["takes_writer"]:
        from functools import partial

        return partial(function, stream_writer=writer)
    return function


def _run(request: dict[str, Any], writer: StreamWriter) -> Any:
    project = request["project"]
    if not request["writes_bytecode"]:
        _write_no_bytecode_in(project)
    sys.path += [project, os.path.join(project, "libs"), os.path.join(project, "functions")]
    vars(builtins).update(DATA_FILES=DataFiles(request["data"]), stream_writer=writer)
    module = ModuleType("__task__")
    module.__file__ = request["file"]
    sys.modules["__task__"] = module
    for wanted in request["functions"]:
        setattr(module, wanted["name"], _load_function(wanted, writer))
    code = compile(request["source"], request["file"], "exec", dont_inherit=True)
    exec(code, vars(module))
    value = module.run(**_rebuild(request["arguments"]))
    is_coroutine = hasattr(value, "cr_frame")
    if is_coroutine:
        import asyncio

        return asyncio.run(value)
    return value


def _traceback_of(error: BaseException) -> str:
    """Format an error, without this file's frames."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    return "".join(report.format())


def main() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the task itself finds stdin empty
    with open(channel, "rb", closefd=False) as reader:
        request = json.loads(reader.readline())
    writer = StreamWriter(channel)
    try:
        value = _run(request, writer)
    except BaseException as error:
        writer.send("error", {"message": f"{type(error).__name__}: {error}", "traceback": _traceback_of(error)})
        return
    try:
        writer.send("result", value)
    except (TypeError, ValueError, RecursionError) as error:
        writer.send("error", {"message": f"its result cannot be returned: {error}", "traceback": ""})


if __name__ == "__main__":
    main()

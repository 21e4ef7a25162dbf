"""Runs one compiled task, and exits. It imports as little as it can, since every call pays for that."""

from __future__ import annotations

import _thread
import builtins
import json
import os
import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_ERROR = 1_000_000


def _neighbour(name: str) -> Any:
    """Load a file of this folder. It takes no name in `sys.modules`, where the project's may be the same."""
    from importlib.machinery import SourceFileLoader

    module = ModuleType(name)
    SourceFileLoader(name, os.path.join(os.path.dirname(__file__), f"{name}.py")).exec_module(module)
    return module


class StreamWriter:
    """Call it with a string for raw text, or with any other JSON value for an event. It is also a file to print to."""

    def __init__(self, descriptor: int, longest_line: int) -> None:
        self._longest_line = longest_line
        self._portable = _neighbour("values").portable
        self._file = open(descriptor, "w", encoding="ascii", closefd=False)  # noqa: SIM115 - lasts until exit
        self._lock = _thread.allocate_lock()

    def __call__(self, news: Any) -> None:
        self.send("text" if isinstance(news, str) else "event", news)

    write = __call__

    def flush(self) -> None:
        pass

    def send(self, kind: str, value: Any) -> None:
        line = json.dumps({kind: self._portable(value, kind)})
        if len(line) > self._longest_line:
            raise ValueError(f"it is over {self._longest_line // 10**6} MB as JSON")
        with self._lock:
            print(line, file=self._file, flush=True)


def _rebuild(tagged: list[Any]) -> Any:
    """Rebuild an argument from its type's name and its content."""
    kind, content = tagged
    if kind in ("list", "tuple", "set", "dict"):
        return getattr(builtins, kind)(map(_rebuild, content))
    if kind in ("int", "float"):
        return getattr(builtins, kind)(content)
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


def _use_own_loader_in(project: str, writes_bytecode: bool) -> None:
    """Never run outdated bytecode of the project's own modules. Installed packages are loaded as usual."""
    from binascii import crc32
    from importlib import machinery

    class Loader(machinery.SourceFileLoader):
        def path_stats(self, path: str) -> dict[str, Any]:
            # Python goes by the size and the whole second, which two versions of a file can share.
            source = self.get_data(path)
            return {"mtime": crc32(source), "size": len(source)}

        def set_data(self, *arguments: Any, **options: Any) -> None:
            if writes_bytecode:
                super().set_data(*arguments, **options)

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
    _use_own_loader_in(project, request["writes_bytecode"])
    sys.path += [project, os.path.join(project, "libs"), os.path.join(project, "functions")]
    data_files = _neighbour("data_files").DataFiles(request["data"])
    os.environ["DATA_FILES"] = str(data_files)
    vars(builtins).update(DATA_FILES=data_files, stream_writer=writer)
    arguments = _rebuild(request["arguments"])
    if "source" in request:
        value = _load_task(request, writer).run(**arguments)
    else:
        positional = [arguments.pop(name) for name in request["in_order"]]
        value = _load_function(request["functions"][0], writer)(*positional, **arguments)
    is_coroutine = hasattr(value, "cr_frame")
    if is_coroutine:
        import asyncio

        return asyncio.run(value)
    return value


def _load_task(request: dict[str, Any], writer: StreamWriter) -> Any:
    module = ModuleType("__task__")
    module.__file__ = request["file"]
    sys.modules["__task__"] = module
    for wanted in request["functions"]:
        setattr(module, wanted["name"], _load_function(wanted, writer))
    code = compile(request["source"], request["file"], "exec", dont_inherit=True)
    exec(code, vars(module))
    return module


def _traceback_of(error: BaseException) -> str:
    """Format an error, without this folder's frames."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if os.path.dirname(frame.filename) != os.path.dirname(__file__)]
    return "".join(report.format())


def main() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the task itself finds stdin empty
    with open(channel, "rb", closefd=False) as reader:
        request = json.loads(reader.readline())
    writer = StreamWriter(channel, request["longest_line"])
    try:
        value = _run(request, writer)
    except BaseException as error:
        message = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
        writer.send("error", {"message": message, "traceback": _traceback_of(error)[-_LONGEST_ERROR:]})
        return
    try:
        writer.send("result", value)
    except Exception as error:
        writer.send("error", {"message": f"its result cannot be returned: {error}", "traceback": ""})


if __name__ == "__main__":
    main()

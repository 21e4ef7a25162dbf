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
        if not os.path.isabs(name) and ".." not in name.split("/"):
            for folder in self._folders:
                if os.path.exists(path := os.path.join(folder, name)):
                    return path
        return None

    def __getitem__(self, name: str) -> Any:
        from pathlib import Path

        if path := self._find(os.fspath(name)):
            return Path(path)
        raise KeyError(f"there is no data file named {name}")

    __truediv__ = __getitem__

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def __fspath__(self) -> str:
        return self._folders[-1]

    def __iter__(self) -> Iterator[str]:
        found = {
            os.path.relpath(os.path.join(parent, name), folder)
            for folder in self._folders
            for parent, _, names in os.walk(folder)
            for name in names
        }
        return iter(sorted(name for name in found if "/." not in f"/{name}"))

    def keys(self) -> list[str]:
        return list(self)

    def items(self) -> list[tuple[str, Any]]:
        return [(name, self[name]) for name in self]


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
        return {_plain(k) if hasattr(k, "isoformat") else k: _with_plain_keys(item) for k, item in value.items()}
    return [_with_plain_keys(item) for item in value] if isinstance(value, (list, tuple)) else value


def _plain(value: Any) -> Any:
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
    """An argument, from its type's name and its content."""
    kind, content = tagged
    if kind in ("list", "tuple", "set", "dict"):
        return getattr(builtins, kind)(map(_rebuild, content))
    if kind in ("date", "datetime"):
        return getattr(__import__("datetime"), kind).fromisoformat(content)
    if kind in ("Path", "Decimal"):
        return getattr(__import__("pathlib" if kind == "Path" else "decimal"), kind)(content)
    return content


def _run(request: dict[str, Any], writer: StreamWriter) -> Any:
    project = request["project"]
    sys.path += [project, os.path.join(project, "libs"), os.path.join(project, "functions")]
    vars(builtins).update(DATA_FILES=DataFiles(request["data"]), stream_writer=writer)
    module = sys.modules["__task__"] = type(sys)("__task__")
    module.__file__ = request["file"]
    for name, file, takes_writer in request["functions"]:
        __import__(f"functions.{file}")
        function = getattr(sys.modules[f"functions.{file}"], name)
        setattr(
            module, name, __import__("functools").partial(function, stream_writer=writer) if takes_writer else function
        )
    exec(compile(request["source"], request["file"], "exec", dont_inherit=True), vars(module))
    value = module.run(**_rebuild(request["arguments"]))
    return __import__("asyncio").run(value) if hasattr(value, "cr_frame") else value


def main() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with open(channel, "rb", closefd=False) as reader:
        request = json.loads(reader.readline())
    writer = StreamWriter(channel)
    try:
        value = _run(request, writer)
    except BaseException as error:
        import traceback

        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
        writer.send("error", [f"{type(error).__name__}: {error}", "".join(report.format())])
        return
    try:
        writer.send("result", value)
    except (TypeError, ValueError, RecursionError) as error:
        writer.send("error", [f"its result cannot be returned: {error}", ""])


if __name__ == "__main__":
    main()

"""Saves what finished work leaves in variables, such as a closed connection, so that it raises no alarm."""

from __future__ import annotations

import gc
import os
import sys
import threading
import types
from typing import Any, Callable, Iterator

from . import instances
from .calls import Reduced, made_then_filled

_DIALECT = (
    *("delimiter", "doublequote", "escapechar", "lineterminator"),
    *("quotechar", "quoting", "skipinitialspace", "strict"),
)


def reduce_finished(value: Any) -> Reduced | None:
    """None if the value is of another kind, or is still at work."""
    if issubclass(type(value), threading.Thread):
        return _thread(value)
    reducer = _REDUCERS.get(f"{type(value).__module__}.{type(value).__name__}")
    return reducer(value) if reducer else None


def _by_contents(value: Any) -> Reduced | None:
    layout = instances.layout_of(type(value))
    return instances.reduce_plain(value, layout) if layout else None


def _process(process: Any) -> Reduced | None:
    return None if process.returncode is None else _by_contents(process)


def _temporary_file(file: Any) -> Reduced | None:
    is_to_be_deleted = file._closer.delete and os.path.exists(file.name)
    return _by_contents(file) if file.file.closed and not is_to_be_deleted else None


def _thread(thread: threading.Thread) -> Reduced | None:
    if thread.ident is None or thread.is_alive():
        return None
    pythons_own = vars(threading.Thread(name="probe")).keys()
    attributes = {name: value for name, value in vars(thread).items() if name not in pythons_own}
    arguments = (type(thread), thread.name, thread.daemon)
    return made_then_filled(make_finished_thread, arguments, instances.fill_some, attributes)


def make_finished_thread(kind: Any, name: str, daemon: bool) -> Any:
    thread = object.__new__(kind)
    threading.Thread.__init__(thread, name=name, daemon=daemon)
    vars(thread)["run"] = lambda: None  # in place of a subclass's, which has done its work
    threading.Thread.start(thread)
    threading.Thread.join(thread)
    del vars(thread)["run"]
    return thread


def _pool(pool: Any) -> Reduced | None:
    is_finished = pool._shutdown and not any(thread.is_alive() for thread in pool._threads)
    return (make_finished_pool, (type(pool),)) if is_finished else None


def make_finished_pool(kind: Any) -> Any:
    with kind() as pool:
        return pool


def _generator(generator: types.GeneratorType[Any, Any, Any]) -> Reduced | None:
    return (make_finished_generator, ()) if generator.gi_frame is None else None


def make_finished_generator() -> Any:
    generator = (each for each in "")
    generator.close()
    return generator


def _connection(connection: Any) -> Reduced | None:
    try:
        connection.total_changes  # noqa: B018
    except sys.modules["sqlite3"].ProgrammingError as error:
        if "closed" in str(error):
            return make_closed_connection, (type(connection),)
    return None


def make_closed_connection(kind: Any) -> Any:
    connection = kind(":memory:")
    connection.close()
    return connection


def options_of(dialect: Any) -> dict[str, Any]:
    return {name: getattr(dialect, name) for name in _DIALECT}


def _inside(value: Any) -> Any:
    """What a csv reader reads from, or the method that a writer calls."""
    parts = (part for part in gc.get_referents(value) if part is not value.dialect and part is not type(value))
    return next(parts)


def _csv_writer(writer: Any) -> Reduced:
    return make_csv_writer, (_inside(writer), options_of(writer.dialect))


def make_csv_writer(write: Any, options: dict[str, Any]) -> Any:
    return __import__("csv").writer(types.SimpleNamespace(write=write), **options)


def _csv_reader(reader: Any) -> Reduced:
    lines = _inside(reader)
    source = lines.source if type(lines) is _Lines else lines
    return make_csv_reader, (source, reader.line_num, options_of(reader.dialect))


class _Lines:
    """Gives some blank lines first, which is the only way to set a reader's count of lines."""

    def __init__(self, source: Iterator[str], blanks: int) -> None:
        self.source = source
        self._blanks = blanks

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        if not self._blanks:
            return next(self.source)
        self._blanks -= 1
        return ""


def make_csv_reader(source: Iterator[str], count: int, options: dict[str, Any]) -> Any:
    reader = __import__("csv").reader(_Lines(source, count), **options)
    for _ in range(count):
        next(reader)
    return reader


_REDUCERS: dict[str, Callable[[Any], Reduced | None]] = {
    "builtins.generator": _generator,
    "subprocess.Popen": _process,
    "tempfile._TemporaryFileWrapper": _temporary_file,
    "concurrent.futures.thread.ThreadPoolExecutor": _pool,
    "sqlite3.Connection": _connection,
    "_csv.writer": _csv_writer,
    "_csv.reader": _csv_reader,
}

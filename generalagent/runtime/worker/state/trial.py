"""Tries loading what was just saved, so that a value which pickles but does not load is found out at once.

The trial runs in a fork, and ends there as soon as loading would touch anything outside the process.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
import warnings
from json import dumps, loads
from typing import Any, Callable, Iterable

from . import imported
from .calls import reason_of

_PATIENCE = 5  # seconds; a fork can hang on a lock that another thread held
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_OUTSIDE = ("socket.", "subprocess.", "sqlite3.", "shutil.", "tempfile.", "webbrowser.", "os.")
_HARMLESS = ("os.listdir", "os.scandir", "os.walk", "os.putenv", "os.unsetenv", "os.chdir", "socket.gethostname")
_reliable = sys.platform != "darwin"  # there, the system's libraries crash a fork


def failures(attempts: Callable[[], Iterable[tuple[int, str]]]) -> dict[int, str]:
    """Run `attempts` in a fork, and give the numbers and reasons that it yields. Empty if that cannot be done."""
    global _reliable
    if not _reliable:
        return {}
    reader, writer = os.pipe()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            child = os.fork()
    except OSError:
        child = None
    if child == 0:
        _attempt_and_exit(attempts, writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        if child is None:
            return {}
        try:
            _reliable = bool(select.select([pipe], [], [], _PATIENCE)[0])
            report = pipe.read() if _reliable else b""
        finally:
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    return dict(loads(report or "[]"))


def _attempt_and_exit(attempts: Callable[[], Iterable[tuple[int, str]]], pipe: int) -> None:
    try:
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        sys.dont_write_bytecode = True
        sys.addaudithook(_stop_at_the_edge)
        report = dumps(list(attempts())).encode()
        while report:
            report = report[os.write(pipe, report) :]
    finally:
        os._exit(0)


def _stop_at_the_edge(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event == "open" and arguments[2] & _WRITING and arguments[0] != os.devnull
    if writes or (event.startswith(_OUTSIDE) and event not in _HARMLESS):
        os._exit(0)


_kept: list[Any] = []  # so that no `__del__` runs in the fork


def why_not(load: Callable[[], Any]) -> str | None:
    """In the fork: why loading fails. The variables are put back afterwards."""
    variables = imported.block_variables()
    present = dict(variables)
    try:
        _kept.append(load())
    except Exception as error:
        _kept.append(error)
        return f"it does not load again: {type(error).__name__}: {reason_of(error)}"
    finally:
        _kept.append(dict(variables))
        variables.update(present)
    return None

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
from typing import Any, Callable, Iterable, Iterator, Optional, Tuple

from . import imported
from .calls import reason_of

_PATIENCE = 5  # seconds for each attempt; a fork can hang on a lock that another thread held
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_OUTSIDE = ("socket.", "subprocess.", "sqlite3.", "shutil.", "tempfile.", "webbrowser.", "os.")
_HARMLESS = ("os.listdir", "os.scandir", "os.walk", "os.putenv", "os.unsetenv", "os.chdir", "socket.gethostname")
_reliable = sys.platform != "darwin"  # there, the system's libraries crash a fork

Attempts = Callable[[], Iterable[Tuple[int, Optional[str]]]]  # yields a number for each, and the reason if it failed


def failures(attempts: Attempts) -> dict[int, str]:
    """Run `attempts` in a fork, and give the reasons by their numbers. Empty if that cannot be done."""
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
    with open(reader, "rb", buffering=0) as pipe:
        if child is None:
            return {}
        try:
            report = b"".join(_pieces_from(pipe))
        finally:
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    outcomes = map(loads, report.split(b"\n")[:-1])
    return {number: reason for number, reason in outcomes if reason}


def _pieces_from(pipe: Any) -> Iterator[bytes]:
    """Until the fork ends, or is silent for too long. After that no trial is made again."""
    global _reliable
    while select.select([pipe], [], [], _PATIENCE)[0]:
        piece = pipe.read(1 << 16)
        if not piece:
            return
        yield piece
    _reliable = False


def _attempt_and_exit(attempts: Attempts, pipe: int) -> None:
    try:
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        sys.dont_write_bytecode = True
        sys.addaudithook(_stop_at_the_edge)
        for outcome in attempts():
            os.write(pipe, dumps(outcome).encode() + b"\n")
    finally:
        os._exit(0)


def _stop_at_the_edge(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event == "open" and arguments[2] & _WRITING and arguments[0] != os.devnull
    if writes or (event.startswith(_OUTSIDE) and event not in _HARMLESS):
        os._exit(0)


_kept: list[Any] = []  # so that no `__del__` runs in the fork


def why_not(load: Callable[[], Any]) -> str | None:
    """In the fork: why loading fails."""
    try:
        _kept.append(load())
    except Exception as error:
        _kept.append(error)
        return f"it does not load again: {type(error).__name__}: {reason_of(error)}"
    return None


@contextlib.contextmanager
def without_variables(names: Iterable[str]) -> Iterator[dict[str, Any]]:
    """In the fork: the variables as they are after a restart, before these have been loaded."""
    variables = imported.block_variables()
    present = dict(variables)
    for name in names:
        variables.pop(name, None)
    try:
        yield variables
    finally:
        _kept.append(dict(variables))
        variables.update(present)

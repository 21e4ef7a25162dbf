"""Lets a save finish before SIGTERM or SIGHUP ends the process.

In a library, signals are the host's. So one that the host handles or ignores is left alone. One that would kill the
process at once is put off while a save is under way, and then kills it as it would have.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = (signal.SIGTERM, signal.SIGHUP)


class _Termination:
    """There is one, as a process has one handler for a signal."""

    def __init__(self) -> None:
        self.saves: set[object] = set()
        self.awaited: set[object] = set()  # the saves that were under way when the signal came
        self.received: int | None = None
        self.wind_up: Callable[[], None] | None = None
        self._pid = 0

    def install(self) -> None:
        self._pid = os.getpid()
        for number in SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, self._handle)

    def uninstall(self) -> None:
        for number in SIGNALS:
            if signal.getsignal(number) == self._handle:
                signal.signal(number, signal.SIG_DFL)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._pid:  # a fork, which is saving nothing
            _die(number)
        if number == signal.SIGHUP and self.wind_up:
            _leave_terminal()
        if self.received is None:
            self.received = number
            self.awaited = set(self.saves)
            if not self.awaited:
                self.end()
        elif number == signal.SIGTERM and not self.saves:  # winding up is stuck; SIGHUP often comes twice anyway
            _die(number)

    def end(self) -> None:
        assert self.received
        if self.wind_up:
            self.wind_up()
        else:
            _die(self.received)


_termination = _Termination()


def postpone(save: object) -> None:
    """`save` has begun. Only the main thread can handle signals, so elsewhere this does nothing."""
    if threading.current_thread() is threading.main_thread():
        _termination.saves.add(save)
        if not _termination.wind_up:
            _termination.install()


def release(save: object) -> None:
    """`save` is over. A signal that has waited for it takes effect now."""
    if save not in _termination.saves:
        return
    _termination.saves.remove(save)
    if not (_termination.saves or _termination.wind_up):
        _termination.uninstall()
    if save in _termination.awaited:
        _termination.awaited.remove(save)
        if not _termination.awaited:
            _termination.end()


@contextmanager
def winding_up(wind_up: Callable[[], None]) -> Iterator[None]:
    """For our own command. A signal calls `wind_up`, once no save is under way, and kills as the block is left."""
    _termination.wind_up = wind_up
    _termination.install()
    try:
        yield
    finally:
        _termination.wind_up = None
        _termination.uninstall()
        if _termination.received:
            _die(_termination.received)


def _die(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process is not killed by its own signal


def _leave_terminal() -> None:
    """Writing to a terminal that has hung up fails, so send what would go there nowhere."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            os.dup2(nowhere, descriptor)
    os.close(nowhere)

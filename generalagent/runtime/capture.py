"""Collects an action's output: masked, shown live, rendered as by a terminal, and bounded however long it is."""

import asyncio
import io
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO

from generalagent.common.masking import Secrets, StreamMasker
from generalagent.common.text import well_formed
from generalagent.messages import Image
from generalagent.runtime.backlog import Backlog
from generalagent.runtime.screen import Screen, has_controls

RESULT_LIMIT = 16_000  # characters that the model gets
SAVED_LIMIT = 10_000_000  # characters that go to the file, before its tail
_HALF = RESULT_LIMIT // 2  # a longer result keeps this much of each end
# Live output is rationed: a burst at first, and then so many characters a second.
_LIVE_BURST = 64_000
_LIVE_PER_SECOND = 16_000
_CATCH_UP = 2000  # characters that are shown of what had to be skipped
_GLANCE = 0.1  # seconds between two looks at a flood that is neither saved nor shown
# What the host program logs is for its developer, and no part of a result. A handler keeps the stream that it was made
# with, so only the caller tells a log from a print.
_LOGGING_MODULES = ("logging", "warnings", "_py_warnings")

_current: ContextVar["Capture | None"] = ContextVar("capture", default=None)


class Capture:
    """What is shown live keeps its redraws and colours. The result has only what they leave on the screen."""

    def __init__(self, secrets: Secrets, show: Callable[[str], None], new_file: Callable[[], Path]) -> None:
        self.secrets = secrets
        self._secrets_at_start = secrets.count
        self._show = show
        self._new_file = new_file
        self._raw_masker = StreamMasker(secrets)
        self._backlog = Backlog(self._raw_masker)
        self._screen = Screen()
        self._result_masker = StreamMasker(secrets)  # rendering can join the parts of a key
        self._is_rendered = False  # until it is, one masking is enough
        self._raw_tail = ""
        self._head = ""
        self._tail = ""
        self._length = 0
        self._path: Path | None = None
        self._file: TextIO | None = None
        self._allowance = float(_LIVE_BURST)
        self._shown_at = time.monotonic()
        self._unshown = 0
        self._thread = threading.get_ident()
        self._from_other_threads: deque[str] = deque()
        self.loop: asyncio.AbstractEventLoop | None = None  # on which their text is taken in
        self.closed = False
        self.pictures: list[Image] = []

    def write(self, text: str) -> None:
        if self.loop and threading.get_ident() != self._thread:
            self._from_other_threads.append(text)
            self.loop.call_soon_threadsafe(self._take_from_other_threads)
            return
        self._take_from_other_threads()
        self._feed(well_formed(text))

    def _take_from_other_threads(self) -> None:
        while self._from_other_threads and not self.closed:
            self._feed(well_formed(self._from_other_threads.popleft()))

    def _feed(self, text: str) -> None:
        is_unseen = self._length > SAVED_LIMIT and self._unshown and time.monotonic() - self._shown_at < _GLANCE
        if is_unseen and not has_controls(text):
            self._backlog.add(text)
            return
        self._take_backlog()
        self._take_raw(self._raw_masker.feed(text))

    def _take_backlog(self) -> None:
        left_out, text = self._backlog.take()
        self._length += left_out
        self._unshown += left_out
        self._take_raw(text)

    def _take_all_that_waits(self) -> None:
        self._take_from_other_threads()
        self._take_backlog()
        self._take_raw(self._raw_masker.flush())

    def write_line(self, text: str) -> None:
        """Add text that starts on a line of its own."""
        if not text:
            return
        self._take_all_that_waits()
        self._screen.start_line()
        if self._raw_tail and not self._raw_tail.endswith("\n"):
            self._show_rationed("\n")
        self.write(text)

    def flush(self) -> None:
        """Have the live output catch up with all that was written."""
        self._take_raw(self._raw_masker.flush())
        if self._unshown:
            self._catch_up()

    def close(self) -> str:
        """Return the result: everything, or else the head, the tail and where the rest is."""
        self._take_all_that_waits()
        self._take(self._result_masker.feed(self._screen.finish()))
        self._take(self._result_masker.flush())
        self.closed = True
        if self._unshown:
            self._catch_up()
        # The action itself may have made a secret known, by exporting it or writing it to `.env`.
        head = self._masked_anew(self._head)
        if self._length <= RESULT_LIMIT:
            return head
        tail = self._masked_anew(self._tail)[-_HALF:]
        left_out = self._length - 2 * _HALF
        where = f"the text is saved in {self._path}" if self._finish_file() else "they could not be saved"
        return f"{head[:_HALF]}\n[... {left_out:,} characters left out; {where} ...]\n{tail}"

    @property
    def file_name(self) -> str:
        """Of the file that holds a long output, once this is closed."""
        return self._path.name if self._path and self._file else ""

    def _masked_anew(self, text: str) -> str:
        return self.secrets.mask(text) if self._has_learnt_secrets else text

    @property
    def _has_learnt_secrets(self) -> bool:
        return self.secrets.count > self._secrets_at_start

    def _finish_file(self) -> bool:
        """Close the file that holds a long output. Return whether it was written."""
        if not self._file:
            return False
        try:
            with self._file as file:
                if self._length > SAVED_LIMIT:
                    file.write(f"\n[... cut at {SAVED_LIMIT:,} characters; the end follows ...]\n{self._tail}")
                file.flush()
            if self._path and self._has_learnt_secrets:
                self._path.write_bytes(self.secrets.mask(self._path.read_bytes().decode()).encode())
        except OSError:
            return False
        return True

    def _take_raw(self, text: str) -> None:
        if not text:
            return
        self._is_rendered = self._is_rendered or has_controls(text)
        settled = self._screen.feed(text)
        if settled:
            self._take(self._result_masker.feed(settled) if self._is_rendered else settled)
        self._show_rationed(text)

    def _take(self, text: str) -> None:
        if not text:
            return
        if self._length + len(text) > RESULT_LIMIT:
            self._save(text)
        self._head += text[: RESULT_LIMIT - len(self._head)]
        self._tail = (self._tail + text[-RESULT_LIMIT:])[-RESULT_LIMIT:]
        self._length += len(text)

    def _show_rationed(self, text: str) -> None:
        self._raw_tail = (self._raw_tail + text[-_CATCH_UP:])[-_CATCH_UP:]
        now = time.monotonic()
        earned = (now - self._shown_at) * _LIVE_PER_SECOND
        self._allowance = min(self._allowance + earned, _LIVE_BURST)
        self._shown_at = now
        if self._unshown:
            self._unshown += len(text)
            if self._allowance > _LIVE_PER_SECOND:
                self._catch_up()
        else:
            shown = text[: int(self._allowance)]
            self._allowance -= len(shown)
            self._unshown = len(text) - len(shown)
            self._show(shown)

    def _catch_up(self) -> None:
        latest = self._raw_tail[-min(self._unshown, _CATCH_UP) :]
        skipped = self._unshown - len(latest)
        self._allowance -= len(latest)
        self._unshown = 0
        self._show(f"\n[... {skipped:,} characters not shown ...]\n{latest}" if skipped else latest)

    def _save(self, text: str) -> None:
        try:
            is_first_overflow = self._length <= RESULT_LIMIT
            if is_first_overflow:
                self._path = self._new_file()
                self._file = self._path.open("w", encoding="utf-8", newline="")
                self._file.write(self._head)
            if self._file and self._length < SAVED_LIMIT:
                self._file.write(text[: SAVED_LIMIT - self._length])
        except OSError:  # a full disk must not cost the result too
            if self._file:
                with suppress(OSError):
                    self._file.close()
            self._file = None


def write_output(text: str) -> None:
    """Add to the running action's output."""
    capture = _current.get()
    if capture and not capture.closed:
        capture.write(text)
    else:
        sys.stdout.write(text)


def flush_output() -> None:
    capture = _current.get()
    if capture and not capture.closed:
        capture.flush()


def add_picture(picture: Image) -> None:
    """Add a picture to the running action's result."""
    capture = _current.get()
    if capture and not capture.closed:
        capture.pictures.append(picture)


class Tail:
    """Passes output on to the running action, and remembers how it ended."""

    text = ""

    def write(self, text: str) -> None:
        self.text = (self.text + text[-1000:])[-1000:]
        write_output(text)


class _Switch:
    """Stands in for stdout or stderr. It diverts only what the running action writes, not other tasks' output."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.users = 0

    def write(self, text: str) -> int:
        capture = _current.get()
        if not capture or capture.closed:
            self.stream.write(text)
        elif sys._getframe(1).f_globals.get("__name__") in _LOGGING_MODULES:
            self.stream.write(capture.secrets.mask(text))
        else:
            capture.write(text)
        return len(text)

    writelines = io.IOBase.writelines

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def past_capture() -> Iterator[None]:
    """What is printed meanwhile is for the user, and no part of the running action's output."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def capturing(capture: Capture) -> Iterator[None]:
    """Send what this task prints to `capture`."""
    with suppress(RuntimeError):  # there is none
        capture.loop = asyncio.get_running_loop()
    switches = {}
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        switch = stream if isinstance(stream, _Switch) else _Switch(stream)
        switch.users += 1
        setattr(sys, name, switch)
        switches[name] = switch
    token = _current.set(capture)
    try:
        yield
    finally:
        _current.reset(token)
        for name, switch in switches.items():
            switch.users -= 1
            if not switch.users and getattr(sys, name) is switch:
                setattr(sys, name, switch.stream)

"""Joins the user's screen and keyboard to a command's pseudo-terminal."""

import asyncio
import os
import select
import signal
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from generalagent.runtime.pty import Pty
from generalagent.runtime.screen import Screen
from generalagent.terminal.page import Page
from generalagent.terminal.relay_fold import RelayFold

_STDIN = 0
_STDOUT = 1
_RETRY = 0.01  # seconds after which keys are offered again to a command that has not read the earlier ones
_BETWEEN_LOOKS = 0.1  # seconds, for whether a folded command waits for the user
_CTRL_C = b"\x03"
_CTRL_D = b"\x04"
_LEAVE_FULL_SCREEN = b"\x1b[?1049l"
# A program that is killed can leave colours on, the cursor hidden, and the mouse and the keypad sending codes.
_USUAL_MODES = b"\x1b[0m\x1b[?25h\x1b[?1l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l"


class Relay:
    def __init__(self, pty: Pty, page: Page) -> None:
        self._pty = pty
        self._page = page
        self._fold = RelayFold()
        self._held = ExitStack()
        self._waiting_keys = b""
        self._retry: asyncio.TimerHandle | None = None
        self._last_output = b""
        self._has_sent_codes = False
        self.unread = ""  # typed in plain sight, and left over at the end

    @contextmanager
    def joined(self) -> Iterator[None]:
        self._pty.take_after(_STDIN)
        if not self._page.is_live:
            self._unfold()
        self._join()
        try:
            yield
        finally:
            with self._held:
                self.unread = self._pty.finish(self._take_output)
                self._show(self._fold.finish())
                if self._pty.recorder.is_full_screen:
                    _write(_LEAVE_FULL_SCREEN)
                if self._has_sent_codes:
                    _write(_USUAL_MODES)
                self._end_line()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a question that comes up while the command runs."""
        self._unfold()
        self._end_line()
        self._held.close()
        try:
            yield
        finally:
            self._join()

    def _join(self) -> None:
        loop = asyncio.get_running_loop()
        self._held.enter_context(_raw())
        before = signal.signal(signal.SIGWINCH, lambda number, frame: self._resize())
        self._held.callback(signal.signal, signal.SIGWINCH, before or signal.SIG_DFL)
        self._resize()
        for descriptor, reader in ((_STDIN, self._read_keys), (self._pty.master, self._read_output)):
            loop.add_reader(descriptor, reader)
            self._held.callback(loop.remove_reader, descriptor)
        self._held.callback(self._stop_retrying)
        self._held.enter_context(self._page.with_footer(self._fold.rows))
        self._held.callback(asyncio.create_task(self._unfold_when_asked()).cancel)
        if select.select([_STDIN], [], [], 0)[0]:
            self._read_keys(was_cooked=True)

    async def _unfold_when_asked(self) -> None:
        while not (self._pty.awaits_keys or self._fold.seems_to_ask):
            await asyncio.sleep(_BETWEEN_LOOKS)
        self._unfold()

    def _unfold(self) -> None:
        self._show(self._fold.unfold())

    def _resize(self) -> None:
        with suppress(OSError):  # the window was closed
            self._pty.resize(_STDIN)

    def _read_output(self) -> None:
        self._take_output(self._pty.read())

    def _take_output(self, data: bytes) -> None:
        self._show(self._fold.feed(data))

    def _show(self, data: bytes) -> None:
        if not data:
            return
        if not self._fold.rows():
            self._page.flush()  # erases the live tail, if there was one
        self._last_output = (self._last_output + data)[-1000:]
        self._has_sent_codes |= b"\x1b" in data
        _write(data)

    def _end_line(self) -> None:
        screen = Screen()
        screen.feed(self._last_output.rpartition(_LEAVE_FULL_SCREEN)[2].decode(errors="replace"))
        if screen.finish().rpartition("\n")[2]:
            _write(b"\r\n")
        self._last_output = b""

    def _read_keys(self, was_cooked: bool = False) -> None:
        """Until the keyboard was taken, the terminal kept a Ctrl-D as NUL."""
        try:
            keys = os.read(_STDIN, 1 << 16)
        except OSError:
            keys = b""
        if not keys:
            asyncio.get_running_loop().remove_reader(_STDIN)
            return
        self._read_output()  # what came before the keys is no echo of them
        if keys != _CTRL_C:
            self._unfold()
        self._waiting_keys += keys.replace(b"\0", _CTRL_D) if was_cooked else keys
        self._offer_keys()

    def _offer_keys(self) -> None:
        self._stop_retrying()
        self._waiting_keys = self._waiting_keys[self._pty.type(self._waiting_keys) :]
        if self._waiting_keys:
            self._retry = asyncio.get_running_loop().call_later(_RETRY, self._offer_keys)

    def _stop_retrying(self) -> None:
        if self._retry:
            self._retry.cancel()


def _write(data: bytes) -> None:
    with suppress(OSError):  # the window was closed
        while data:
            select.select([], [_STDOUT], [])
            data = data[os.write(_STDOUT, data) :]


@contextmanager
def _raw() -> Iterator[None]:
    before = termios.tcgetattr(_STDIN)
    tty.setraw(_STDIN, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal has hung up
            termios.tcsetattr(_STDIN, termios.TCSANOW, before)

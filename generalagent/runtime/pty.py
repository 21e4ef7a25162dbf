"""A pseudo-terminal for the commands that the user attends."""

import fcntl
import os
import struct
import termios
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent.runtime.capture import flush_output
from generalagent.runtime.recorder import Recorder
from generalagent.runtime.spool import Spool, read_ready

if TYPE_CHECKING:
    from generalagent.runtime.sandbox.sandbox import Sandbox

# Linux's requests, for the sandbox's own terminals
_SET_LOCK = 0x40045431
_GET_NUMBER = 0x80045430
_OPEN_PEER = 0x5441
_FLAGS = os.O_RDWR | os.O_NOCTTY | os.O_CLOEXEC
_LOCAL_MODES = 3  # places in the list that termios gives
_SPECIAL_KEYS = 6
_MOST_LAST_READS = 64  # a background job may never stop writing


class Pty:
    """A session's leader that opens `name` gets it as its controlling terminal.

    A front end uses `master`, `take_after`, `resize`, `awaits_keys`, `read`, `type` and `finish`.
    """

    def __init__(self, sandbox: "Sandbox | None") -> None:
        self._is_confined = sandbox is not None
        self._slave: int | None  # held while a command has it, so that it does not seem hung up before that begins
        if sandbox:
            with sandbox.box.reach(Path("/dev/pts/ptmx"), make=False) as multiplexer:
                self.master = os.open(multiplexer, _FLAGS)
            fcntl.ioctl(self.master, _SET_LOCK, struct.pack("i", 0))
            (number,) = struct.unpack("i", fcntl.ioctl(self.master, _GET_NUMBER, bytes(4)))
            self.name = f"/dev/pts/{number}"
            self._slave = None
        else:
            self.master, self._slave = os.openpty()
            self.name = os.ttyname(self._slave)
        os.set_blocking(self.master, False)
        self.spool = Spool()  # has what jobs print between commands
        self.recorder = Recorder(lambda text: None)

    def begin(self, write: Callable[[str], None]) -> None:
        """Make it ready for a command, whose output goes to `write` as far as that may be recorded."""
        if self.spool.is_open:
            self.spool.close()
        else:  # its jobs have all gone
            self.spool = Spool()
        if self._slave is None and self._is_confined:
            self._slave = fcntl.ioctl(self.master, _OPEN_PEER, _FLAGS)
        elif self._slave is None:
            self._slave = os.open(self.name, _FLAGS)
        self.recorder = Recorder(write)

    def take_after(self, terminal: int) -> None:
        """Take the modes and the size of the user's terminal."""
        termios.tcsetattr(self.master, termios.TCSANOW, termios.tcgetattr(terminal))
        self.resize(terminal)

    def resize(self, terminal: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8)))

    @property
    def awaits_keys(self) -> bool:
        """Whether the command has turned the echo off, for a password or for single keys."""
        return not termios.tcgetattr(self.master)[_LOCAL_MODES] & termios.ECHO

    def read(self) -> bytes:
        data = read_ready(self.master) or b""
        self.recorder.note_output(data)
        return data

    def type(self, keys: bytes) -> int:
        """Give how many of the keys it has taken."""
        modes = termios.tcgetattr(self.master)[_LOCAL_MODES]
        try:
            taken = os.write(self.master, keys)
        except BlockingIOError:
            return 0
        self.recorder.note_keys(keys[:taken], by_line=bool(modes & termios.ICANON), echoed=bool(modes & termios.ECHO))
        return taken

    def finish(self, show: Callable[[bytes], None]) -> str:
        """Show the last of the output. Give what was typed in plain sight and never read."""
        for _ in range(_MOST_LAST_READS):
            data = self.read()
            if not data:
                break
            show(data)
        self.recorder.finish()
        flush_output()  # what came later would be taken for news, and shown a second time
        modes = termios.tcgetattr(self.master)
        modes[_LOCAL_MODES] &= ~termios.ICANON  # from now on a read does not wait, since nobody will type
        modes[_SPECIAL_KEYS][termios.VMIN] = 0
        modes[_SPECIAL_KEYS][termios.VTIME] = 0
        termios.tcsetattr(self.master, termios.TCSANOW, modes)
        unread = b""
        with suppress(OSError):  # a program has hung it up
            if self._slave is not None:
                os.set_blocking(self._slave, False)
                unread = os.read(self._slave, 1 << 16)
        return "" if self.recorder.has_hidden_keys else unread.decode(errors="replace").replace("\0", "")

    def end(self) -> None:
        """Leave it to the jobs that still have it open, if there are any."""
        if self._slave is not None:
            os.close(self._slave)
            self._slave = None
        self.spool.follow(os.dup(self.master))

    def close(self) -> None:
        """This hangs it up, unless the spool still follows it."""
        os.close(self.master)


# A front end's function: meanwhile, the user's screen and keyboard are joined to the pseudo-terminal.
Lender = Callable[[Pty], AbstractAsyncContextManager[None]]

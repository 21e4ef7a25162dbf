"""The installed command in a real pseudo-terminal, with an emulated screen and scrollback."""

import os
import re
import time

import pexpect
import pyte

from tests.support import COMMAND


class Terminal:
    def __init__(self, *arguments, columns=80, rows=24, env=None, program=None):
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.Stream(self.screen)
        self.raw = ""
        program, *rest = program or COMMAND
        self.child = pexpect.spawn(
            program,
            [*rest, *map(str, arguments)],
            dimensions=(rows, columns),
            env=os.environ | {"TERM": "xterm-256color"} | (env or {}),
            encoding="utf-8",
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.child.close(force=True)

    def read(self, seconds=0.02):
        try:
            data = self.child.read_nonblocking(1 << 16, seconds)
        except (pexpect.TIMEOUT, pexpect.EOF):
            return False
        self.raw += data
        self._stream.feed(data)
        return True

    @property
    def rows(self):
        return [*self.screen.history.top, *(self.screen.buffer[y] for y in range(self.screen.lines))]

    @property
    def text(self):
        """The scrollback and the screen."""
        lines = ("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in self.rows)
        return "\n".join(lines).rstrip()

    def wait(self, pattern):
        deadline = time.monotonic() + 40
        while self.read() or not re.search(pattern, self.text):
            assert time.monotonic() < deadline, f"{pattern!r} never appeared in:\n{self.text}"
        return self

    def ready(self):
        """Wait for an empty prompt."""
        return self.wait(r"tokens.*\n>\Z")

    def keys(self, keys):
        self.child.send(keys)
        return self

    def say(self, text):
        """Send a message, and wait until the chat has taken it."""
        typed = len(self.ready().raw)
        self.keys(text + "\r")
        while "\x1b[?2004l" not in self.raw[typed:]:  # the editor turns bracketed paste off as it ends
            assert self.read(20), self.text
        return self

    def answer(self, text):
        asked = len(self.wait(r"say why not:\Z").raw)
        self.keys(text + "\r")
        while "\n" not in self.raw[asked:]:
            self.read()
        return self

    def status(self):
        """Wait for the exit, and give its status."""
        deadline = time.monotonic() + 40
        while self.read() or self.child.isalive():
            assert time.monotonic() < deadline, f"it never ended:\n{self.text}"
        return self.child.exitstatus

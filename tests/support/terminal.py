"""The installed command in a real pseudo-terminal, with an emulated screen and scrollback."""

import os
import re
import time
from pathlib import Path

import pexpect
import pyte

from tests.support import COMMAND

_PATIENCE = 40  # seconds
_EDITOR_ENDED = "\x1b[?2004l"  # it turns bracketed paste off as it ends


class Terminal:
    def __init__(self, *arguments, columns=80, rows=24, env=None, program=None):
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.Stream(self.screen)
        self.raw = ""
        self._is_dumb = (env or {}).get("TERM") in ("dumb", "unknown")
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

    def _until(self, condition, complaint):
        """Read all that has come, and go on reading until `condition` holds."""
        deadline = time.monotonic() + _PATIENCE
        while self.read() or not condition():
            assert time.monotonic() < deadline, f"{complaint}:\n{self.text}"
        return self

    def wait(self, pattern):
        return self._until(lambda: re.search(pattern, self.text), f"{pattern!r} never appeared in")

    def wait_raw(self, text):
        """Wait for a text that may be written over at once."""
        return self._until(lambda: text in self.raw, f"{text!r} was never written to")

    def ready(self):
        """Wait for an empty prompt."""
        return self.wait(r"tokens.*\n>\Z" if self._is_dumb else r"(?m)^>\n.*tokens.*\Z")

    def keys(self, keys):
        self.child.send(keys)
        return self

    def say(self, text):
        """Send a message, and wait until the chat has taken it."""
        typed = len(self.ready().raw)
        self.keys(text + "\r")
        while _EDITOR_ENDED not in self.raw[typed:]:
            assert self.read(20), self.text
        return self

    def reply_to(self, text):
        """Send a message, and return what appears up to the next prompt, on one line."""
        earlier_lines = self.ready().text.split("\n")[:-2]  # the prompt and the status will be written over
        lines = self.say(text).ready().text.split("\n")[len(earlier_lines) :]
        return " ".join(" ".join(lines).split())

    def answer(self, text):
        """Answer the next question about an action."""
        # The screen will not do here: there, a question that got an empty answer looks like one that waits.
        self._until(lambda: self.raw.endswith("say why not: "), "nothing was asked in")
        asked = len(self.raw)
        self.keys(text + "\r")
        while "\n" not in self.raw[asked:]:
            assert self.read(20), self.text
        return self

    def resize(self, columns, rows=24):
        self.read()
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)
        return self

    def status(self):
        """Wait for the exit, and give its status."""
        self._until(lambda: not self.child.isalive(), "it never ended")
        return self.child.exitstatus


def editor_running(script):
    """Return the environment in which the user's editor is a shell script."""
    path = Path("../editor").resolve()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"VISUAL": str(path)}

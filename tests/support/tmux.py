"""The command in a tmux server of its own. Unlike the emulated screen, tmux wraps its rows again on a resize."""

import os
import re
import shutil
import subprocess
import time

import pytest

from tests.support import COMMAND

_PATIENCE = 40  # seconds

needs_tmux = pytest.mark.skipif(
    not (os.environ.get("TMUX_REQUIRED") or shutil.which("tmux")), reason="there is no tmux"
)


class Tmux:
    def __init__(self, *arguments, columns=80, rows=24):
        self._folder = os.path.abspath("..")
        # The earlier lines fill the screen, as a day's work does.
        program = ["sh", "-c", 'seq -f "earlier %g" 30; exec "$@"', "sh", *COMMAND, *arguments]
        self._run("new-session", "-d", "-x", columns, "-y", rows, "-c", os.getcwd(), *program)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._run("kill-server")

    def _run(self, *arguments):
        """The socket's path is relative, since a whole one may be too long."""
        command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket", *map(str, arguments)]
        return subprocess.run(command, cwd=self._folder, check=True, capture_output=True, encoding="utf-8").stdout

    @property
    def text(self):
        """The scrollback and the screen, with each row that tmux has wrapped on one line."""
        lines = self._run("capture-pane", "-p", "-J", "-S", "-").split("\n")
        return "\n".join(line.rstrip() for line in lines).rstrip()

    def _until(self, condition, complaint):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"{complaint}:\n{self.text}"
            time.sleep(0.02)
        return self

    def wait(self, pattern):
        return self._until(lambda: re.search(pattern, self.text), f"{pattern!r} never appeared in")

    def keys(self, keys):
        self._run("send-keys", "-l", keys)
        return self

    def set_height(self, rows):
        self._run("resize-window", "-y", rows)
        return self

    def resize(self, *widths):
        """Go through the widths as a dragged window does, and wait until the program has been told of the last."""
        for width in widths:
            self._run("resize-window", "-x", width)
        device = os.open(self._run("display", "-p", "#{pane_tty}").strip(), os.O_RDONLY | os.O_NOCTTY)
        try:
            return self._until(lambda: os.get_terminal_size(device).columns == widths[-1], "tmux kept the size of")
        finally:
            os.close(device)

"""Folds the output of a command that has the terminal, for as long as it only prints lines."""

import re
import time

from generalagent.terminal.folding import MOST_UNFOLDED, TAIL, LiveTail, fold_mark
from generalagent.terminal.page import Row

_HEAD = MOST_UNFOLDED - TAIL  # lines that go straight to the screen
_MOST_HELD = 1 << 20  # bytes
_LOOKED_AT = 8000  # bytes at the end, for the live tail
_OVERLAP = 100  # bytes, as a code or a mark may come in two parts
_WAIT_FOR_PROMPT = 0.3  # seconds
_MOVES_CURSOR = rb"\x1b\[[\d;]*[ABEFHJLMSTdfnr]|\x1b\[\?(?:1049|1047|47)h|\x1b[78M_]|\x1b\]1337"
_DIFF = rb"\n(?:\x1b\[[\d;]*m)*(?:@@+ -\d|diff --git )"
_NEEDS_WHOLE = re.compile(_MOVES_CURSOR + b"|" + _DIFF)
_PROMPT_END = re.compile(r"[:?>\])] *\Z")


class RelayFold:
    """The methods that give bytes give what is to be written to the screen now."""

    def __init__(self) -> None:
        self._lines_to_pass = _HEAD
        self._held = bytearray()
        self._lines_dropped = 0
        self._recent = b"\n"
        self._last_fed = time.monotonic()
        self._is_unfolded = False

    def feed(self, data: bytes) -> bytes:
        if self._is_unfolded or not data:
            return data
        if _NEEDS_WHOLE.search(self._recent + data):
            return self.unfold() + data
        self._recent = (self._recent + data)[-_OVERLAP:]
        self._last_fed = time.monotonic()
        *lines, rest = data.split(b"\n", self._lines_to_pass)
        self._lines_to_pass -= len(lines)
        if self._lines_to_pass:
            return data
        self._hold(rest)
        return data[: len(data) - len(rest)]

    @property
    def seems_to_ask(self) -> bool:
        """Whether it has stopped after a prompt, which the user must not answer without all that led to it."""
        has_paused = time.monotonic() - self._last_fed > _WAIT_FOR_PROMPT
        open_line = self._held[-_LOOKED_AT:].rpartition(b"\n")[2]
        if not has_paused or not open_line or b"\r" in open_line:
            return False
        return any(_PROMPT_END.search(row.text) for row in _rows_of(open_line))

    def rows(self) -> list[Row]:
        return _rows_of(self._held[-_LOOKED_AT:])

    def unfold(self) -> bytes:
        """Nothing more is held back after this."""
        self._is_unfolded = True
        held = _mark(self._lines_dropped) + self._held
        self._held.clear()
        self._lines_dropped = 0
        return held

    def finish(self) -> bytes:
        last_lines = self._held.removesuffix(b"\n").rsplit(b"\n", TAIL)
        if len(last_lines) > TAIL:
            self._drop(len(last_lines[0]) + 1)
        return self.unfold()

    def _hold(self, data: bytes) -> None:
        self._held += data
        if len(self._held) > 2 * _MOST_HELD:
            line_start = self._held.find(b"\n", -_MOST_HELD, -_LOOKED_AT) + 1
            self._drop(line_start or len(self._held) - _MOST_HELD)

    def _drop(self, length: int) -> None:
        self._lines_dropped += max(self._held.count(b"\n", 0, length), 1)
        del self._held[:length]


def _rows_of(output: bytearray) -> list[Row]:
    tail = LiveTail()
    tail.feed(output.decode(errors="replace"))
    return tail.rows()


def _mark(lines: int) -> bytes:
    return f"{fold_mark(lines)}\r\n".encode() if lines else b""

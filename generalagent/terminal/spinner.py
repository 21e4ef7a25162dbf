"""Says what a turn is doing, and for how long, while nothing else appears."""

import time

from generalagent.terminal.page import Row

_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 10
_SILENCE = 0.2  # seconds with nothing written, after which the spinner appears


class Spinner:
    def __init__(self) -> None:
        self.activity = ""  # with none, there is no spinner
        self._began = 0.0
        self._last_write = 0.0

    def begin(self, activity: str) -> None:
        """Name another activity, and count its seconds from now."""
        self.activity = activity
        self._began = time.monotonic()

    def note_write(self) -> None:
        self._last_write = time.monotonic()

    def report(self, progress: str) -> None:
        """Show it at once, since the work may hold up the event loop."""
        self.activity = progress
        self._last_write = 0.0

    def rows(self) -> list[Row]:
        now = time.monotonic()
        if not self.activity or now - self._last_write < _SILENCE:
            return []
        frame = _FRAMES[int(now * _FRAMES_A_SECOND) % len(_FRAMES)]
        return [Row(f"{frame} {self.activity} {now - self._began:.0f} s", "dim")]

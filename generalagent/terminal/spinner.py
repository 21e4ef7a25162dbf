"""Says what a turn is doing, and for how long, while nothing else appears."""

import asyncio
import time

from generalagent.terminal.page import Page

_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 10
_TICK = 0.03  # seconds between flushes of the page
_SILENCE = 0.2  # seconds with nothing written, after which the spinner appears
_LATELY = 1  # seconds after a write, in which the page may hold text that is not shown yet


class Spinner:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.activity = ""  # with none, there is no spinner
        self._began = 0.0
        self._last_write = 0.0

    def begin(self, activity: str) -> None:
        """Name another activity, and count its seconds from now."""
        self.activity = activity
        self._began = time.monotonic()

    def note_write(self) -> None:
        self._last_write = time.monotonic()

    async def turn(self) -> None:
        """Show what the page has buffered, with the spinner under it, until this is cancelled."""
        shown = ""
        while True:
            await asyncio.sleep(_TICK)
            now = time.monotonic()
            silence = now - self._last_write
            row = self._row(now) if self.activity and silence > _SILENCE else ""
            if row != shown or silence < _LATELY:
                self._page.flush(row)
                shown = row

    def _row(self, now: float) -> str:
        frame = _FRAMES[int(now * _FRAMES_A_SECOND) % len(_FRAMES)]
        return f"{frame} {self.activity} {now - self._began:.0f} s"

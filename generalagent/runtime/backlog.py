"""Holds the latest part of a flood of output, so that no time goes into masking what nobody will see."""

from collections import deque

from generalagent.common.masking import StreamMasker

_KEPT = 64_000  # characters; far more than a result's tail


class Backlog:
    def __init__(self, masker: StreamMasker) -> None:
        self._masker = masker
        self._pieces: deque[str] = deque()
        self._length = 0
        self._dropped = 0

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)
        while self._length - len(self._pieces[0]) >= _KEPT:
            oldest = self._pieces.popleft()
            self._length -= len(oldest)
            self._dropped += len(oldest)

    def take(self) -> tuple[int, str]:
        """How many characters are left out, and the masked text that follows them."""
        text = "".join(self._pieces)
        dropped = self._dropped
        self._pieces.clear()
        self._length = 0
        self._dropped = 0
        if not dropped:
            return 0, self._masker.feed(text) if text else ""
        skipped, rest = self._masker.feed_after_gap(text)
        return dropped + skipped, rest

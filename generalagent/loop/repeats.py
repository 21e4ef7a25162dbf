"""Notices a model that runs the same failing action again and again."""

import re
from collections import Counter

TIMES_TO_TELL = 3
TIMES_TO_STOP = 5
# What differs between two runs that failed alike: durations, clock times, addresses, and our own names for a block
# and for the file of a long output.
_NOISE = re.compile(r"\d+(?:[.:]\d+)+|\d+ ?m?s\b|0x[0-9a-f]+|<block[^>\n]*>|outputs/\w+\.txt")


class Repeats:
    """Counts the failures of one turn. A new change that works begins the count again, as it may be the remedy."""

    def __init__(self) -> None:
        self._failures: Counter[tuple[str, str, str]] = Counter()
        self._changes: set[tuple[str, str, str]] = set()

    def note_change(self, name: str, action: str, output: str) -> None:
        """One that was made before, with the same output, has been no remedy."""
        change = _likeness(name, action, output)
        if change not in self._changes:
            self._failures.clear()
        self._changes.add(change)

    def note_failure(self, name: str, action: str, output: str) -> int:
        """Say how many times it has now failed in this way."""
        failure = _likeness(name, action, output)
        self._failures[failure] += 1
        return self._failures[failure]


def _likeness(name: str, action: str, output: str) -> tuple[str, str, str]:
    return name, action.strip(), _NOISE.sub("", output)

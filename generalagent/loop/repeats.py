"""Notices a model that runs the same failing action again and again."""

import re
from collections import Counter

TIMES_TO_TELL = 3
TIMES_TO_STOP = 5
# What differs between two runs that failed alike: durations, clock times, addresses, and our own names for a block
# and for the file of a long output.
_NOISE = re.compile(r"\d+(?:[.:]\d+)+|\d+ ?m?s\b|0x[0-9a-f]+|<block[^>\n]*>|outputs/\w+\.txt")


class Repeats:
    """Counts the failures of one turn. A change that works begins the count again, as it may be the remedy."""

    def __init__(self) -> None:
        self._failures: Counter[tuple[str, str, str]] = Counter()

    def note_change(self) -> None:
        self._failures.clear()

    def note_failure(self, name: str, action: str, output: str) -> int:
        """Say how many times it has now failed in this way."""
        failure = (name, action.strip(), _NOISE.sub("", output))
        self._failures[failure] += 1
        return self._failures[failure]

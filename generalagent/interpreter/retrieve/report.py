"""Says what was indexed, what was skipped and why, and what is missing from the documents that were read."""

from collections.abc import Mapping, Sequence
from itertools import islice

from generalagent.common.text import counted, listed

_MOST_SHOWN = 40


def summary(names: Sequence[str]) -> str:
    which = f": {listed(list(names), 5)}" if names else ""
    return f"Indexed {counted(len(names), 'document')}{which}."


def shortfalls(problems: Mapping[str, str], notes: Mapping[str, str]) -> list[str]:
    lines = [f"Skipped {name}: {problem}." for name, problem in islice(problems.items(), _MOST_SHOWN)]
    if len(problems) > _MOST_SHOWN:
        lines.append(f"Skipped {len(problems) - _MOST_SHOWN:,} more.")
    lines += [f"Note on {name}: {note}" for name, note in islice(notes.items(), _MOST_SHOWN)]
    if len(notes) > _MOST_SHOWN:
        lines.append(f"Note on {len(notes) - _MOST_SHOWN:,} more: each has a gap or a guess.")
    return lines

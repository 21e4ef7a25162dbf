"""Says what was indexed, what was skipped and why, and what is missing from the documents that were read."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from generalagent.common.text import counted, listed

_MOST_SHOWN = 40
_TELLS_THE_KIND = 20  # characters at a note's start


def summary(names: Sequence[str]) -> str:
    which = f": {listed(list(names), 5)}" if names else ""
    return f"Indexed {counted(len(names), 'document')}{which}."


def shortfalls(problems: Mapping[str, str], notes: Mapping[str, str]) -> list[str]:
    lines = [f"Skipped {name}: {problem}." for name, problem in islice(problems.items(), _MOST_SHOWN)]
    if len(problems) > _MOST_SHOWN:
        lines.append(f"Skipped {len(problems) - _MOST_SHOWN:,} more.")
    return lines + _noted(notes)


def _noted(notes: Mapping[str, str]) -> list[str]:
    """Documents with the same note share a line. The rarest kind comes first, so that no common one crowds it out."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for name, note in notes.items():
        names[note].append(name)
    kinds = Counter(note[:_TELLS_THE_KIND] for note in names)
    in_order = sorted(names, key=lambda note: kinds[note[:_TELLS_THE_KIND]])
    lines = [f"Note on {listed(names[note])}: {note}" for note in in_order[:_MOST_SHOWN]]
    others = [name for note in in_order[_MOST_SHOWN:] for name in names[note]]
    if others:
        lines.append(f"Note on {listed(others)}: each has a gap or a guess.")
    return lines

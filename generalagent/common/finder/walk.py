"""Finds the files under a folder that are neither private nor ignored, and picks among them by a glob."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from generalagent.common.ignore import Bounds, Ignores, is_ordinary, is_private

_GLOB_PART = re.compile(r"\*\*/|\*+|\?|\[[!^]?[^\]/]+\]|\{[^{}]*,[^{}]*\}|.", re.DOTALL)


def files_under(start: Path, root: Path, glob: str, skipped: Counter[str]) -> Iterator[str]:
    """The paths, in order and relative to the folder `start`. What is left out is counted in `skipped`."""
    bounds = _bounds(start, root)
    wanted = _glob_regex(glob)
    prefix = len(os.path.join(start, ""))
    ahead = [(str(start), bounds.rules_in(start))]
    while ahead:
        folder, ignores = ahead.pop()
        below = []
        for entry in _entries(folder, ignores, skipped):
            name = entry.path[prefix:]
            if entry.is_dir(follow_symlinks=False):
                below.append((entry.path, ignores.within(entry.path)))
            elif not wanted.match(name):
                continue
            elif entry.is_file(follow_symlinks=False) or _is_link_to_file_within(entry.path, bounds):
                yield name
            else:
                skipped["links"] += 1
        ahead.extend(reversed(below))


def _bounds(start: Path, root: Path) -> Bounds:
    """The project's bounds, unless `start` lies beyond them. Then it was approved, and they are drawn round it."""
    if is_ordinary(start, root):
        return Bounds(root, Ignores.above(root))
    outer = Ignores.above(start)
    return Bounds(start, Ignores() if outer.covers_all_in(str(start)) else outer)


def _entries(folder: str, ignores: Ignores, skipped: Counter[str]) -> Iterator[os.DirEntry[str]]:
    try:
        entries = sorted(os.scandir(folder), key=attrgetter("name"))
    except OSError:
        skipped["unreadable"] += 1
        return
    must_check_all = ignores.covers_all_in(folder)
    for entry in entries:
        may_be_ignored = must_check_all or ignores.may_name(entry.name)
        if is_private(entry.name) or (may_be_ignored and ignores.match(entry.path, os.path.isdir(entry.path))):
            skipped["withheld"] += 1
        else:
            yield entry


def _is_link_to_file_within(path: str, bounds: Bounds) -> bool:
    return os.path.isfile(path) and bounds.holds(Path(path))


def _glob_regex(glob: str) -> re.Pattern[str]:
    """A glob that fits a folder takes in all that it holds."""
    return re.compile(rf"{_translated(glob)}(?:/|\Z)" if glob else "", re.DOTALL)


def _translated(glob: str) -> str:
    return "".join(_translated_part(part) for part in _GLOB_PART.findall(glob))


def _translated_part(part: str) -> str:
    if part == "**/":
        return "(?:.*/)?"
    if part.startswith("*"):
        return "[^/]*" if part == "*" else ".*"
    if part == "?":
        return "[^/]"
    if len(part) == 1:
        return re.escape(part)
    inside = part[1:-1]
    if part.startswith("{"):
        return "(?:" + "|".join(_translated(choice) for choice in inside.split(",")) + ")"
    is_negated = len(inside) > 1 and inside[0] in "!^"
    members = re.escape(inside[1:] if is_negated else inside).replace(r"\-", "-")
    return f"[^/{members}]" if is_negated else f"[{members}]"

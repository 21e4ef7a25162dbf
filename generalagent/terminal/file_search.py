"""Finds a project's files by a part of their names, for Tab."""

import heapq
import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from generalagent.common.ignore import Ignores

_MOST_ENTRIES = 500_000
_MOST_FOUND = 100
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", ".generalagent", "node_modules", "__pycache__"})
_MARKS_OF_A_BUILT_FOLDER = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})


def search(root: Path, wanted: str, is_cancelled: Callable[[], bool] = lambda: False) -> list[str]:
    """Give paths relative to `root`, a folder's with a slash at its end. Only the closest kind of match is given."""
    wanted = _folded(wanted)
    at_start_of_word = re.compile(rf"(?<![^\W_]){re.escape(wanted)}")
    letters_in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, wanted)))
    by_closeness: list[list[str]] = [[], [], [], []]
    for path in islice(_paths_under(root, is_cancelled), _MOST_ENTRIES):
        folded = _folded(path)
        name_at = folded.rfind("/", 0, -1) + 1
        if at_start_of_word.search(folded, name_at):
            by_closeness[0].append(path)
        elif folded.find(wanted, name_at) != -1:
            by_closeness[1].append(path)
        elif wanted in folded:
            by_closeness[2].append(path)
        elif letters_in_order.match(folded, 0 if "/" in wanted else name_at):
            by_closeness[3].append(path)
    closest = next(filter(None, by_closeness), [])
    return heapq.nsmallest(_MOST_FOUND, closest, key=_order)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _order(path: str) -> tuple[bool, int, int, str]:
    """Hidden ones last, and otherwise the short names and the near ones first."""
    folder, _, name = path.rstrip("/").rpartition("/")
    return "/." in f"/{path}", len(name), len(folder), path


def _paths_under(root: Path, is_cancelled: Callable[[], bool]) -> Iterator[str]:
    """What git would not ignore, nearest first. Links to folders are not followed."""
    prefix = len(os.path.join(root, ""))
    outer = Ignores.above(root)
    ahead = deque([(str(root), Ignores() if outer.covers_all_in(str(root)) else outer)])
    while ahead and not is_cancelled():
        folder, ignores = ahead.popleft()
        entries = _entries(folder)
        if folder != str(root) and not _MARKS_OF_A_BUILT_FOLDER.isdisjoint(entries):
            continue
        if ".gitignore" in entries:
            ignores = ignores.within(folder)
        must_check_all = ignores.covers_all_in(folder)
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            may_be_ignored = must_check_all or ignores.may_name(name)
            if name in _NEVER_ENTERED or (may_be_ignored and ignores.match(entry.path, is_folder)):
                continue
            if is_folder:
                ahead.append((entry.path, ignores))
            yield entry.path[prefix:] + ("/" if is_folder else "")


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        return {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        return {}

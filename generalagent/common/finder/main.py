"""Answers one request. It comes as JSON on standard input, and the answer leaves as JSON on standard output."""

import heapq
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from generalagent.common.finder.matching import Matcher, SkippedError, decoded
from generalagent.common.finder.walk import files_under

MOST_SHOWN = 200
_KEPT_OF_EACH_FILE = 20  # even after other files have used up the room, so that the host can share it out
_MARGIN = 1000  # characters that are kept on each side of a match's start
_BUSIEST_FOLDERS = 12
_GUESSES_NAMED = 10


def main() -> None:
    request = json.load(sys.stdin)
    start = Path(request["start"])
    skipped: Counter[str] = Counter()
    if start.is_dir():
        folder = str(start)
        names: Iterable[str] = files_under(start, Path(request["root"]), request["glob"], skipped)
    else:
        folder = str(start.parent)
        names = [start.name]
    try:
        answer = _list(folder, list(names)) if request["regex"] is None else _search(folder, names, request, skipped)
    except re.error as error:  # the host has checked the regex
        answer = {"error": f"the glob is not valid ({error.msg})"}
    json.dump({**answer, "folder": folder, "skipped": skipped}, sys.stdout)


def _list(folder: str, names: list[str]) -> dict[str, Any]:
    shallowest = heapq.nsmallest(MOST_SHOWN, names, key=lambda name: name.count("/"))
    files = [(name, _size(os.path.join(folder, name))) for name in shallowest]
    return {"files": files, "total": len(names), "busiest": _busiest(dict.fromkeys(names, 1))}


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:  # it has gone since the walk
        return 0


def _search(folder: str, names: Iterable[str], request: dict[str, Any], skipped: Counter[str]) -> dict[str, Any]:
    matcher = Matcher(request["regex"])
    files: list[tuple[str, list[tuple[int, str, str]]]] = []
    counts = {}
    guesses = []
    searched = 0
    room = MOST_SHOWN
    for name in names:
        path = os.path.join(folder, name)
        try:
            file = decoded(path, request["encoding"] or request["earlier_encodings"].get(path))
        except SkippedError as error:
            skipped[str(error)] += 1
            continue
        searched += 1
        if file.is_guess:
            guesses.append((name, file.encoding))
        lines = matcher.lines(file.text)
        if not lines:
            continue
        counts[name] = len(lines)
        if len(files) < MOST_SHOWN:
            kept = lines[: max(room, _KEPT_OF_EACH_FILE)]
            room -= len(kept)
            files.append((name, [(number, *_around_match(line, matcher)) for number, line in kept]))
    return {
        "files": files,
        "total": sum(counts.values()),
        "matching_files": len(counts),
        "searched": searched,
        "guessed": len(guesses),
        "guesses": sorted(guesses, key=lambda guess: guess[0] not in counts)[:_GUESSES_NAMED],  # with matches first
        "busiest": _busiest(counts),
    }


def _around_match(line: str, matcher: Matcher) -> tuple[str, str]:
    """The text before the match, and the text from there on."""
    found = matcher.search(line)
    start = found.start() if found else 0
    return line[max(start - _MARGIN, 0) : start], line[start : start + _MARGIN]


def _busiest(counts: dict[str, int]) -> list[tuple[str, int]]:
    """Sum the counts by file or folder, at the first level where the paths part."""
    shared = len(os.path.commonpath([min(counts), max(counts)])) + 1 if counts else 0
    sums: Counter[str] = Counter()
    for name, number in counts.items():
        end = name.find("/", shared) + 1
        sums[name[:end] if end else name] += number
    return sums.most_common(_BUSIEST_FOLDERS)

"""Follows the `.env` files of some folders, to learn the secrets in them."""

import io
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from generalagent.common import access
from generalagent.common.encoding import decode

_SAMPLES = ("example", "sample", "template", "dist")  # their values are no secrets, and recur in manuals
_TICK = 2.5  # seconds, within which a folder can change again and keep its time
_LARGEST = 1_000_000  # bytes
# Limits on the search below a folder, which each turn waits for.
_DEEPEST = 3
_MOST_FOLDERS = 200
_MOST_ENTRIES = 5_000
_MOST_OF_ONE_FOLDER = 300
_NOT_THE_PROJECTS = ("node_modules", "__pycache__", "venv")


class EnvFiles:
    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int, int]] = {}
        self._names: dict[Path, tuple[float, list[str]]] = {}  # by folder, with the time of its last change

    def changed_variables(self, folders: Iterable[Path]) -> Iterator[tuple[str, str]]:
        """The variables of each file that is new or has changed since the last call."""
        for folder in folders:
            for name in self._names_in(folder):
                with suppress(OSError, ValueError):  # what cannot be read has nothing to teach
                    yield from self._read_if_changed(f"{folder}/{name}")

    def _names_in(self, folder: Path) -> list[str]:
        try:
            changed = os.stat(folder).st_ctime
            listed_at, names = self._names.get(folder, (None, []))
            if listed_at != changed:
                names = [name for name in os.listdir(folder) if _is_named_so(name) and not _is_sample(name)]
        except OSError:
            return []
        if time.time() - changed > _TICK:
            self._names[folder] = (changed, names)
        return names

    def _read_if_changed(self, path: str) -> list[tuple[str, str]]:
        status = os.stat(path)
        stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
        if self._stamps.get(path) == stamp or not stat.S_ISREG(status.st_mode) or not 0 < status.st_size <= _LARGEST:
            return []
        content = access.read_bytes(Path(path))
        self._stamps[path] = stamp
        return variables_in(decode(content).text)


def folders_with_env_files(root: Path) -> list[Path]:
    """Such as `backend/` and `apps/web/`. The search is short, and takes the nearest first."""
    if Path(os.path.expanduser("~")).is_relative_to(root):  # that is no project
        return []
    found = []
    waiting = [(root, 0)]
    looked_at = 0
    for folder, depth in islice(waiting, _MOST_FOLDERS):
        if looked_at > _MOST_ENTRIES:
            break
        with suppress(OSError), os.scandir(folder) as listing:
            entries = list(islice(listing, _MOST_OF_ONE_FOLDER))
            looked_at += len(entries)
            if any(_is_named_so(entry.name) for entry in entries):
                found.append(folder)
            if depth < _DEEPEST:
                waiting += [(folder / entry.name, depth + 1) for entry in entries if _is_searched(entry)]
    return found


def _is_searched(entry: os.DirEntry[str]) -> bool:
    is_passed_over = entry.name.startswith(".") or entry.name in _NOT_THE_PROJECTS
    return entry.is_dir(follow_symlinks=False) and not is_passed_over


def is_env_file(path: Path) -> bool:
    return _is_named_so(path.name) and path.stat().st_size <= _LARGEST


def _is_named_so(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env")


def _is_sample(name: str) -> bool:
    return any(word in name for word in _SAMPLES)


def variables_in(text: str) -> list[tuple[str, str]]:
    """Overridden ones too. Unlike `dotenv_values`, it does not complain of a line that it cannot read."""
    from dotenv.parser import parse_stream

    return [(each.key, each.value) for each in parse_stream(io.StringIO(text)) if each.key and each.value]

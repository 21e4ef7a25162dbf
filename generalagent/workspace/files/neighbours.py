"""Tells an agent's changes from those of the user's other agents, which may work in the same folder at the same time.

Each agent has a file in a private temporary folder, with a line for the start of each action and one for its end. It
holds a lock on that file while it lives. A change that fell into the actions of two agents belongs to the one whose
block names the file. If both do or neither does, neither will undo it. Words and paths are written only as checksums.
"""

import fcntl
import json
import math
import os
import re
import stat
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from generalagent.workspace.files.stamps import changed_at, is_within

_CLOCK_SLACK = 0.02  # seconds by which a file's time may lag


class PostedAction(NamedTuple):
    root: str
    began: float
    words: set[int]
    ended: float | None = None
    paths: frozenset[int] = frozenset()  # that changed while it ran
    certain: frozenset[int] = frozenset()  # that it is known to have changed itself

    def names(self, path: str) -> bool:
        """Whether its block has the file's name, or that of a folder which was removed with the file in it."""
        while not _words_in(os.path.basename(path)) <= self.words:
            path = os.path.dirname(path)
            if os.path.lexists(path):
                return False
        return True

    def claims(self, path: str) -> bool:
        return self.names(path) or _checksum(path) in self.certain

    def may_have_changed(self, path: str) -> bool:
        if self.ended is not None:
            return _checksum(path) in self.paths
        return is_within(path, self.root) and changed_at(path) >= self.began - _CLOCK_SLACK


class Shared(NamedTuple):
    """Files that changed while another agent ran an action too."""

    theirs: set[str]
    unclear: set[str]


class Neighbours:
    """If the folder cannot be used, the agent simply hears of no others."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / f"{os.getpid()}-{os.urandom(4).hex()}"
        self._descriptor: int | None = None
        self._action: PostedAction | None = None

    def begin(self, root: str, block: str) -> None:
        self._action = PostedAction(root, time.time(), _words_in(block))
        self._post({"root": root, "began": self._action.began, "words": list(self._action.words)})

    def end(self, paths: Iterable[str] = (), certain: Iterable[str] = ()) -> None:
        self._post({"ended": time.time(), "paths": [*map(_checksum, paths)], "certain": [*map(_checksum, certain)]})

    def shared(self, paths: Collection[str]) -> Shared:
        """Those that another agent has changed during this action, or may have."""
        shared = Shared(set(), set())
        ours = self._action
        if ours is None or not paths:
            return shared
        others = [action for action in self._others() if action.ended is None or action.ended > ours.began]
        for path in paths:
            suspects = [other for other in others if other.may_have_changed(path)]
            if not suspects:
                continue
            we_claim = ours.claims(path)
            they_claim = any(other.claims(path) for other in suspects)
            if we_claim == they_claim:
                shared.unclear.add(path)
            elif they_claim:
                shared.theirs.add(path)
        return shared

    def tidy(self, leaving: bool = False) -> None:
        """Drop the lines that no running action can need."""
        if self._descriptor is None:
            return
        oldest = min((action.began for action in self._others() if action.ended is None), default=math.inf)
        with suppress(OSError):
            for path in list(self._folder.iterdir()):
                is_needed = path.stat().st_mtime >= oldest - _CLOCK_SLACK
                if not is_needed and (path == self._path or not _is_alive(path)):
                    path.unlink()
            if leaving:
                self._folder.rmdir()

    def _post(self, line: dict[str, Any]) -> None:
        with suppress(OSError):
            if self._descriptor is None or os.fstat(self._descriptor).st_nlink == 0:
                self._open()
            assert self._descriptor is not None
            os.write(self._descriptor, json.dumps(line).encode() + b"\n")

    def _open(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        status = self._folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
            raise PermissionError("the folder is not private")
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = descriptor

    def _others(self) -> Iterator[PostedAction]:
        if self._descriptor is None:
            return
        with suppress(OSError):
            for path in list(self._folder.iterdir()):
                if path != self._path:
                    with suppress(OSError):
                        yield from _actions_in(path)


def _actions_in(path: Path) -> list[PostedAction]:
    actions: list[PostedAction] = []
    for text in path.read_bytes().split(b"\n")[:-1]:
        try:
            line = json.loads(text)
        except ValueError:  # a full disk has cut it short
            continue
        if "began" in line:
            if actions and actions[-1].ended is None:  # it never ran
                actions.pop()
            actions.append(PostedAction(line["root"], line["began"], set(line["words"])))
        elif actions:
            paths = frozenset(line["paths"])
            actions[-1] = actions[-1]._replace(ended=line["ended"], paths=paths, certain=frozenset(line["certain"]))
    if actions and actions[-1].ended is None and not _is_alive(path):
        actions.pop()
    return actions


def _is_alive(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _words_in(text: str) -> set[int]:
    return {_checksum(word.strip(".")) for word in re.findall(r"[\w.-]+", text)}


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))

"""Copies git's own files without decoding them, and tells cheaply whether they have changed."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

SHARED_REFS = ("refs/heads", "refs/tags", "refs/notes", "refs/replace")
STASH = "refs/stash"
# What an unfinished merge, cherry-pick, revert, rebase or bisect leaves in git's folder.
OPERATION_REFS = (
    *("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "ORIG_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH"),
    *("BISECT_HEAD", "BISECT_EXPECTED_REV", "refs/rewritten", "refs/bisect"),
)
OPERATION_FILES = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "rebase-merge", "rebase-apply", "sequencer"),
    *("BISECT_START", "BISECT_LOG", "BISECT_NAMES", "BISECT_TERMS", "BISECT_ANCESTORS_OK", "BISECT_FIRST_PARENT"),
)
# Read only so that a change to them can be named.
SHARED_EXTRAS = ("hooks", "info/exclude", "info/attributes")
OWN_EXTRAS = ("config.worktree", "info/sparse-checkout")
WORKTREES = "worktrees"
OWN_TABLES = "own-reftable"  # our name for a linked worktree's `reftable` folder

_FEW_REFS = 40  # up to here each loose ref is checked, and not only its folder
_FINE_TICK = 30_000_000  # nanoseconds within which two writes may get the same time
_COARSE_TICK = 2_100_000_000  # the same, on file systems that keep whole seconds

Stamp = tuple[int, int, int, int]
_UNSURE: Stamp = (-1, -1, -1, -1)  # equal to no file's, so that the file is read again


class GitError(Exception):
    """Why a repository cannot be read or changed, as a phrase for the user."""


class GitLayout(NamedTuple):
    top: str
    own: str  # has HEAD and the index
    common: str  # has the branches and the objects; differs from `own` in a linked worktree


class Snapshot(NamedTuple):
    files: dict[str, bytes]  # by their names in git's folder
    stamps: dict[str, Stamp]  # of the same files
    sentinels: dict[str, Stamp | None]  # by full path; while these stay the same, so do the files
    taken: float

    def is_current(self) -> bool:
        return all(_stamp_at(path) == stamp for path, stamp in self.sentinels.items())


def locate(top: Path) -> GitLayout:
    """Find git's folders without running git."""
    root = os.path.abspath(top)
    own = os.path.join(root, ".git")
    if os.path.isfile(own):
        own = os.path.realpath(os.path.join(root, _line_in(own).removeprefix("gitdir: ")))
    if not os.path.lexists(os.path.join(own, "HEAD")):
        raise GitError("the repository is gone")
    pointer = os.path.join(own, "commondir")
    common = os.path.realpath(os.path.join(own, _line_in(pointer))) if os.path.isfile(pointer) else own
    return GitLayout(root, own, common)


def take(layout: GitLayout, earlier: Snapshot | None = None) -> Snapshot:
    """Read the files, except those that are known to be the same as in `earlier`."""
    reader = _Reader(earlier)
    for folder in (layout.own, layout.common, f"{layout.common}/refs", f"{layout.own}/refs"):
        reader.guard(folder)
    pointer = f"{layout.top}/.git"
    if pointer != layout.own:
        reader.guard(pointer)
    # Loose refs come before packed-refs, or one that is being packed could be missed in both.
    for name in (*SHARED_REFS, STASH, "packed-refs", f"logs/{STASH}", "reftable", "config"):
        reader.add(f"{layout.common}/{name}", name)
    reader.guard(f"{layout.common}/logs/{STASH}")
    for name in ("HEAD", "index", *OPERATION_REFS, *OPERATION_FILES):
        reader.add(f"{layout.own}/{name}", name)
    for folder, extras in ((layout.common, SHARED_EXTRAS), (layout.own, OWN_EXTRAS)):
        reader.guard(f"{folder}/info")
        for name in extras:
            reader.add(f"{folder}/{name}", name)
    reader.guard(f"{layout.common}/{WORKTREES}")
    with suppress(OSError):
        for name in os.listdir(f"{layout.common}/{WORKTREES}"):
            reader.add(f"{layout.common}/{WORKTREES}/{name}/gitdir", f"{WORKTREES}/{name}")
    for name in os.listdir(layout.own):
        if name.startswith("sharedindex."):
            reader.add(f"{layout.own}/{name}", name)
    if layout.own != layout.common:
        reader.add(f"{layout.own}/reftable", OWN_TABLES)
    return reader.finish()


def is_under(name: str, roots: tuple[str, ...]) -> bool:
    return any(name == root or name.startswith(root + "/") for root in roots)


class _Reader:
    def __init__(self, earlier: Snapshot | None) -> None:
        self._now = time.time_ns()
        self._earlier = earlier or Snapshot({}, {}, {}, 0)
        self._new = Snapshot({}, {}, {}, self._now / 1e9)
        self._loose_refs: dict[str, Stamp] = {}

    def guard(self, path: str) -> None:
        stamp = _stamp_at(path)
        self._new.sentinels[path] = stamp and self._trusted(stamp)

    def add(self, path: str, name: str) -> None:
        try:
            if name == "HEAD" and os.path.islink(path):  # core.preferSymlinkRefs
                self._new.files[name] = b"ref: " + os.fsencode(os.readlink(path))
                return
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                self._add_file(path, name, _stamp_of(status))
            elif stat.S_ISDIR(status.st_mode) and (name in SHARED_REFS or not os.path.islink(path)):
                self._new.sentinels[path] = self._trusted(_stamp_of(status))
                for child in os.listdir(path):
                    if not child.endswith(".sample" if name == "hooks" else ".lock"):
                        self.add(f"{path}/{child}", f"{name}/{child}")
        except (FileNotFoundError, NotADirectoryError):
            pass  # its folder's stamp tells when it appears

    def finish(self) -> Snapshot:
        # Git replaces a ref by renaming a new file, which changes the folder. Some other programs write in place.
        if len(self._loose_refs) <= _FEW_REFS:
            self._new.sentinels.update(self._loose_refs)
        return self._new

    def _add_file(self, path: str, name: str, stamp: Stamp) -> None:
        if self._earlier.stamps.get(name) == stamp:
            self._new.files[name] = self._earlier.files[name]
        else:
            with open(path, "rb", buffering=0) as file:
                self._new.files[name] = file.readall()
        stamp = self._trusted(stamp)
        self._new.stamps[name] = stamp
        if name.startswith("refs/"):
            self._loose_refs[path] = stamp
        else:
            self._new.sentinels[path] = stamp

    def _trusted(self, stamp: Stamp) -> Stamp:
        """A file that was written just now could be written again and keep its stamp."""
        changed = stamp[0]
        tick = _FINE_TICK if changed % 1_000_000_000 else _COARSE_TICK
        return stamp if changed + tick < self._now else _UNSURE


def _stamp_of(status: os.stat_result) -> Stamp:
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size)


def _stamp_at(path: str) -> Stamp | None:
    try:
        return _stamp_of(os.stat(path))
    except OSError:
        return None


def _line_in(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).rstrip("\r\n")

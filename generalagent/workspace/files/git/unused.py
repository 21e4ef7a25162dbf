"""Tells whether anyone but the agent has worked in a repository that an action made."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from generalagent.workspace.files.copying import id_of_file, open_plainly
from generalagent.workspace.files.stamps import Listing, stamp_of

_CLOCK_SLACK = 0.02  # seconds by which a file's time may lag
_LONGEST_LINE = 1000
# `git status` and the undo of a later turn write these too. Real work also shows in the objects or in a reflog.
_NO_SIGN_OF_WORK = re.compile(r"index|HEAD|packed-refs|refs/heads/.+")
_IN_USE = re.compile(r"worktrees/.+|.+\.lock")
_OUR_ENTRY = re.compile(rb"\tgeneralagent: (undo|redo)\n\Z")


def listing_of(folder: str) -> Listing:
    """A git folder and all that is in it. Raises OSError if a part cannot be read."""
    listing = {folder: stamp_of(os.lstat(folder))}
    if listing[folder].is_folder:
        for name in os.listdir(folder):
            listing |= listing_of(os.path.join(folder, name))
    return listing


def is_unused(folder: str, listing: Listing, actions: Sequence[Sequence[float]], put_back: Mapping[str, str]) -> bool:
    """`actions` has the start and the end of each action, from the one that made it.

    `put_back` has the ids of the files that a redo may have written.
    """
    if not listing[folder].is_folder:
        return False
    for path, stamp in listing.items():
        name = os.path.relpath(path, folder)
        if _IN_USE.fullmatch(name) or not (stamp.is_file or stamp.is_folder):
            return False
        if stamp.is_file and name.startswith("logs/refs/remotes/") and b"\tupdate by push" in Path(path).read_bytes():
            return False
        if stamp.is_file and not (_is_actions(stamp.changed / 1e9, actions) or _is_ours(path, name, put_back)):
            return False
    return True


def _is_actions(changed: float, actions: Sequence[Sequence[float]]) -> bool:
    """Not so the files of a repository that was moved in, which are older."""
    return any(start - _CLOCK_SLACK <= changed <= end for start, end in actions)


def _is_ours(path: str, name: str, put_back: Mapping[str, str]) -> bool:
    if _NO_SIGN_OF_WORK.fullmatch(name):
        return True
    if name.startswith("logs/") and _OUR_ENTRY.search(Path(path).read_bytes()[-_LONGEST_LINE:]):
        return True
    with open_plainly(path) as file:
        return id_of_file(file) == put_back.get(path)

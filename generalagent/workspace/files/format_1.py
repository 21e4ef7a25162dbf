"""Takes up the copies that a format-1 workspace holds when it was killed during an action."""

import json
import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from typing import Any

from generalagent.workspace.files.copying import Copy, id_of
from generalagent.workspace.files.git_store import GitStore, Ref, StoredVersion
from generalagent.workspace.files.mirror import Mirror
from generalagent.workspace.files.stamps import ABSENT, BEYOND, REPOSITORY, Stamp, is_within

FILES = ("mirror.db", "mirror.db-journal")


def adopt(old: Path, root: str, mirror: Mirror, store: GitStore) -> dict[str, Any] | None:
    """Fill `mirror` from the old one, and give the action that was being watched. None if it is not this project's."""
    protected: dict[str, Ref] = {}
    mirrored_at = old.stat().st_mtime
    try:
        with closing(sqlite3.connect(old)) as database:
            if not database.execute("SELECT 1 FROM files WHERE path = ?", (os.fsencode(root),)).fetchone():
                return None
            for path in list(mirror.listing):
                mirror.put(path, ABSENT, None)
            for key, text, content in database.execute("SELECT path, stamp, content FROM files"):
                path = os.fsdecode(key)
                stamp = _stamp(*json.loads(text))
                copy = Copy(id_of(content), content) if content is not None and not stamp.is_folder else None
                if stamp == ABSENT:
                    protected[path] = None
                elif is_within(path, root):
                    mirror.put(path, stamp, copy, stamp.is_recent(mirrored_at))
                elif copy:
                    store.add(copy)
                    protected[path] = StoredVersion(stamp.mode, copy.id)
    except sqlite3.Error:
        return None
    for folder in [path for path, stamp in mirror.listing.items() if stamp.is_open_folder]:
        repository = os.path.join(folder, ".git")  # format 1 did not list these
        if os.path.isdir(repository):
            mirror.put(repository, Stamp(os.lstat(repository).st_mode, closed=REPOSITORY), None)
    return {"cwd": root, "began": mirrored_at, "protected": protected, "repositories": []}


def _stamp(is_covered: bool, mode: int, size: int, modified: int, changed: int, inode: int) -> Stamp:
    if mode == 0 or (stat.S_ISDIR(mode) and is_covered):
        return Stamp(mode)
    return Stamp(mode, size, modified, changed, inode, 1, BEYOND if stat.S_ISDIR(mode) else "")

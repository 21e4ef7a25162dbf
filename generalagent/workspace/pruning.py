"""Bounds the disk that old snapshots use. The conversation itself is never pruned."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

_FOLDERS = ("blobs", "history.git/objects", "history.git/refs", "history.git/large", "outputs")
_OUTPUTS_SHARE = 0.1  # of the limit, for long results that are kept in full
_VERSION_ID = re.compile(r'"([0-9a-f]{40})"')


def prune(workspace: Workspace, limit: int) -> None:
    """Drop the oldest records, and the files that only they need, until those that need not be kept fit in `limit`."""
    head = workspace.log.head
    if head is None or not workspace.trusted:
        return
    with workspace.database.reading():
        found = [file for name in _FOLDERS for file in _files(str(workspace.folder(name)))]
        if sum(size for _, size in found) > limit:
            _make_room(workspace, head, {Path(path): size for path, size in found}, limit)


def _make_room(workspace: Workspace, head: Entry, sizes: dict[Path, int], limit: int) -> None:
    outputs = _outputs_to_keep(sizes, limit * _OUTPUTS_SHARE)
    kept = _always_kept(workspace, head)
    needed = set(outputs)
    for record in kept:
        needed |= _files_of(workspace, record)

    room = limit - sum(sizes[path] for path in outputs)
    others = [record for record in workspace.records.newest_first() if record not in kept]
    dropped = []
    for position, record in enumerate(others):
        more = _files_of(workspace, record) - needed
        room -= sum(sizes.get(path, 0) for path in more)
        if more and room < 0:
            dropped = others[position:]
            break
        needed |= more

    workspace.records.remove(dropped)  # first, so that a crash leaves no record without its files
    for path in sizes.keys() - needed:
        path.unlink(missing_ok=True)


def _always_kept(workspace: Workspace, head: Entry) -> set[int]:
    """The present state, all that undoing the last turn needs, and all that an undo has taken away."""
    log = workspace.log
    before = log.before_turn(head)
    kept = [workspace.database.get("root"), head.state, before.state if before else None]
    kept += [entry.changes for entry in log.turn_of(head)]
    kept += workspace.records.newest_first("taken")
    undone = log.abandoned()
    kept += [entry.changes for entry in undone]
    kept += {entry.turn: entry.state for entry in undone}.values()  # the state at the end of each turn
    return set(filter(None, kept))


def _files_of(workspace: Workspace, record: int) -> set[Path]:
    """Those that a record needs."""
    stored = workspace.records.stored(record)
    versions = _VERSION_ID.findall(stored.body) if stored else []
    blobs = {workspace.folder("blobs") / name for name in workspace.blobs_of(record)}
    return blobs | workspace.changes.store.files_of(record, versions)


def _outputs_to_keep(sizes: dict[Path, int], room: float) -> list[Path]:
    """The newest that fit. The very newest stays whatever its size, as the model has just been told where it is."""
    outputs = [path for path in sizes if path.parent.name == "outputs"]
    kept: list[Path] = []
    for path in sorted(outputs, key=lambda path: path.lstat().st_mtime, reverse=True):
        room -= sizes[path]
        if kept and room < 0:
            break
        kept.append(path)
    return kept


def _files(folder: str) -> Iterator[tuple[str, int]]:
    """Each file's path and size."""
    if os.path.islink(folder) or not os.path.isdir(folder):  # what a link leads to is not ours to delete
        return
    for entry in os.scandir(folder):
        if not entry.is_dir():
            yield entry.path, entry.stat(follow_symlinks=False).st_size
        elif entry.name != "pack":  # made by the user's own `git gc`, and not ours to take apart
            yield from _files(entry.path)

"""Bounds the disk that old snapshots use. The conversation itself is never pruned."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from generalagent.workspace.records import Records

_FOLDERS = ("blobs", "history.git/objects", "history.git/refs", "history.git/large", "outputs")
_OUTPUTS_SHARE = 0.1  # of the limit, for long results that are kept in full

FilesOf = Callable[[int], set[Path]]  # the files that a record needs
ToKeep = Callable[[], Collection[int]]  # the records that stay whatever their size; slow to work out


def prune(records: Records, folder: Path, files_of: FilesOf, to_keep: ToKeep, limit: int) -> None:
    """Drop the oldest records, and the files that only they need, until those that need not be kept fit in `limit`."""
    found = [file for name in _FOLDERS for file in _files(os.path.join(folder, name))]
    if sum(size for _, size in found) <= limit:
        return
    sizes = {Path(path): size for path, size in found}

    outputs = _outputs_to_keep(sizes, limit * _OUTPUTS_SHARE)
    needed = set(outputs)
    keep = to_keep()
    for record in keep:
        needed |= files_of(record)

    room = limit - sum(sizes[path] for path in outputs)
    others = [record for record in records.newest_first() if record not in keep]
    dropped = []
    for position, record in enumerate(others):
        more = files_of(record) - needed
        room -= sum(sizes.get(path, 0) for path in more)
        if more and room < 0:
            dropped = others[position:]
            break
        needed |= more

    records.remove(dropped)  # first, so that a crash leaves no record without its files
    for path in sizes.keys() - needed:
        path.unlink(missing_ok=True)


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

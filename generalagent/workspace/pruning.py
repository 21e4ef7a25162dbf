"""Bounds the disk that old snapshots use. The conversation itself is never pruned."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from generalagent.workspace.database import Database
from generalagent.workspace.history import FileHistory

_HASH = re.compile(r'"([0-9a-f]{64})"')
_JSON_PART = re.compile(r'"json":"([0-9a-f]{64})"')
_FOLDERS = ("blobs", "history.git/objects", "history.git/refs", "outputs")


def prune(database: Database, folder: Path, history: FileHistory, keep: Collection[int], limit: int) -> None:
    """Drop the oldest records, and the files that only they need, until the rest beyond `keep` fits in `limit`."""
    found = [file for name in _FOLDERS for file in _files(str(folder / name))]
    if sum(size for _, size in found) <= limit:
        return
    sizes = {Path(path): size for path, size in found}

    def files_of(record: int) -> set[Path]:
        body = database.one("SELECT body FROM records WHERE id = ?", record) or ""
        parts = [path for name in _JSON_PART.findall(body) if (path := folder / "blobs" / name) in sizes]
        names = _HASH.findall(body + "".join(part.read_text(errors="replace") for part in parts))
        return {folder / "blobs" / name for name in names} | history.objects_of(record)

    needed = {path for record in keep for path in files_of(record)}
    outputs = sorted((path for path in sizes if path.parent.name == "outputs"), key=os.path.getmtime, reverse=True)
    room = limit
    for index, path in enumerate(outputs):  # long outputs get a tenth, and the latest always stays
        if index and limit - room + sizes[path] > limit // 10:
            break
        needed.add(path)
        room -= sizes[path]
    dropped: list[int] = []
    for (record,) in database.execute("SELECT id FROM records ORDER BY id DESC").fetchall():
        if record in keep:
            continue
        more = files_of(record) - needed if not dropped else set()
        room -= sum(sizes.get(path, 0) for path in more)
        if dropped or (room < 0 and more):
            dropped.append(record)
        else:
            needed |= more
    with database.transaction(synced=True):
        database.connection.executemany("DELETE FROM records WHERE id = ?", [(record,) for record in dropped])
    for path in sizes.keys() - needed:
        path.unlink(missing_ok=True)


def _files(folder: str) -> Iterator[tuple[str, int]]:
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path, entry.stat(follow_symlinks=False).st_size
        elif entry.name != "pack":  # made by the user's own `git gc`, and not ours to take apart
            yield from _files(entry.path)

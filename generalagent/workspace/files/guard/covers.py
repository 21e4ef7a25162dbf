"""Turns the paths that have to be protected into few enough mounts."""

import os
from collections import Counter
from collections.abc import Collection, Iterator

from generalagent.errors import WorkspaceError
from generalagent.workspace.files.stamps import is_within

MOST_COVERS = 600  # bubblewrap takes 9,000 arguments, and three for each
_MOST_IN_A_FOLDER = 50  # with more, the folder is covered


def arranged(
    read_only: Collection[str], hidden: Collection[str], pinned: Collection[str], bases: Collection[str]
) -> dict[str, str]:
    """How each path is to be covered. `bases` are the writable folders, which are never covered whole for room.

    Every folder on the way to a cover is pinned, or a rename could put something else at the covered path.
    """
    paths = {path for path in read_only if any(is_within(path, base) for base in bases)}
    while True:
        paths = {path for path in paths if paths.isdisjoint(_folders_above(path, bases))}
        above = {folder for path in (*paths, *hidden, *pinned) for folder in _folders_above(path, bases)}
        covers = dict.fromkeys({*above, *pinned}.difference(bases), "pinned")
        covers |= dict.fromkeys(paths, "read-only") | dict.fromkeys(hidden, "hidden")
        counts = Counter(folder for folder in map(os.path.dirname, paths) if folder in above)
        crowded = {folder for folder, count in counts.items() if count > _MOST_IN_A_FOLDER}
        if not crowded and len(covers) <= MOST_COVERS:
            return covers
        if not counts:
            raise WorkspaceError(
                "Nothing ran: the project has too many files that undo cannot take back for the sandbox to protect. "
                "Move them into a folder, or raise GENERALAGENT_UNDO_MB."
            )
        deepest = max(folder.count("/") for folder in counts)
        paths |= crowded or {folder for folder in counts if folder.count("/") == deepest}


def _folders_above(path: str, bases: Collection[str]) -> Iterator[str]:
    folder = os.path.dirname(path)
    while path not in bases and folder not in bases and folder != "/":
        yield folder
        folder = os.path.dirname(folder)

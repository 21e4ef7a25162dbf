"""Finds the git folder outside the project that a commit has to write."""

import os
from contextlib import suppress
from pathlib import Path

from generalagent.common import access


def repository_around(project: Path) -> tuple[list[Path], list[Path]]:
    """The git folder, and the top of the working tree. Both lists are empty if the project needs neither."""
    top = next((folder for folder in (project, *project.parents) if os.path.lexists(folder / ".git")), None)
    common = _common_folder(top) if top else None
    if top is None or common is None or common.is_relative_to(project):
        return [], []
    return [common], [top]


def _common_folder(top: Path) -> Path | None:
    """An action could have written a `.git` file, so the folder that it names has to name it in turn."""
    pointer = top / ".git"
    if pointer.is_symlink():
        return None
    if pointer.is_dir():
        return pointer if (pointer / "HEAD").exists() else None
    with suppress(OSError, ValueError):
        own = _named_in(pointer)
        if (own / "commondir").exists():
            is_mutual = _named_in(own / "gitdir") == pointer
            return own.parent.parent if is_mutual and _named_in(own / "commondir") == own.parent.parent else None
        is_submodule = f"worktree = {os.path.relpath(top, own)}\n" in _text_of(own / "config")
        return own if is_submodule else None
    return None


def _named_in(file: Path) -> Path:
    return Path(os.path.realpath(file.parent / _text_of(file).rstrip("\r\n").removeprefix("gitdir: ")))


def _text_of(file: Path) -> str:
    return os.fsdecode(access.read_bytes(file))

"""Finds the folders of skills, in the project and at home. No file is opened."""

import os
from pathlib import Path
from typing import NamedTuple

from generalagent.common.ignore import repository_top
from generalagent.interpreter.skills.skill import FILE

_SHELVES = (".agents/skills", ".claude/skills")


class Place(NamedTuple):
    named: Path  # the SKILL.md, by the path at which it was found
    folder: Path  # where its folder really is
    project: Path | None  # the top of the project that it came with, or None for the user's own
    must_be_accepted: bool  # it came with the project, or a block could change it there


def places_of_skills(root: Path) -> list[Place]:
    """The nearest come first: those of `root`, of the folders above it in its repository, and of the home folder."""
    home = Path(os.path.realpath(Path.home()))
    root = Path(os.path.realpath(root))
    top = repository_top(root) or root
    if home.is_relative_to(top):  # a repository of dotfiles is no project
        top = root
    own: dict[Path, Place] = {}
    for named in _files_under(home):
        folder = Path(os.path.realpath(named.parent))
        overlaps = Path(os.path.realpath(named)).is_relative_to(top) or top.is_relative_to(folder)
        own.setdefault(folder, Place(named, folder, None, must_be_accepted=overlaps and not home.is_relative_to(top)))
    found: dict[Path, Place] = {}
    for base in (root, *root.parents):
        for named in _files_under(base) if base.is_relative_to(top) else ():
            folder = Path(os.path.realpath(named.parent))
            found.setdefault(folder, own.get(folder) or Place(named, folder, top, must_be_accepted=True))
    return list((found | own).values())


def _files_under(base: Path) -> list[Path]:
    files = []
    for shelf in _SHELVES:
        for name in _names_in(base / shelf):
            folder = base / shelf / name
            spellings = [each for each in _names_in(folder) if each.lower() == FILE.lower()]
            if spellings and not name.startswith("."):
                files.append(folder / spellings[0])
    return files


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []

"""The files that a line of a `read` block stands for."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from generalagent.common.ignore import Ignores, is_private

MOST_FILES = 100_000


def is_url(source: str) -> bool:
    return bool(re.match(r"(?i)https?://", source))


def files_of(source: Path, withheld: Callable[[Path], object] = lambda path: None) -> Iterator[Path]:
    """A file that is named is taken as it is. Folders and globs skip what is ignored, hidden or credential-like."""
    if source.is_dir():
        yield from _walk(source, withheld)
    elif source.exists():
        yield source
    elif glob.has_magic(str(source)):
        yield from _matching(source, withheld)


def _matching(source: Path, withheld: Callable[[Path], object]) -> Iterator[Path]:
    from pathspec import GitIgnoreSpec

    base = next(parent for parent in source.parents if parent.is_dir() or not glob.has_magic(str(parent)))
    if not base.is_dir():
        return
    pattern = source.relative_to(base)
    spec = GitIgnoreSpec.from_lines([f"/{pattern}"])
    depth = None if "**" in pattern.parts else len(pattern.parts)

    def matches(path: Path) -> bool:
        return spec.match_file(path.relative_to(base))

    def withheld_if_matching(path: Path) -> None:
        if matches(path):
            withheld(path)

    yield from filter(matches, _walk(base, withheld_if_matching, depth))


def _walk(top: Path, withheld: Callable[[Path], object], depth: int | None = None) -> Iterator[Path]:
    """The wanted files under `top`, in order. `withheld` hears of those that are named like credentials."""
    outer_rules = {str(top): Ignores.above(top)}  # for each folder that is still to come
    real_top = top.resolve()
    for folder, folders, files in os.walk(top):
        ignores = outer_rules.pop(folder).within(folder)
        is_virtualenv = "pyvenv.cfg" in files
        if is_virtualenv:
            folders.clear()
            continue
        level = len(Path(folder).parts) - len(top.parts) + 1
        if depth is not None and level >= depth:
            folders.clear()
        for name in (*folders, *files):
            if not name.startswith(".") and is_private(name):
                withheld(Path(folder, name))
        folders[:] = sorted(name for name in folders if _is_wanted(folder, name, ignores, is_folder=True))
        for name in folders:
            outer_rules[os.path.join(folder, name)] = ignores
        for name in sorted(files):
            path = Path(folder, name)
            if _is_wanted(folder, name, ignores, is_folder=False) and not _leads_astray(path, real_top):
                yield path


def _is_wanted(folder: str, name: str, ignores: Ignores, is_folder: bool) -> bool:
    unwanted = is_private(name) or name in ("node_modules", "__pycache__")
    return not unwanted and not ignores.match(os.path.join(folder, name), is_folder)


def _leads_astray(path: Path, top: Path) -> bool:
    """Whether a path is a link to something private, or to something outside `top`."""
    if not path.is_symlink():
        return False
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(top):
        return True
    return any(is_private(name) for name in real.relative_to(top).parts)

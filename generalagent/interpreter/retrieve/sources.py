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
        from pathspec import GitIgnoreSpec

        base = next(parent for parent in source.parents if parent.is_dir() or not glob.has_magic(str(parent)))
        pattern = source.relative_to(base)
        spec = GitIgnoreSpec.from_lines([f"/{pattern}"])
        depth = None if "**" in pattern.parts else len(pattern.parts)
        if base.is_dir():
            yield from (
                path
                for path in _walk(base, lambda path: spec.match_file(path.relative_to(base)) and withheld(path), depth)
                if spec.match_file(path.relative_to(base))
            )


def _walk(top: Path, withheld: Callable[[Path], object], depth: int | None = None) -> Iterator[Path]:
    rules = {str(top): Ignores.above(top)}
    real_top = top.resolve()
    for folder, folders, files in os.walk(top):
        ignores = rules.pop(folder).within(folder)
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        if depth is not None and len(Path(folder).parts) - len(top.parts) + 1 >= depth:
            folders.clear()
        for name in (*folders, *files):
            if name[0] != "." and is_private(name):
                withheld(Path(folder, name))
        folders[:] = sorted(name for name in folders if _is_wanted(folder, name, ignores, True))
        rules.update({os.path.join(folder, name): ignores for name in folders})
        for name in sorted(files):
            path = Path(folder, name)
            if _is_wanted(folder, name, ignores, False) and not _leads_astray(path, real_top):
                yield path


def _is_wanted(folder: str, name: str, ignores: Ignores, is_folder: bool) -> bool:
    unwanted = is_private(name) or name in ("node_modules", "__pycache__")
    return not unwanted and not ignores.match(os.path.join(folder, name), is_folder)


def _leads_astray(path: Path, top: Path) -> bool:
    if not path.is_symlink():
        return False
    real = Path(os.path.realpath(path))
    return not real.is_relative_to(top) or any(map(is_private, real.relative_to(top).parts))

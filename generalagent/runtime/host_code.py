"""Keeps the agent's own process, and its helpers, from running code that was written in a sandbox."""

import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType


def own_folders() -> list[Path]:
    """The agent's Python, package and dependencies. They are read-only inside, wherever they lie."""
    libraries = [entry for entry in sys.path if entry.endswith("-packages")]
    has_environment = sys.prefix != sys.base_prefix
    python = [sys.prefix] if has_environment else []
    base = [Path(sys.base_prefix, name) for name in ("bin", "lib")]
    return [_first_real(each) for each in (*python, *base, *libraries, Path(__file__).parents[1])]


@cache
def _first_real(path: str | Path) -> Path:
    """Where it led at first, since a block may change a link on the way."""
    return Path(os.path.realpath(path))


def is_own(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    return any(map(real.is_relative_to, own_folders()))


def beyond(project: str | Path, folders: Iterable[str]) -> list[str]:
    """For a helper's PATH or `sys.path`: those of the folders that a sandbox in the project could not write."""
    real = (Path(os.path.realpath(folder)) for folder in folders if os.path.isabs(folder))
    if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(project):  # no sandbox starts there
        return [str(folder) for folder in real if folder != Path(project)]
    return [str(folder) for folder in real if not folder.is_relative_to(project) or is_own(folder)]


def guard_imports(writable: Iterable[Path]) -> None:
    """From now on, this process imports nothing from those folders that is written later."""
    if _guard not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _guard)
    with tempfile.TemporaryFile() as file:  # the clock of files runs a little behind the system's
        now = os.fstat(file.fileno()).st_ctime_ns
    for folder in writable:
        _guard.since.setdefault(folder, now)


class _SourceOnly(SourceFileLoader):
    """The bytecode in `__pycache__` could be anything."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _ImportGuard:
    def __init__(self) -> None:
        self.since: dict[Path, int] = {}  # when a sandbox could first write each folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None:
            return spec
        since = self._writable_since(spec.origin)
        if since is None:
            return spec
        if _is_as_it_was(spec.origin, since):
            if type(spec.loader) is SourceFileLoader:
                spec.loader = _SourceOnly(name, spec.origin)
            return spec
        others = [entry for entry in path or sys.path if self._writable_since(entry) is None]
        other = PathFinder.find_spec(name, others, target)
        if other is None:
            text = f"{spec.origin} has changed since the sandbox could write it, so it is not imported outside."
            raise ModuleNotFoundError(text, name=name)
        return other

    def _writable_since(self, path: str) -> int | None:
        places = (os.path.abspath(path) + os.sep, os.path.realpath(path) + os.sep)
        times = [time for folder, time in self.since.items() for each in places if each.startswith(f"{folder}{os.sep}")]
        return min(times) if times and not is_own(Path(path)) else None


def _is_as_it_was(file: str, since: int) -> bool:
    try:
        return max(os.lstat(file).st_ctime_ns, os.stat(file).st_ctime_ns) <= since
    except OSError:  # it is in an archive
        return False


_guard = _ImportGuard()

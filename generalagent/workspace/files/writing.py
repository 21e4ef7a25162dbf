"""Single changes to the project's files. Each is done whole or not at all."""

import ctypes
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from generalagent.common.rewriting import overwrite
from generalagent.workspace.files.copying import clone

_MOST_TO_FLUSH_SINGLY = 50


@contextmanager
def draft_beside(path: str) -> Iterator[Path]:
    """An unused name in the same folder. Whatever has that name afterwards is deleted."""
    draft = _name_beside(path)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def create(path: Path, source: IO[bytes], mode: int) -> None:
    """Make a file, or a symbolic link if `mode` says so."""
    if stat.S_ISLNK(mode):
        os.symlink(source.read(), path)
    else:
        clone(source, path)
        path.chmod(stat.S_IMODE(mode))


def write_in_place(path: str, content: bytes, mode: int) -> None:
    old_mode = stat.S_IMODE(os.lstat(path).st_mode)
    if not old_mode & stat.S_IWUSR:
        os.chmod(path, old_mode | stat.S_IWUSR)
    try:
        overwrite(Path(path), content)
    except OSError:
        mode = old_mode
        raise
    finally:
        if stat.S_IMODE(os.lstat(path).st_mode) != mode:
            os.chmod(path, mode)


@contextmanager
def removing(paths: Iterable[str]) -> Iterator[None]:
    """Remove those of the files that exist, and put them back if the block fails."""
    hidden = []
    with ExitStack() as on_failure:
        for path in filter(os.path.lexists, paths):
            aside = _name_beside(path)
            os.rename(path, aside)
            on_failure.callback(os.rename, aside, path)
            hidden.append(aside)
        yield
        on_failure.pop_all()
    for aside in hidden:
        aside.unlink()


def remove_folder(path: str) -> None:
    """It has to be empty, but for Python's compiled files. With those it could still be imported."""
    cache = Path(path, "__pycache__")
    if os.listdir(path) == [cache.name] and not cache.is_symlink():
        for compiled in cache.glob("*.pyc"):
            compiled.unlink()
        cache.rmdir()
    os.rmdir(path)


def flush(files: list[Path]) -> None:
    """Make sure that these would survive a power cut. For many, it is quicker to flush their disks."""
    if len(files) > _MOST_TO_FLUSH_SINGLY and sys.platform == "linux":
        one_on_each_disk = {folder.stat().st_dev: folder for folder in {file.parent for file in files}}
        for folder in one_on_each_disk.values():
            with _opened(folder) as descriptor:
                if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return
    for file in files:
        with suppress(FileNotFoundError, PermissionError), _opened(file) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _name_beside(path: str) -> Path:
    return Path(path).with_name(f".{os.urandom(6).hex()}.tmp")

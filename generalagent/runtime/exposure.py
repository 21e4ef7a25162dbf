"""Remembers which folders a sandbox has been able to write, and finds what may have been changed from there.

The marks are in the user's data folder, which is hidden inside, and hold for all workspaces. A change is known by a
file's ctime, which no program can set.
"""

import fcntl
import hashlib
import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from generalagent.runtime.host_code import is_own
from generalagent.settings import data_folder


def expose(folders: Iterable[Path], running: ExitStack) -> None:
    """Call it before a sandbox can write in them, and close `running` once it has ended."""
    _marks().mkdir(parents=True, exist_ok=True)
    for folder in folders:
        for mark in _marks_of(folder):
            mark.mkdir(exist_ok=True)
            if not (mark / "first").exists():
                (mark / "first").touch()
            latest = running.enter_context(open(mark / "latest", "a"))  # noqa: SIM115
            fcntl.flock(latest, fcntl.LOCK_SH)
            os.utime(latest.fileno())


def has_any() -> bool:
    return _marks().exists()


def programs_path() -> str:
    """PATH for the host's own lookups: without the folders in which a sandbox may have left a program."""
    folders = os.get_exec_path()
    if has_any():
        folders = [each for each in folders if os.path.isabs(each) and not is_exposed(Path(each))]
    return os.pathsep.join(folders)


def pin_program_in(variable: str) -> None:
    """For a command in the environment, such as EDITOR, that a library would look up on all of PATH."""
    name, _, arguments = os.environ.get(variable, "").partition(" ")
    safe = shutil.which(name, path=programs_path())
    if shutil.which(name) != safe:
        os.environ[variable] = f"{shlex.quote(safe)} {arguments}".strip() if safe else ""


def is_exposed(path: Path) -> bool:
    return not is_own(path) and bool(_marks_around(path))


def was_changed(path: Path) -> bool:
    """Whether a file or folder has changed since a sandbox could first write it, or since it was last accepted."""
    marks = _marks_around(path)
    if not marks:
        return False
    accepted = _time_of(_mark("accepted", path))
    latest = max(_time_of(mark / "latest") for mark in marks)
    if latest < _time_of(_mark("settled", path)):  # no sandbox has run since, so any change is the user's own
        accept(path)
        return False
    since = max(accepted, min(_time_of(mark / "first") for mark in marks))
    if any(changed > since for changed in _change_times(path)):
        return True
    if not any(map(_is_running, marks)):
        accept(path)
    return False


def accept(path: Path) -> None:
    """Take it as it is now."""
    marks = _marks_around(path)
    if not marks:
        return
    _mark("accepted", path).touch()
    if not any(map(_is_running, marks)):
        _mark("settled", path).touch()


def _marks() -> Path:
    return data_folder() / "sandboxed"


def _mark(kind: str, key: object) -> Path:
    return _marks() / f"{kind}-{hashlib.sha256(os.fsencode(str(key))).hexdigest()[:32]}"


def _marks_of(folder: Path) -> list[Path]:
    """The second goes along when the folder is renamed."""
    with suppress(OSError):
        status = folder.stat()
        return [_mark("path", folder), _mark("inode", (status.st_dev, status.st_ino))]
    return []


def _marks_around(path: Path) -> list[Path]:
    if not has_any():
        return []
    real = Path(os.path.realpath(path))
    folders = {real, *real.parents, *path.parents}
    return [mark for folder in folders for mark in _marks_of(folder) if mark.exists()]


def _time_of(mark: Path) -> int:
    with suppress(OSError):
        return mark.stat().st_mtime_ns
    return 0


def _is_running(mark: Path) -> bool:
    with open(mark / "latest", "a") as latest:
        try:
            fcntl.flock(latest, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _change_times(path: Path) -> Iterator[float]:
    """Of all that is in it, and of the links that lead to it. What cannot be looked at counts as changed."""
    waiting = [os.path.realpath(path)]
    try:
        yield from (place.lstat().st_ctime_ns for place in (path, *path.parents) if place.is_symlink())
        if os.path.exists(path):
            yield path.stat().st_ctime_ns
        while waiting:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    yield entry.stat(follow_symlinks=False).st_ctime_ns
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
    except OSError:
        yield float("inf")

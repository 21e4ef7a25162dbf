"""Takes a copy of one file, as a clone where the file system has them."""

import fcntl
import hashlib
import io
import os
import shutil
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from generalagent.workspace.files.stamps import Stamp, stamp_of

LARGEST_IN_MEMORY = 256_000
_CHUNK = 1 << 20
_FICLONE = 0x40049409
_AT_FDCWD_ON_MACOS = -2


class Copy(NamedTuple):
    """Some content, in memory or in a file that is never written again."""

    id: str  # git's id for it
    content: bytes = b""
    file: Path | None = None


def id_of(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def id_of_file(file: IO[bytes], keys: Sequence[bytes] = ()) -> str | None:
    """None if it holds one of the keys."""
    digest = hashlib.sha1(b"blob %d\0" % os.fstat(file.fileno()).st_size)
    overlap = max(map(len, keys), default=1)
    seen = b""
    while chunk := file.read(_CHUNK):
        digest.update(chunk)
        if keys:
            seen = seen[-overlap:] + chunk
            if any(key in seen for key in keys):
                return None
    return digest.hexdigest()


def open_plainly(path: str) -> IO[bytes]:
    """Without following a link, or waiting for a pipe that has taken the file's place."""
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0)


def take_copy(path: str, stamp: Stamp, keys: Sequence[bytes], folder: Path) -> Copy | None:
    """None if it cannot be read, holds a key, or no longer has that stamp. A large one goes into `folder`."""
    try:
        if stat.S_ISLNK(stamp.mode):
            return _in_memory(os.fsencode(os.readlink(path)), keys)
        file = open_plainly(path)
    except OSError:
        return None
    with file:
        if stamp.size > LARGEST_IN_MEMORY:
            return _in_file(file, stamp, keys, folder)
        try:
            content = file.read(stamp.size + 1) or b""
        except OSError:
            return None
        is_whole = len(content) == stamp.size and _still_has(file, stamp)
        return _in_memory(content, keys) if is_whole else None


def clone(source: IO[bytes], target: Path) -> None:
    """Make a private file with the same content. It shares the disk's blocks if it can."""
    if sys.platform == "darwin" and not isinstance(source, io.BytesIO):
        import ctypes

        if ctypes.CDLL(None).fclonefileat(source.fileno(), _AT_FDCWD_ON_MACOS, os.fsencode(target), 0) == 0:
            os.chflags(target, 0)
            return
    with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        with suppress(OSError):
            fcntl.ioctl(file, _FICLONE, source.fileno())
            return
        source.seek(0)
        shutil.copyfileobj(source, file, _CHUNK)


def _in_memory(content: bytes, keys: Sequence[bytes]) -> Copy | None:
    return None if any(key in content for key in keys) else Copy(id_of(content), content)


def _in_file(source: IO[bytes], stamp: Stamp, keys: Sequence[bytes], folder: Path) -> Copy | None:
    try:
        name = id_of_file(source, keys)  # first, so that no key is ever written
    except OSError:
        return None
    if name is None or not _still_has(source, stamp):
        return None
    target = folder / name
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / "draft"
        draft.unlink(missing_ok=True)
        try:
            clone(source, draft)
            if not _still_has(source, stamp):
                return None
            draft.rename(target)
        finally:
            draft.unlink(missing_ok=True)
    return Copy(name, file=target)


def _still_has(file: IO[bytes], stamp: Stamp) -> bool:
    return stamp_of(os.fstat(file.fileno())) == stamp

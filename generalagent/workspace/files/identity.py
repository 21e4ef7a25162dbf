"""Recognises a file or folder after it has been renamed."""

import math
import os
import struct
import sys
from pathlib import Path

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800


def born(path: str | Path) -> float:
    """When a file was created, or infinity if the system cannot say."""
    if sys.platform != "linux":
        return getattr(os.lstat(path), "st_birthtime", math.inf)
    import ctypes

    statx = getattr(ctypes.pythonapi, "statx", None)  # Python has none of its own
    result = ctypes.create_string_buffer(256)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result):
        return math.inf
    known, seconds, nanoseconds = struct.unpack_from("I76xqI", result)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME and seconds else math.inf


def identity_of(folder: Path) -> str | None:
    """A text that a rename leaves the same, and that no other folder has. None if the system cannot give one.

    The inode alone would not do, as a new folder often gets that of one just deleted.
    """
    try:
        inode = folder.lstat().st_ino
        birth = born(folder)
    except OSError:
        return None
    return f"{inode}:{birth!r}" if birth < math.inf else None

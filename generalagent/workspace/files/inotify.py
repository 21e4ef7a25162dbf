"""Linux's reports of changes in folders. They are read when needed, with no thread and no delay."""

import ctypes
import errno
import os
import re
import struct
import sys
from collections.abc import Iterator

from generalagent.workspace.files.stamps import is_within

_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200  # modify, attrib, close_write, moves, create, delete
_SELF_GONE = 0x400 | 0x800  # delete_self, move_self
_OPTIONS = 0x1000000 | 0x2000000 | 0x4000000  # onlydir, dont_follow, excl_unlink
_UNMOUNTED = 0x2000
_OVERFLOW = 0x4000
_WATCH_ENDED = 0x8000
_HEADER = struct.Struct("iIII")
# Another machine can change files on these, and the kernel hears nothing of it.
_SHARED_DISKS = ("nfs", "cifs", "smb", "fuse", "9p", "virtiofs", "ceph", "lustre", "gpfs", "afs", "vboxsf", "drvfs")


class Inotify:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._add_watch = ctypes.CDLL(None, use_errno=True).inotify_add_watch
        self._folders: dict[int, str] = {}
        self.has_run_out = False  # of watches, so some folder is not watched

    @classmethod
    def start(cls, root: str) -> "Inotify | None":
        """None where there is no inotify, or where it would miss changes."""
        if sys.platform != "linux" or _has_shared_disk(root):
            return None
        descriptor = ctypes.CDLL(None).inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        return cls(descriptor) if descriptor >= 0 else None

    def watch(self, folder: str) -> None:
        number = self._add_watch(self._descriptor, os.fsencode(folder), _CHANGES | _SELF_GONE | _OPTIONS)
        if number >= 0:
            self._folders[number] = folder
        elif ctypes.get_errno() in (errno.ENOSPC, errno.ENOMEM):
            self.has_run_out = True

    def changed_paths(self) -> set[str] | None:
        """Those reported since the last call, or None if some reports were lost."""
        paths = set()
        is_whole = True
        for number, mask, name in self._reports():
            folder = self._folders.get(number)
            if mask & (_OVERFLOW | _UNMOUNTED):
                is_whole = False
            elif mask & _WATCH_ENDED:
                self._folders.pop(number, None)
            elif folder is not None:
                paths.add(os.path.join(folder, name) if name else folder)
        return paths if is_whole else None

    def close(self) -> None:
        os.close(self._descriptor)

    def _reports(self) -> Iterator[tuple[int, int, str]]:
        for _ in range(200):
            try:
                data = os.read(self._descriptor, 65_536)
            except BlockingIOError:
                return
            position = 0
            while position < len(data):
                number, mask, _cookie, length = _HEADER.unpack_from(data, position)
                position += _HEADER.size + length
                yield number, mask, os.fsdecode(data[position - length : position].rstrip(b"\0"))
        yield -1, _OVERFLOW, ""  # something writes faster than we read


def _has_shared_disk(root: str) -> bool:
    try:
        with open("/proc/self/mounts", "rb") as file:
            mounts = file.read()
    except OSError:
        return True
    return is_on_shared_disk(root, os.fsdecode(mounts))


def is_on_shared_disk(root: str, mounts: str) -> bool:
    """Whether any part of a folder is, by the text of /proc/self/mounts."""
    kinds = {}
    for line in mounts.split("\n")[:-1]:
        _, point, kind, *_ = line.split(" ")
        kinds[re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), point)] = kind
    own = max((point for point in kinds if is_within(root, point)), key=len, default="")
    parts = [point for point in kinds if point == own or is_within(point, root)]
    return any(kinds[point].startswith(_SHARED_DISKS) for point in parts)

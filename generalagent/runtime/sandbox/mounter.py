"""Covers more paths in a running sandbox, so that what lives there can carry on.

It is run by path, outside the sandbox. Its argument is a descriptor of the sandbox's mounts, and its input is JSON: a
list of paths, each with what is to be done to it.
"""

import ctypes
import fcntl
import json
import os
import stat
import sys
from contextlib import suppress

_GET_OWNER = 0xB701
_OPEN_TREE = 428  # these calls have the same numbers on every processor
_MOVE_MOUNT = 429
_SET_ATTRIBUTES = 442
_EMPTY_PATH = 0x1000
_WITH_SUBMOUNTS = 0x8000
_CLONE = 1
_FROM_AND_TO_DESCRIPTORS = 0x44
_READ_ONLY = 1
EMPTY_FOLDER = "/run/empty"  # the sandbox has it from its start

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _open_without_links(path: str) -> int:
    """What is inside may have put a link in the way."""
    descriptor = os.open("/", os.O_PATH)
    for name in filter(None, path.split("/")):
        folder = descriptor
        descriptor = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
        os.close(folder)
    return descriptor


def _cover(path: str, how: str) -> None:
    target = _open_without_links(path)
    source = target
    if how == "hidden":
        source = _open_without_links(EMPTY_FOLDER if stat.S_ISDIR(os.fstat(target).st_mode) else "/dev/null")
    tree = _checked(_libc.syscall(_OPEN_TREE, source, b"", _CLONE | _EMPTY_PATH | _WITH_SUBMOUNTS))
    if how != "pinned":
        attributes = (ctypes.c_uint64 * 4)(_READ_ONLY)
        flags = _EMPTY_PATH | _WITH_SUBMOUNTS
        _checked(_libc.syscall(_SET_ATTRIBUTES, tree, b"", flags, attributes, ctypes.sizeof(attributes)))
    _checked(_libc.syscall(_MOVE_MOUNT, tree, b"", target, b"", _FROM_AND_TO_DESCRIPTORS))
    for descriptor in {tree, source, target}:
        os.close(descriptor)


def _held_paths() -> set[str]:
    """The working directories inside, and the files that are open for writing. A new cover would not stop those."""
    held = set()
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            held.add(os.readlink(f"/proc/{process}/cwd"))
            for link in os.scandir(f"/proc/{process}/fd"):
                with suppress(OSError):
                    if link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        held.add(os.readlink(link.path))
    return held


def _main(mounts: int) -> None:
    covers = json.load(sys.stdin)
    _checked(_libc.setns(fcntl.ioctl(mounts, _GET_OWNER), 0))
    _checked(_libc.setns(mounts, 0))
    held = _held_paths()
    if any(f"{each}/".startswith(f"{path}/") for path, _ in covers for each in held):
        sys.exit("a process would get round the covers")
    for path, how in covers:
        with suppress(FileNotFoundError):  # it cannot be seen inside anyway
            _cover(path, how)


if __name__ == "__main__":
    _main(int(sys.argv[1]))

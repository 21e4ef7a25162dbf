"""Holds on to blobs, so that they can be written again if their folder is deleted.

A large one is mapped into memory and never touched. That keeps its data on the disk for as long as this process lives,
and costs no copy, no descriptor and no memory. Unlike a hard link, it needs no second folder on the same file system,
and leaves nothing behind after `kill -9`.
"""

import errno
import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_LARGEST_COPY = 16_384  # bytes; a mapping of less would save little
_MOST_MAPPINGS = 30_000  # Linux allows a process 65,530 in all


class _Mapping:
    """Python's own `mmap` would keep a descriptor open for each file."""

    def __init__(self, descriptor: int, size: int) -> None:
        import ctypes
        import mmap

        address = _libc().mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        if address == ctypes.c_void_p(-1).value:
            raise OSError(ctypes.get_errno(), "cannot map the file")
        self._address = address
        self._size = size

    def view(self) -> memoryview:
        """Only for system calls. If the file has been cut short they fail, where reading it here would crash."""
        import ctypes

        return memoryview((ctypes.c_char * self._size).from_address(self._address))

    def close(self) -> None:
        _libc().munmap(self._address, self._size)


class HeldBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, bytes | _Mapping] = {}

    @property
    def names(self) -> Collection[str]:
        return self._held.keys()

    def hold_only(self, names: Collection[str]) -> None:
        """Hold those of `names` that are blobs, and let go of all others."""
        for name in self._held.keys() - names:
            self._let_go(name)
        for name in names - self._held.keys():
            with suppress(OSError):
                self._held[name] = self._take(name)

    def seem_deleted(self) -> bool:
        """A quick look, at one of them."""
        name = next(iter(self._held), None)
        return name is not None and not os.path.exists(os.path.join(self._folder, name))

    def restore(self) -> None:
        """Write again those that are missing."""
        for name in list(self._held):
            if not (self._folder / name).exists():
                self._write(name)

    def close(self) -> None:
        self.hold_only(())

    def _take(self, name: str) -> bytes | _Mapping:
        descriptor = os.open(os.path.join(self._folder, name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            size = os.fstat(descriptor).st_size
            if size <= _LARGEST_COPY:
                return os.read(descriptor, size)
            if len(self._held) >= _MOST_MAPPINGS:
                raise OSError("too many mappings")
            return _Mapping(descriptor, size)
        finally:
            os.close(descriptor)

    def _write(self, name: str) -> None:
        held = self._held[name]
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / f"{name}.restored"
        try:
            with open(draft, "w+b", buffering=0) as file:
                rest = held.view() if isinstance(held, _Mapping) else memoryview(held)
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
                file.seek(0)
                is_intact = hashlib.file_digest(file, "sha256").hexdigest() == name
            # A damaged blob under its old name would keep the same data from ever being stored again.
            if is_intact:
                os.replace(draft, self._folder / name)
        except OSError as error:
            if error.errno != errno.EFAULT:  # the file was cut short
                raise
        finally:
            draft.unlink(missing_ok=True)
        self._let_go(name)
        with suppress(OSError):
            self._held[name] = self._take(name)  # the new file, so that the deleted one's space is freed

    def _let_go(self, name: str) -> None:
        held = self._held.pop(name)
        if isinstance(held, _Mapping):
            held.close()


@cache
def _libc() -> Any:
    import ctypes
    from ctypes import c_int, c_long, c_size_t, c_void_p

    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.argtypes = [c_void_p, c_size_t, c_int, c_int, c_int, c_long]
    libc.mmap.restype = c_void_p
    libc.munmap.argtypes = [c_void_p, c_size_t]
    return libc

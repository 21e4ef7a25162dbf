"""Stores a pickle as content-addressed chunks, so that unchanged data is stored once and never copied in memory."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import io
import os
import pickle
from typing import Any, Callable

CHUNK = 2 << 20
_INLINE = 400  # smaller pickles go into the manifest, as a file each would cost more than they hold


class HoldsKeyError(Exception):
    def __str__(self) -> str:
        return "it holds an API key"


class DiskError(OSError):
    """The store could not be written. Unlike other errors while pickling, this is no fault of the value."""


class LostChunkError(Exception):
    """A chunk is damaged or missing."""


class ChunkStore:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.folder, name))

    def read(self, name: str) -> bytes:
        path = os.path.join(self.folder, name)
        set_aside = path + ".damaged"
        try:
            with open(path, "rb") as file:
                data = file.read()
        except FileNotFoundError:
            fault = "damaged" if os.path.exists(set_aside) else "missing"
            raise LostChunkError(f"the saved chunk {name[:12]} is {fault}") from None
        # The manifest is signed and names each chunk by its hash, so this extends the signature to the data.
        if hashlib.sha256(data).hexdigest() != name:
            with contextlib.suppress(OSError):
                os.replace(path, set_aside)  # so that the same data can be stored again
            raise LostChunkError(f"the saved chunk {name[:12]} is damaged")
        return data

    def write(self, name: str, chunk: memoryview) -> None:
        path = os.path.join(self.folder, name)
        os.makedirs(self.folder, exist_ok=True)
        with open(path + ".tmp", "wb") as file:
            file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
        os.replace(path + ".tmp", path)

    def remove(self, name: str) -> None:
        for ending in ("", ".tmp"):
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(self.folder, name + ending))

    def load(self, stored: dict[str, Any], on_value: Callable[[str, Any], None]) -> dict[str, Any]:
        """The values that a `ChunkWriter` stored. Their dict comes after other pickles, which prepare its parts.

        `on_value` gets each name and its value as soon as that is made, since loading the next may need it.
        """
        if "inline" in stored:
            file: Any = io.BytesIO(base64.b64decode(stored["inline"]))
        else:
            file = io.BufferedReader(_ChunkReader(self, stored["chunks"]))
        return _load(file, [_ChunkReader(self, names) for names in stored.get("buffers", ())], on_value)


def _load(file: Any, buffers: list[Any], on_value: Callable[[str, Any], None]) -> dict[str, Any]:
    _buffers[:] = buffers
    unpickler = _Unpickler(file)
    try:
        while True:
            loaded = unpickler.load()
            if type(loaded) is dict:
                return loaded
            if type(loaded) is tuple:
                on_value(*loaded)
    finally:
        _buffers.clear()


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, pid: Any) -> Any:
        return pid  # the pickler uses these to put one object in another's place


_buffers: list[Any] = []  # of the pickle that is being loaded


def read_buffer(number: int, into: memoryview) -> None:
    """Read what `ChunkWriter.write_buffer` stored."""
    while into:
        count = _buffers[number].readinto(into)
        if not count:
            raise EOFError("an array's saved data is too short")
        into = into[count:]


class ChunkWriter:
    """A file for the pickler to write to. It refuses data that holds one of `key_ends`."""

    def __init__(self, store: ChunkStore, key_ends: list[str]) -> None:
        self._chunk_store = store
        self._key_ends = [end.encode() for end in key_ends]
        self._buffer = bytearray()
        self._seam = b""  # the end of the last chunk, as a key may lie across two
        self._chunks: list[str] = []
        self._buffers: list[list[str]] = []
        self._created: list[str] = []
        self._size = 0

    def write(self, data: Any) -> None:
        view = data.raw() if hasattr(data, "raw") else memoryview(data)
        self._size += len(view)
        if len(view) < CHUNK // 4:
            self._buffer += view
            if len(self._buffer) >= CHUNK:
                self._flush()
            return
        self._flush()  # a large buffer starts a chunk, so that its chunks don't depend on what precedes it
        self._chunks += self._store_all(view)

    def write_buffer(self, view: memoryview) -> int:
        """Store an array's memory beside the pickle, and give its number."""
        self._size += len(view)
        seam = self._seam
        self._buffers.append(self._store_all(view))
        self._seam = seam
        return len(self._buffers) - 1

    def finish(self) -> dict[str, Any]:
        if self._size <= _INLINE:
            self._check(bytes(self._buffer))
            return {"size": self._size, "inline": base64.b64encode(self._buffer).decode()}
        self._flush()
        stored = {"size": self._size, "chunks": self._chunks}
        return {**stored, "buffers": self._buffers} if self._buffers else stored

    def discard(self) -> None:
        for name in self._created:
            self._chunk_store.remove(name)

    def _flush(self) -> None:
        if self._buffer:
            self._chunks.append(self._store(memoryview(self._buffer)))
            self._buffer = bytearray()

    def _store_all(self, view: memoryview) -> list[str]:
        return [self._store(view[start : start + CHUNK]) for start in range(0, len(view), CHUNK)]

    def _check(self, data: bytes) -> None:
        if any(end in data for end in self._key_ends):
            raise HoldsKeyError

    def _store(self, chunk: memoryview) -> str:
        name = hashlib.sha256(chunk).hexdigest()
        self._check(self._seam + bytes(chunk[:64]))
        self._seam = bytes(chunk[-64:])
        if not self._chunk_store.has(name):
            if self._key_ends:
                self._check(bytes(chunk))
            self._created.append(name)
            try:
                self._chunk_store.write(name, chunk)
            except OSError as error:
                raise DiskError(error.errno, error.strerror) from error
        return name


class MemoryWriter(io.BytesIO):
    """Takes what a `ChunkWriter` would, for a trial that must leave the disk alone."""

    def __init__(self) -> None:
        super().__init__()
        self._buffers: list[io.BytesIO] = []

    def write_buffer(self, view: memoryview) -> int:
        self._buffers.append(io.BytesIO(view))
        return len(self._buffers) - 1

    def load(self) -> dict[str, Any]:
        self.seek(0)
        return _load(self, self._buffers, lambda name, value: None)


class _ChunkReader(io.RawIOBase):
    def __init__(self, store: ChunkStore, chunks: list[str]) -> None:
        self._store = store
        self._names = iter(chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            name = next(self._names, None)
            if name is None:
                return 0
            self._rest = memoryview(self._store.read(name))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count

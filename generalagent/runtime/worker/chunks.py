"""Stores a pickle as content-addressed chunks, so that unchanged data is stored once and never copied in memory."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import io
import os
from typing import Any

CHUNK = 2 << 20
_INLINE = 300  # smaller pickles go into the manifest, as a file each would cost more than they hold


class HoldsKeyError(Exception):
    def __str__(self) -> str:
        return "it holds an API key"


class DiskError(OSError):
    """The store could not be written. Unlike other errors while pickling, this is no fault of the value."""


class ChunkStore:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def reader(self, stored: dict[str, Any]) -> io.BufferedIOBase:
        if "inline" in stored:
            return io.BytesIO(base64.b64decode(stored["inline"]))
        return io.BufferedReader(_Reader(self.folder, stored["chunks"]))


class Writer:
    """A file for the pickler to write to. It refuses data that holds one of `key_ends`."""

    def __init__(self, store: ChunkStore, key_ends: list[str]) -> None:
        self._folder = store.folder
        self._key_ends = [end.encode() for end in key_ends]
        self._buffer = bytearray()
        self._seam = b""  # the end of the last chunk, as a key may lie across two
        self._chunks: list[str] = []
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
        for start in range(0, len(view), CHUNK):
            self._store(view[start : start + CHUNK])

    def finish(self) -> dict[str, Any]:
        if self._size <= _INLINE:
            self._check(bytes(self._buffer))
            return {"size": self._size, "inline": base64.b64encode(self._buffer).decode()}
        self._flush()
        return {"size": self._size, "chunks": self._chunks}

    def discard(self) -> None:
        for path in self._created:
            with contextlib.suppress(OSError):
                os.unlink(path)

    def _flush(self) -> None:
        if self._buffer:
            buffer, self._buffer = self._buffer, bytearray()
            self._store(memoryview(buffer))

    def _check(self, data: bytes) -> None:
        if any(end in data for end in self._key_ends):
            raise HoldsKeyError

    def _store(self, chunk: memoryview) -> None:
        name = hashlib.sha256(chunk).hexdigest()
        path = os.path.join(self._folder, name)
        self._check(self._seam + bytes(chunk[:64]))
        self._seam = bytes(chunk[-64:])
        if not os.path.exists(path):
            if self._key_ends:
                self._check(bytes(chunk))
            self._created += [path, path + ".tmp"]
            try:
                os.makedirs(self._folder, exist_ok=True)
                with open(path + ".tmp", "wb") as file:
                    file.write(chunk)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(path + ".tmp", path)
            except OSError as error:
                raise DiskError(error.errno, error.strerror) from error
        self._chunks.append(name)


class _Reader(io.RawIOBase):
    def __init__(self, folder: str, chunks: list[str]) -> None:
        self._folder = folder
        self._names = iter(chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            name = next(self._names, None)
            if name is None:
                return 0
            path = os.path.join(self._folder, name)
            with open(path, "rb") as file:
                self._rest = memoryview(file.read())
            # The manifest is signed and names each chunk by its hash, so this extends the signature to the data.
            if hashlib.sha256(self._rest).hexdigest() != name:
                os.replace(path, path + ".damaged")  # so that the same data can be stored again
                raise ValueError(f"the saved chunk {name[:12]} is damaged")
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count

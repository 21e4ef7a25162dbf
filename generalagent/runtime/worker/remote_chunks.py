"""The chunk store of a worker in the sandbox: the agent reads and writes for it. See `runtime/chunk_service.py`."""

from __future__ import annotations

import errno
import os

from .link import Link
from .state.chunks import ChunkStore, LostChunkError


class RemoteChunkStore(ChunkStore):
    def __init__(self, link: Link) -> None:
        self._link = link

    def has(self, name: str) -> bool:
        return bool(self._link.exchange(chunk="has", name=name)["has"])

    def read(self, name: str) -> bytes:
        answer = self._link.exchange(chunk="read", name=name)
        if answer.get("errno") == errno.ENOENT:
            raise LostChunkError(f"the saved chunk {name[:12]} is {'damaged' if answer['is_damaged'] else 'missing'}")
        if "errno" in answer:
            raise OSError(answer["errno"], os.strerror(answer["errno"]))
        return bytes(answer["data"])

    def write(self, name: str, chunk: memoryview) -> None:
        answer = self._link.exchange(chunk, chunk="write", name=name)
        if "errno" in answer:
            raise OSError(answer["errno"], os.strerror(answer["errno"]))

    def remove(self, name: str) -> None:
        self._link.exchange(chunk="remove", name=name)

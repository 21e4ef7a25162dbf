"""Reads and stores chunks for a worker in the sandbox, which cannot see the workspace.

They travel over the worker's channel, so nothing inside ever holds a descriptor of a stored file.
"""

import asyncio
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.common.fileio import write_atomically
from generalagent.runtime.pipes import Channel, NonsenseError

_NAME = re.compile("[0-9a-f]{64}")
_LARGEST_CHUNK = 8 << 20  # bytes; the worker's are under 3 MB


class ChunkService:
    """It serves one request to the worker. Only what was stored during that can be removed again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._created: set[Path] = set()

    async def answer(self, channel: Channel, message: dict[str, Any]) -> None:
        name = message.get("name")
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise NonsenseError
        path = self._folder / name
        data = b""
        answer: dict[str, object] = {}
        try:
            match message["chunk"]:
                case "has":
                    answer["has"] = os.path.exists(path)
                case "read":
                    data = self._read(path)
                case "write":
                    await asyncio.to_thread(self._write, path, await _content(channel, message))
                case "remove":
                    self._remove(path)
                case _:
                    raise NonsenseError
        except FileNotFoundError as error:
            answer = {"errno": error.errno, "is_damaged": os.path.exists(f"{path}.damaged")}
        except OSError as error:
            answer = {"errno": error.errno}
        await channel.send(**answer, size=len(data))
        if data:
            await channel.write(data)

    def _read(self, path: Path) -> bytes:
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() == path.name:
            return data
        with suppress(OSError):
            os.replace(path, f"{path}.damaged")  # so that the same data can be stored again
        raise FileNotFoundError(2, "damaged")

    def _write(self, path: Path, data: bytes) -> None:
        if hashlib.sha256(data).hexdigest() != path.name:
            raise NonsenseError
        if not path.exists():
            write_atomically(path, data, 0o600)
            self._created.add(path)

    def _remove(self, path: Path) -> None:
        if path in self._created:
            path.unlink(missing_ok=True)


async def _content(channel: Channel, message: dict[str, Any]) -> bytes:
    size = message.get("size")
    if type(size) is not int or not 0 <= size <= _LARGEST_CHUNK:
        raise NonsenseError
    return await channel.read_exactly(size)

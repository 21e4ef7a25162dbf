"""The saved state of the interpreters after a step: one part for each, small ones inline and large ones as blobs."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.common.fileio import write_atomically
from generalagent.common.masking import Secrets

_INLINE = 4000
_HASH = re.compile(r"\b[0-9a-f]{64}\b")
_JSON_PART = re.compile(r'"json":"([0-9a-f]{64})"')
Packed = dict[str, Any]  # {"value": …}, or {"json": hash} or {"bytes": hash}


class StateParts:
    def __init__(self, blobs: Callable[[], Path], secrets: Secrets) -> None:
        self._blobs = blobs
        self._secrets = secrets

    def pack(self, value: Any) -> Packed:
        kind = "bytes" if isinstance(value, bytes | bytearray) else "json"
        data = bytes(value) if kind == "bytes" else json.dumps(value).encode()
        if self._secrets.found_in(data):
            raise ValueError("it holds an API key")
        if kind == "json" and len(data) <= _INLINE:
            return {"value": json.loads(data)}
        path = self._blobs() / hashlib.sha256(data).hexdigest()
        if not path.exists() or path.read_bytes() != data:  # a damaged one must not stand for it
            write_atomically(path, data, 0o600)
        return {kind: path.name}

    def unpack(self, packed: Packed) -> Any:
        """A fresh copy of the value. Raises OSError or ValueError if its blob is missing or damaged."""
        ((kind, content),) = packed.items()
        if kind == "value":
            return json.loads(json.dumps(content))
        data = (self._blobs() / content).read_bytes()
        if hashlib.sha256(data).hexdigest() != content:
            raise ValueError(f"the blob {content[:12]} is damaged")
        return data if kind == "bytes" else json.loads(data)

    def blobs_named_in(self, body: str) -> set[str]:
        """The hashes in a record, and in those of its parts that are blobs of JSON. Not all need be blobs."""
        names = set(_HASH.findall(body))
        for part in _JSON_PART.findall(body):
            with suppress(FileNotFoundError):
                names.update(_HASH.findall((self._blobs() / part).read_text(errors="replace")))
        return names


def merged(theirs: Any, ours: Any) -> Any:
    """State that has just been trusted, under the state that was made in the meantime."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: merged(theirs.get(key), value) for key, value in ours.items()}
    return ours

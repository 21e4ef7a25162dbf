"""The files that a request's code wrote in its folder. They go back in the reply, since the folder is deleted."""

import base64
import os
import stat
from pathlib import Path
from typing import Any

from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.common.masking import Secrets

LARGEST_TOTAL = 10_000_000
MOST_FILES = 1000


class WrittenFiles:
    """Those of one request, which may run several tasks."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._entries: list[dict[str, Any]] = []
        self._room = LARGEST_TOTAL
        self._unlisted = 0

    @property
    def fields(self) -> dict[str, Any]:
        """What the reply gains: nothing, if no file was written."""
        fields = {"files": self._entries, "files_not_listed": self._unlisted}
        return {name: value for name, value in fields.items() if value}

    def collect(self, folder: Path) -> None:
        """Take a folder's files. A link is never followed."""
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            for name in sorted(names):
                path = Path(parent, name)
                if len(self._entries) < MOST_FILES:
                    shown = self._secrets.mask_keys(str(path.relative_to(folder)))
                    self._entries.append({"name": shown, **self._content_of(path)})
                else:
                    self._unlisted += 1

    def _content_of(self, path: Path) -> dict[str, Any]:
        try:
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode):
                return {"error": "It is not a regular file."}
            if status.st_size > self._room:
                return {"size": status.st_size, "error": f"A reply holds up to {LARGEST_TOTAL // 10**6} MB of files."}
            data = access.read_bytes(path)
        except OSError as error:
            return {"error": f"It cannot be read: {cause(error)}."}
        if any(key.encode() in data for key in self._secrets.keys):
            return {"size": len(data), "error": "It holds one of the server's keys."}
        self._room -= len(data)
        try:
            return {"size": len(data), "text": data.decode()}
        except UnicodeDecodeError:
            return {"size": len(data), "base64": base64.b64encode(data).decode()}

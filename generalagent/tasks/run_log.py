"""`logs/runs.jsonl`, which has a line for each run of a task."""

import datetime
import json
import logging
import time
from contextlib import closing, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from generalagent.common.masking import Secrets
from generalagent.common.masking.variables import Naming, naming
from generalagent.common.text import clip

LARGEST_LOG = 10_000_000
_LONGEST_VALUE = 2000  # characters, as are the rest
_LONGEST = {"error": 4000, "description": 100_000, "code": 100_000}
_MOST_MASKED = 200_000


class _RunsFile(RotatingFileHandler):
    """Keeps one older file, `runs.old.jsonl`, and never complains."""

    def rotation_filename(self, default_name: str) -> str:
        return str(Path(default_name).with_name("runs.old.jsonl"))

    def doRollover(self) -> None:
        with suppress(OSError):  # a log that cannot be moved aside still gets its line
            super().doRollover()

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is no reason to disturb the task's caller."""


class RunLog:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._path = path
        self._secrets = secrets

    def add(self, name: str, began: float, arguments: dict[str, Any], ending: dict[str, str]) -> None:
        """Record a run that has just ended. `ending` has its status, and its result or its error."""
        entry = {
            "time": datetime.datetime.fromtimestamp(began).astimezone().isoformat(timespec="seconds"),
            "task": name,
            "arguments": self._shown(for_log(_without_passwords(arguments)), "arguments"),
            **{field: self._shown(text, field) for field, text in ending.items()},
            "seconds": round(time.time() - began, 3),
        }
        line = json.dumps(entry)
        with suppress(OSError):  # a read-only project can still run
            self._append(line)

    def _shown(self, text: str, field: str) -> str:
        """It is masked before its last cut, since half of a secret would not be recognised."""
        limit = _LONGEST.get(field, _LONGEST_VALUE)
        return clip(self._secrets.mask(clip(text, _MOST_MASKED)), limit)

    def _append(self, line: str) -> None:
        """Open the file anew for each line, since another process may have rotated it."""
        self._path.parent.mkdir(0o700, exist_ok=True)
        # It is our own file, which a container may link to /dev/stdout. That has no size to rotate at.
        largest = LARGEST_LOG if self._path.is_file() else 0
        with closing(_RunsFile(self._path, maxBytes=largest, backupCount=1, encoding="utf-8")) as file:
            file.emit(logging.makeLogRecord({"msg": line}))


def for_log(value: Any) -> str:
    try:
        return json.dumps(value, default=str)
    except TypeError:  # a key that JSON lacks, such as a date
        return repr(value)


def _without_passwords(value: Any) -> Any:
    """What is named like a password or a token is left out, however short or common it is."""
    if isinstance(value, list | tuple):
        return [_without_passwords(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: "[masked]" if naming(str(name)) >= Naming.TOKEN else _without_passwords(item)
        for name, item in value.items()
    }

"""Signed records. Loading saved state runs code, so it counts only if this user's key signed it."""

import hashlib
import hmac
import json
import os
import secrets
from contextlib import suppress
from functools import cached_property
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.files import cause, write_atomically
from generalagent.settings import data_folder
from generalagent.workspace.database import Database


def user_key() -> bytes:
    path = data_folder() / "signing-key"
    try:
        if not path.exists():
            draft = path.with_name(f"signing-key-{os.getpid()}")
            write_atomically(draft, secrets.token_hex(32).encode(), 0o600)
            with suppress(FileExistsError):  # another process was first, and its key stands
                os.link(draft, path)
            draft.unlink()
        return path.read_bytes()
    except OSError as error:
        raise WorkspaceError(
            f"Cannot use the key that signs your workspaces, {path}: {cause(error)}. "
            "Point XDG_DATA_HOME at a folder that you can write to."
        ) from error


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    @cached_property
    def _key(self) -> bytes:
        return user_key() if self._database.directory else secrets.token_bytes(32)

    def _sign(self, body: str) -> str:
        return hmac.new(self._key, str(body).encode(), hashlib.sha256).hexdigest()

    def add(self, value: dict[str, Any]) -> int:
        body = json.dumps(value, separators=(",", ":"))
        row = self._database.execute("INSERT INTO records (body, signature) VALUES (?, ?)", body, self._sign(body))
        assert row.lastrowid
        return row.lastrowid

    def exists(self, record: int) -> bool:
        return self._database.one("SELECT 1 FROM records WHERE id = ?", record) is not None

    def get(self, record: int | None) -> dict[str, Any] | None:
        """None if there is no such record, or if someone else signed it."""
        row = self._database.execute("SELECT body, signature FROM records WHERE id = ?", record).fetchone()
        if row is None or not hmac.compare_digest(self._sign(row[0]).encode(), str(row[1]).encode()):
            return None
        with self._database.reading():
            value: dict[str, Any] = json.loads(row[0])
        return value

    def adopt_all(self) -> None:
        for record, body, signature in self._database.execute("SELECT id, body, signature FROM records").fetchall():
            if signature != (ours := self._sign(body)):
                self._database.execute("UPDATE records SET signature = ? WHERE id = ?", ours, record)

"""Signed records. Loading saved state runs code, so it counts only if this user's key signed it."""

import json
import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from generalagent.workspace import schema
from generalagent.workspace.database import Database
from generalagent.workspace.signing import same_signature, sign, user_key

Kind = Literal["root", "state", "changes", "taken"]


@dataclass(frozen=True)
class Stored:
    """A record as the database has it."""

    kind: str
    body: str
    signature: str


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    @cached_property
    def _key(self) -> bytes:
        return user_key() if self._database.directory else secrets.token_bytes(32)

    def add(self, kind: Kind, value: dict[str, Any]) -> int:
        last: int | None = self._database.one("SELECT seq FROM sqlite_sequence WHERE name = 'records'")
        record = (last or 0) + 1  # never that of a pruned record, which entries may still name
        self._put(record, kind, json.dumps(value, separators=(",", ":")))
        return record

    def get(self, kind: Kind, record: int | None) -> dict[str, Any] | None:
        """None unless there is such a record, and this user signed it as one of that kind."""
        stored = self.stored(record)
        if stored is None or not same_signature(stored.signature, sign(self._key, kind, stored.body)):
            return None
        with self._database.reading():
            value: dict[str, Any] = json.loads(stored.body)
        return value

    def stored(self, record: int | None) -> Stored | None:
        """A record as it stands, whoever signed it."""

        def read() -> Stored | None:
            row = self._database.execute("SELECT * FROM records WHERE id = ?", record).fetchone()
            return Stored(*schema.checked(row)[1:]) if row else None

        return self._database.read(read)

    def exists(self, record: int) -> bool:
        return self.stored(record) is not None

    def newest_first(self, kind: Kind | None = None) -> list[int]:
        query = "SELECT id FROM records WHERE kind = coalesce(?, kind) ORDER BY id DESC"
        rows = self._database.read(lambda: self._database.execute(query, kind).fetchall())
        return [record for (record,) in rows]

    def remove(self, records: list[int]) -> None:
        with self._database.transaction(synced=True):
            for record in records:
                self._database.execute("DELETE FROM records WHERE id = ?", record)

    def adopt_all(self) -> None:
        """Sign every record with this user's key."""
        with self._database.transaction(synced=True):
            for record in self.newest_first():
                stored = self.stored(record)
                assert stored
                self._put(record, stored.kind, stored.body)

    def check_all(self) -> None:
        """Read every record, and so have any damage repaired. That cannot be done inside a transaction."""
        for record in self.newest_first():
            self.stored(record)

    def _put(self, record: int, kind: str, body: str) -> None:
        row = schema.with_checksum(record, kind, body, sign(self._key, kind, body))
        self._database.execute(schema.PUT_RECORD, *row)

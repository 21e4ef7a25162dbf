"""Numbered migrations. Each takes a workspace's rows from one format to the next, in memory.

`Database` keeps the old file and stores the outcome in one transaction, so no migration has to think of crashes.
"""

import hashlib
import hmac
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from generalagent.workspace.signing import same_signature, sign
from generalagent.workspace.tables import Tables


@dataclass(frozen=True)
class Circumstances:
    """What a migration may need from outside the database."""

    key: bytes | None  # None when the workspace is only being read
    lock_time: float  # when the lock file was last touched


def migrate(tables: Tables, circumstances: Circumstances) -> None:
    while tables.format + 1 in MIGRATIONS:
        MIGRATIONS[tables.format + 1](tables, circumstances)
        tables.format += 1


def _to_format_2(tables: Tables, circumstances: Circumstances) -> None:
    """Records get a kind, entries get notes, and one `step` replaces two flags and the lock file's time."""
    for record in tables.records.values():
        record["kind"] = _kind_in_format_1(record["body"])
        if circumstances.key and _is_signed_in_format_1(circumstances.key, record["body"], record["signature"]):
            record["signature"] = sign(circumstances.key, record["kind"], record["body"])
    for entry in tables.entries.values():
        entry["notes"] = "[]"
    old = tables.meta
    tables.meta = {key: old[key] for key in ("head", "first", "root") if key in old}
    tables.meta["step"] = _step_in_format_1(tables, old, circumstances.lock_time)
    try:
        tables.meta["redo"] = json.loads(old.get("redo") or "[]")
    except (ValueError, TypeError):
        tables.damaged_tables.add("meta")


def _kind_in_format_1(body: str) -> str:
    """Judged by the body, which was signed, and not by what points at it, which was not."""
    value = json.loads(body)
    if "parts" in value:
        return "state"
    return "changes" if "files" in value else "root"


def _is_signed_in_format_1(key: bytes, body: str, signature: str) -> bool:
    return same_signature(signature, hmac.new(key, body.encode(), hashlib.sha256).hexdigest())


def _step_in_format_1(tables: Tables, meta: dict[str, Any], lock_time: float) -> dict[str, Any] | None:
    head = tables.entries.get(meta.get("head", 0))
    if head is None or not (meta.get("unsettled") or meta.get("uncollected")):
        return None
    is_running = json.loads(head["message"]).get("status") == "running"
    return {
        "stage": "running" if is_running else "stored",
        "entry": meta.get("uncollected") or head["id"],
        "unsaved_since": meta.get("unsettled"),
        "files_owed": bool(meta.get("uncollected")),
        "alive": lock_time,
        "output": "",
    }


# By the format that each one makes.
MIGRATIONS: dict[int, Callable[[Tables, Circumstances], None]] = {2: _to_format_2}

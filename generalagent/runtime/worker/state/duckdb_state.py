"""Names what DuckDB's default connection holds. No variable leads to it, and it ends with the process."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from . import imported
from .touch import Reach

_HOLDINGS = """
select table_name from duckdb_tables() where database_name = 'memory'
union all select view_name from duckdb_views() where database_name = 'memory' and not internal
union all select database_name from duckdb_databases() where database_name != 'memory' and not internal
"""
_CALLS_THAT_ADD = {"register", "register_filesystem", "create_function", "create_view", "to_view", "load_extension"}
_CALLS_WITH_SQL = {"sql", "query", "execute", "executemany"}
_CREATED = {"temp", "temporary", "macro", "function", "sequence", "type", "schema", "secret"}
_STATEMENTS = {"set", "pragma", "load", "prepare"}
_UNSEEN = "any temporary tables, registered frames, functions and settings in DuckDB"
_REASON = "its default connection lives in memory"


class DuckDbState:
    """Only the connection itself sees its temporary things, and a query there would spoil a block's pending result.

    So those are told by what blocks mention. The rest is seen through a cursor of our own.
    """

    def __init__(self) -> None:
        self._may_hold_unseen = False

    def losses(self, reach: Reach) -> dict[str, str]:
        duckdb = sys.modules.get("duckdb")
        if duckdb is None or "duckdb" not in imported.asked_for:
            return {}
        self._may_hold_unseen |= _adds_unseen(reach)
        places = [f"{name} in DuckDB" for name in _held_by(duckdb)]
        if self._may_hold_unseen:
            places.append(_UNSEEN)
        return dict.fromkeys(places, _REASON)


def _adds_unseen(reach: Reach) -> bool:
    words = {name.lower() for name in reach.names}
    has_statement = words & _STATEMENTS or ("create" in words and words & _CREATED)
    return bool(reach.names & _CALLS_THAT_ADD or (reach.names & _CALLS_WITH_SQL and has_statement))


def _held_by(duckdb: Any) -> list[str]:
    with contextlib.suppress(Exception), contextlib.closing(duckdb.cursor()) as cursor:
        return [name for (name,) in cursor.execute(_HOLDINGS).fetchall()]
    return []

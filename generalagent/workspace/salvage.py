"""Reaches the rows under a damaged page of a table's tree, by reading each leaf page as if it were the whole table.

The offsets are those of SQLite's file format.
"""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress

_TABLE_LEAF = 0x0D  # a page's first byte
_JOURNAL_MODE = slice(18, 20)
_FIRST_FREE_TRUNK = 32


def each_leaf_as(table: str, connection: sqlite3.Connection, page_size: int) -> Iterator[sqlite3.Connection]:
    """Copies of the database in which `table` is one leaf page. That may be another table's, so check its rows."""
    content = bytearray(connection.serialize())
    content[_JOURNAL_MODE] = b"\1\1"  # a database in memory cannot have a write-ahead log
    free = _free_pages(content, page_size)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy, suppress(sqlite3.DatabaseError):
        copy.deserialize(content)
        copy.text_factory = connection.text_factory
        for page, kind in enumerate(content[page_size::page_size], start=2):
            if kind == _TABLE_LEAF and page not in free:
                copy.execute("PRAGMA writable_schema = ON")
                copy.execute("UPDATE sqlite_master SET rootpage = ? WHERE name = ?", (page, table))
                copy.execute("PRAGMA writable_schema = RESET")
                yield copy


def _free_pages(content: bytearray, page_size: int) -> set[int]:
    """They may still hold rows that have since been changed or removed."""
    free: set[int] = set()
    with suppress(struct.error):
        (trunk,) = struct.unpack_from(">I", content, _FIRST_FREE_TRUNK)
        while trunk and trunk not in free:
            free.add(trunk)
            page = content[(trunk - 1) * page_size : trunk * page_size]
            trunk, count = struct.unpack_from(">II", page)
            free.update(struct.unpack_from(f">{count}I", page, 8))
    return free

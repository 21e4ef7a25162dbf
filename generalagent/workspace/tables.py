"""A whole database as plain rows, for migrations and repairs to work on. What is damaged is set apart as it is read."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from generalagent.workspace import salvage, schema

Row = dict[str, Any]  # by column, without the checksum
_LOOK_AHEAD = 1000  # ids that are tried beyond the last one known, when a table's end cannot be read


@dataclass
class Tables:
    format: int
    page_size: int
    size: int  # of the file, in bytes; each row takes some, so a higher id is itself damaged
    meta: dict[str, Any] = field(default_factory=dict)
    entries: dict[int, Row] = field(default_factory=dict)
    records: dict[int, Row] = field(default_factory=dict)
    last_record: int = 0  # the highest id that a record has ever had
    damaged_entries: dict[int, Row] = field(default_factory=dict)  # what is left of them
    damaged_tables: set[str] = field(default_factory=set)


def read(connection: sqlite3.Connection) -> Tables:
    """Every row that can be read, in the database's own format."""
    connection.text_factory = _text_or_bytes
    connection.execute("BEGIN")  # one view, though a writer may be at work
    try:
        page_size = _value(connection, "PRAGMA page_size")
        size = page_size * _value(connection, "PRAGMA page_count")
        tables = Tables(_value(connection, "PRAGMA user_version"), page_size, size)
        _read_meta(connection, tables)
        _read_entries(connection, tables)
        _read_records(connection, tables)
    finally:
        connection.rollback()
        connection.text_factory = str
    return tables


def write(tables: Tables) -> sqlite3.Connection:
    """A new database, in memory. The tables must have the present format."""
    connection = schema.new_database(tables.page_size)
    connection.execute("BEGIN")
    for key, value in tables.meta.items():
        connection.execute(schema.PUT_META, schema.with_checksum(key, json.dumps(value)))
    for _, row in sorted(tables.entries.items()):
        connection.execute(schema.PUT_ENTRY, schema.with_checksum(*(row[name] for name in schema.ENTRY_COLUMNS)))
    for _, row in sorted(tables.records.items()):
        connection.execute(schema.PUT_RECORD, schema.with_checksum(*(row[name] for name in schema.RECORD_COLUMNS)))
    connection.execute("DELETE FROM sqlite_sequence")
    connection.execute("INSERT INTO sqlite_sequence VALUES ('records', ?)", (tables.last_record,))
    connection.commit()
    return connection


def _read_meta(connection: sqlite3.Connection, tables: Tables) -> None:
    for row in _scan(connection, "meta", tables):
        if tables.format == 1:
            tables.meta[row["key"]] = row["value"]
        elif _passes_checksum(row):
            tables.meta[row["key"]] = json.loads(row["value"])
    if tables.format > 1 and schema.META.keys() - tables.meta.keys():
        tables.damaged_tables.add("meta")


def _read_entries(connection: sqlite3.Connection, tables: Tables) -> None:
    def is_sound(row: Row) -> bool:
        return (tables.format == 1 or _passes_checksum(row)) and _looks_like_an_entry(row)

    for row in _rows(connection, "entries", tables):
        if is_sound(row):
            tables.entries[row["id"]] = row
        else:
            tables.damaged_entries[row["id"]] = row
            tables.damaged_tables.add("entries")
    tables.entries = _salvaged(connection, "entries", tables, is_sound) | tables.entries


def _read_records(connection: sqlite3.Connection, tables: Tables) -> None:
    def is_sound(row: Row) -> bool:
        return (tables.format == 1 or _passes_checksum(row)) and _looks_like_a_record(row)

    for row in _rows(connection, "records", tables):
        if is_sound(row):
            tables.records[row["id"]] = row
        else:
            tables.damaged_tables.add("records")
    tables.records = _salvaged(connection, "records", tables, is_sound) | tables.records
    used = [row[name] for row in tables.entries.values() for name in ("state", "changes")]
    used += [row["seq"] for row in _scan(connection, "sqlite_sequence", tables)]
    tables.last_record = max(number for number in [0, *used, *tables.records] if isinstance(number, int))


def _rows(connection: sqlite3.Connection, table: str, tables: Tables) -> Iterator[Row]:
    """A scan stops at a damaged page, so the rows beyond it are asked for one by one."""
    seen = set()
    for row in _scan(connection, table, tables):
        seen.add(row["id"])
        yield row
    if table not in tables.damaged_tables:
        return
    last = 0
    with suppress(sqlite3.DatabaseError):
        last = min(_value(connection, f"SELECT max(id) FROM {table}") or 0, tables.size)
    number = 0
    while number < last + _LOOK_AHEAD:
        number += 1
        found = [] if number in seen else list(_scan(connection, table, tables, f"WHERE id = {number}"))
        if found or number in seen:
            last = max(last, number)
        yield from found


def _salvaged(
    connection: sqlite3.Connection, table: str, tables: Tables, is_sound: Callable[[Row], bool]
) -> dict[int, Row]:
    """A damaged table's sound rows, whether or not its tree still leads to them."""
    if table not in tables.damaged_tables:
        return {}
    leaves = salvage.each_leaf_as(table, connection, tables.page_size)
    return {row["id"]: row for leaf in leaves for row in _scan(leaf, table, tables) if is_sound(row)}


def _scan(connection: sqlite3.Connection, table: str, tables: Tables, condition: str = "") -> Iterator[Row]:
    try:
        cursor = connection.execute(f"SELECT * FROM {table} {condition}")
        columns = [column[0] for column in cursor.description]
        for values in cursor:
            yield dict(zip(columns, values, strict=True))
    except sqlite3.DatabaseError as error:
        if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            raise
        tables.damaged_tables.add(table)


def _passes_checksum(row: Row) -> bool:
    """Also takes the checksum out of the row."""
    values = list(row.values())
    del row["checksum"]
    try:
        schema.checked(values)
    except ValueError:
        return False
    return True


def _looks_like_an_entry(row: Row) -> bool:
    links = [row[name] for name in ("parent", "state", "changes", "keeps")]
    if not all(link is None or (isinstance(link, int) and link != 0) for link in links):
        return False
    if not (isinstance(row["turn"], int) and isinstance(row["time"], float)):
        return False
    looks_back = 0 < row["turn"] <= row["id"] and (row["parent"] or 0) < row["id"]
    return looks_back and _is_json_object(row["message"])


def _looks_like_a_record(row: Row) -> bool:
    return _is_json_object(row["body"]) and re.fullmatch("[0-9a-f]{64}", str(row["signature"])) is not None


def _is_json_object(text: object) -> bool:
    try:
        return isinstance(text, str) and isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _value(connection: sqlite3.Connection, sql: str) -> Any:
    return connection.execute(sql).fetchone()[0]


def _text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data

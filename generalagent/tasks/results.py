"""Reads the values that a task's process sends, and gives them as faithful JSON or as Python's own types.

What JSON lacks arrives as an object whose one key is NUL, and whose value is the name of a kind and its content.
"""

import datetime
import json
import math
import uuid
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

_TAG = "\0"
_MAKERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "complex": complex,
    "Decimal": Decimal,
    "Fraction": lambda text: Fraction(*map(int, text.split("/"))),
    "UUID": uuid.UUID,
    "Path": Path,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": lambda parts: datetime.timedelta(*parts),
}
# pydantic would write +00:00 as Z, which Python 3.10 cannot read.
_SENT_IN_FINAL_FORM = ("datetime", "time", "Fraction")


def as_plain(line: str) -> Any:
    """Read a line into values that JSON has."""
    return json.loads(line, object_hook=_plain)


def as_typed(line: str) -> Any:
    """Read a line into values for a Python block, in which a date is still a date."""
    return json.loads(line, object_hook=_typed)


def _plain(found: dict[str, Any]) -> Any:
    if _TAG not in found:
        return found
    kind, content = found[_TAG]
    if kind == "pairs":
        return _object_or_pairs(content)
    if kind in _SENT_IN_FINAL_FORM:
        return content
    value = _MAKERS[kind](content)
    if isinstance(value, float):
        return None if math.isnan(value) else json.dumps(value)
    if isinstance(value, datetime.timedelta):
        return _duration(value)
    return to_jsonable_python(value)


def _duration(span: datetime.timedelta) -> str:
    """Write it in days. pydantic would write 365 of them as a year, which in ISO 8601 has no fixed length."""
    days, rest = divmod(abs(span), datetime.timedelta(days=1))
    if not days:
        return str(to_jsonable_python(span))
    sign = "-" if span.days < 0 else ""
    time = to_jsonable_python(rest).removeprefix("P") if rest else ""
    return f"{sign}P{days}D{time}"


def _object_or_pairs(pairs: list[list[Any]]) -> Any:
    """JSON's keys are strings. Where that would merge two keys or flatten one, the pairs stay as they are."""
    if any(isinstance(key, list | dict) for key, _ in pairs):
        return pairs
    joined = {key if isinstance(key, str) else json.dumps(key): value for key, value in pairs}
    return joined if len(joined) == len(pairs) else pairs


def _typed(found: dict[str, Any]) -> Any:
    if _TAG not in found:
        return found
    kind, content = found[_TAG]
    if kind != "pairs":
        return _MAKERS[kind](content)
    with suppress(TypeError):  # a key that cannot be hashed
        joined = {tuple(key) if isinstance(key, list) else key: value for key, value in content}
        if len(joined) == len(content):
            return joined
    return content

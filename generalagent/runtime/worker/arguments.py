"""Writes a tool's arguments as JSON, which `runtime/tool_arguments.py` reads. Each list begins with its kind."""

from __future__ import annotations

import base64
import collections
import datetime
import enum
import io
import pathlib
import sys
import types
from typing import Any

_CONTAINERS = (list, tuple, set, frozenset, collections.deque)
_MAPPINGS = (dict, collections.OrderedDict, collections.Counter)
_GIVEN_BY_TEXT = {"decimal.Decimal", "fractions.Fraction", "uuid.UUID", "builtins.complex"}


def encoded(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, bool, float):
        return value
    if kind is int:
        return value if value.bit_length() < 64 else ["int", hex(value)]
    if kind in _CONTAINERS:
        return _form(kind.__name__, *value)
    if kind in _MAPPINGS or kind is collections.defaultdict:
        return _form(kind.__name__, *(part for pair in value.items() for part in pair))
    if kind in (bytes, bytearray):
        return [kind.__name__, base64.b64encode(value).decode()]
    if f"{kind.__module__}.{kind.__name__}" in _GIVEN_BY_TEXT:
        return [kind.__name__, str(value)]
    if kind in (range, slice):
        return _form(kind.__name__, value.start, value.stop, value.step)
    if isinstance(value, pathlib.PurePath):
        return ["Path" if isinstance(value, pathlib.Path) else "PurePath", str(value)]
    if kind is types.SimpleNamespace:
        return _form("namespace", vars(value))
    library = kind.__module__.partition(".")[0]
    special = {"numpy": _from_numpy, "pandas": _from_pandas}.get(library, _from_time)(value)
    return special or _instance(value)


def _form(kind: str, *parts: Any) -> list[Any]:
    return [kind, *map(encoded, parts)]


def _from_time(value: Any) -> list[Any] | None:
    if isinstance(value, (datetime.datetime, datetime.time)):
        name = "datetime" if isinstance(value, datetime.datetime) else "time"
        return _form(name, value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold)
    if isinstance(value, datetime.date):
        return ["date", value.isoformat()]
    if isinstance(value, datetime.timedelta):
        return ["timedelta", value.days, value.seconds, value.microseconds]
    if isinstance(value, datetime.tzinfo):
        key = getattr(value, "key", None) or getattr(value, "zone", None)
        offset = value.utcoffset(None)
        if key:
            return ["zone", key]
        return None if offset is None else _form("timezone", offset)
    return None


def _from_numpy(value: Any) -> list[Any] | None:
    numpy = sys.modules["numpy"]
    if isinstance(value, numpy.generic):
        return _form("numpy.scalar", numpy.asarray(value))
    if type(value) is not numpy.ndarray:
        return None
    if value.dtype == object:
        return _form("numpy.objects", value.shape, list(value.flat))
    file = io.BytesIO()
    numpy.save(file, value, allow_pickle=False)
    return _form("numpy.array", file.getvalue())


def _from_pandas(value: Any) -> list[Any] | None:
    pandas = sys.modules["pandas"]
    if value is pandas.NA or value is pandas.NaT:
        return ["pandas.NA" if value is pandas.NA else "pandas.NaT"]
    if isinstance(value, pandas.DataFrame):
        columns = [_values_of(column) for _, column in value.items()]
        return _form("pandas.DataFrame", columns, value.index, value.columns)
    if isinstance(value, pandas.Series):
        return _form("pandas.Series", _values_of(value), value.index, value.name)
    if isinstance(value, pandas.MultiIndex):
        levels = [value.get_level_values(level) for level in range(value.nlevels)]
        return _form("pandas.MultiIndex", levels)
    if isinstance(value, pandas.RangeIndex):
        return _form("pandas.RangeIndex", value.start, value.stop, value.step, value.name)
    if isinstance(value, pandas.Index):
        return _form("pandas.Index", _values_of(value), value.name, getattr(value, "freqstr", None))
    if isinstance(value, pandas.Categorical):
        return _form("pandas.Categorical", value.codes, value.categories, value.ordered)
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return _form("pandas.array", list(value), str(value.dtype))
    if isinstance(value, pandas.Timestamp):
        return _form("pandas.Timestamp", value.to_datetime64(), value.tzinfo)
    if isinstance(value, pandas.Timedelta):
        return _form("pandas.Timedelta", value.to_timedelta64())
    if isinstance(value, pandas.Period):
        return _form("pandas.Period", value.ordinal, value.freqstr)
    if isinstance(value, pandas.Interval):
        return _form("pandas.Interval", value.left, value.right, value.closed)
    return None


def _values_of(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, sys.modules["numpy"].dtype) else column.array


def _instance(value: Any) -> list[Any]:
    """Whether the agent takes one of this class is for it to say."""
    kind = type(value)
    name = (kind.__module__, kind.__qualname__)
    if isinstance(value, enum.Enum):
        return _form("enum", *name, value.value)
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return _form("namedtuple", *name, *value)
    try:
        object.__new__(kind)
    except TypeError:  # part of it is not in its attributes
        raise TypeError(
            f"A {kind.__qualname__} cannot be passed to a tool. Pass plain data, such as a dict, a list or bytes."
        ) from None
    members = (member for base in kind.__mro__ for member in vars(base).values())
    slots = [member.__name__ for member in members if isinstance(member, types.MemberDescriptorType)]
    filled = {slot: getattr(value, slot) for slot in slots if hasattr(value, slot)}
    return _form("instance", *name, dict(getattr(value, "__dict__", {})), filled)

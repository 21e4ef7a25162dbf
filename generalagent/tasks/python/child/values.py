"""Reduces a task's result to standard values, in the JSON that `tasks/results.py` reads. Labels and digits are kept."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_TAG = "\0"
_MOST_ITEMS = 25_000_000  # more cannot fit in a result, and a generator may never end
_PLAIN = (str, int, bool, type(None))
_BY_TEXT = {"Decimal", "UUID", "Fraction", "complex"}
_TEXT_ONLY = {"Period", "Interval", "_IPAddressBase", "Url", "_BaseUrl", "_BaseMultiHostUrl", "SecretStr", "ZoneInfo"}


class _NoFormError(Exception):
    """`steps` lead from the value that has no form out to the result."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.steps: list[object] = []


def portable(value: Any, name: str) -> Any:
    """Raises ValueError, which says where in `name` the value lies that has no form."""
    try:
        return _reduced(value)
    except _NoFormError as error:
        place = name + "".join(f"[{step!r}]" for step in reversed(error.steps))
        raise ValueError(f"{place} is of type {error.kind}, which has no JSON form") from None
    except RecursionError:
        raise ValueError(f"the {name} holds itself, or is nested too deeply") from None


def _tagged(kind: str, content: Any) -> dict[str, Any]:
    return {_TAG: [kind, content]}


def _reduced(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is float:
        is_finite = value - value == 0
        return value if is_finite else _tagged("float", repr(value))
    if kind is dict:
        return _mapping(value.items())
    if kind in (list, tuple):
        return _sequence(value)
    ancestors = {each.__name__ for each in kind.__mro__}
    if "Enum" in ancestors:
        return _reduced(value.value)
    if kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if "numpy" in sys.modules and not ancestors.isdisjoint(("ndarray", "generic")):
        return _from_numpy(value)
    single = _single(value, ancestors)
    return _collection(value, ancestors) if single is None else single


def _single(value: Any, ancestors: set[str]) -> Any:
    """Reduce a value that has no parts. Give None for any other."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return _reduced(float(value))
    is_time = hasattr(type(value), "isoformat")
    nanoseconds = (getattr(value, name, None) for name in ("nanosecond", "nanoseconds"))
    if is_time and any(nanoseconds):  # finer than the standard types
        return value.isoformat()
    if "timedelta" in ancestors:
        return _tagged("timedelta", [value.days, value.seconds, value.microseconds])
    for name in ("datetime", "date", "time"):
        if name in ancestors and is_time:
            return _tagged(name, value.isoformat())
    for name in ancestors & _BY_TEXT:
        return _tagged(name, str(value))
    if hasattr(type(value), "__fspath__"):
        return _tagged("Path", value.__fspath__())
    if is_time:
        return value.isoformat()
    return None if ancestors.isdisjoint(_TEXT_ONLY) else str(value)


def _collection(value: Any, ancestors: set[str]) -> Any:
    from collections.abc import Iterator, Mapping, MappingView, Set

    kind = type(value)
    is_labelled = "NDFrame" in ancestors  # a pandas Series, or a DataFrame of them
    if is_labelled or isinstance(value, Mapping):
        return _mapping(value.items())
    if isinstance(value, (list, tuple, range, MappingView)) or "deque" in ancestors:
        return _sequence(value)
    if isinstance(value, Set):
        return _sequence(_in_order(value))
    if hasattr(kind, "model_dump"):
        return _reduced(value.model_dump())
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return _mapping((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    if hasattr(kind, "__attrs_attrs__"):
        return _mapping((field.name, getattr(value, field.name)) for field in kind.__attrs_attrs__)
    if "SimpleNamespace" in ancestors:
        return _mapping(vars(value).items())
    if kind.__module__ == "sqlite3" and hasattr(kind, "keys"):
        return _mapping((name, value[place]) for place, name in enumerate(value.keys()))
    for method in ("to_dict", "to_pydict", "_asdict", "tolist", "to_list", "to_pylist"):
        if hasattr(kind, method):
            return _reduced(getattr(value, method)())
    is_file = hasattr(value, "read")
    if isinstance(value, Iterator) and not is_file:
        return _sequence(value)
    raise _NoFormError(kind.__name__)


def _in_order(items: Any) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _from_numpy(value: Any) -> Any:
    """Its own `tolist` would turn times into bare numbers, and drop the names of fields."""
    dtype = value.dtype
    if value.ndim:
        is_simple = dtype.kind not in "Mm" and not dtype.names
        return _sequence(value.tolist() if is_simple else value)
    if dtype.names:
        return _mapping((name, value[name]) for name in dtype.names)
    plain = value.item()
    if dtype.kind in "Mm" and isinstance(plain, int):
        return str(value)
    is_too_wide = type(plain).__module__ == "numpy"
    return str(value) if is_too_wide else _reduced(plain)


def _sequence(items: Iterable[Any]) -> list[Any]:
    reduced: list[Any] = []
    try:
        for item in items:
            reduced.append(_reduced(item))
            if len(reduced) > _MOST_ITEMS:
                raise ValueError(f"it has over {_MOST_ITEMS:,} items")
    except _NoFormError as error:
        error.steps.append(len(reduced))
        raise
    return reduced


def _mapping(items: Iterable[tuple[Any, Any]]) -> Any:
    pairs = []
    for key, item in items:
        try:
            pairs.append((_reduced(key), _reduced(item)))
        except _NoFormError as error:
            error.steps.append(key)
            raise
    if all(type(key) is str and key != _TAG for key, _ in pairs):
        plain = dict(pairs)
        if len(plain) == len(pairs):
            return plain
    return _tagged("pairs", pairs)

"""Makes the numpy and pandas values among a tool's arguments, with those libraries' checked constructors."""

import importlib
import io
from collections.abc import Callable
from typing import Any


def _numpy() -> Any:
    return importlib.import_module("numpy")


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _objects(shape: tuple[int, ...], items: list[Any]) -> Any:
    return _numpy().fromiter(items, object, len(items)).reshape(shape)


def _series(values: Any, index: Any = None, name: Any = None) -> Any:
    return _pandas().Series(values, index, values.dtype, name)


def _frame(columns: list[Any], index: Any, labels: Any) -> Any:
    frame = _pandas().DataFrame(dict(enumerate(map(_series, columns))), index=None if columns else index)
    frame.index = index
    frame.columns = labels
    return frame


def _index(values: Any, name: Any, frequency: str | None) -> Any:
    index = _pandas().Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    if frequency and index.dtype.kind in "mM":
        index.freq = frequency
    return index


def _timestamp(moment: Any, zone: Any) -> Any:
    stamp = _pandas().Timestamp(moment)
    return stamp.tz_localize("UTC").tz_convert(zone) if zone else stamp


MAKERS: dict[str, Callable[..., Any]] = {
    "numpy.array": lambda data: _numpy().lib.format.read_array(io.BytesIO(data), allow_pickle=False),
    "numpy.scalar": lambda array: array[()],
    "numpy.objects": _objects,
    "pandas.NA": lambda: _pandas().NA,
    "pandas.NaT": lambda: _pandas().NaT,
    "pandas.DataFrame": _frame,
    "pandas.Series": _series,
    "pandas.Index": _index,
    "pandas.MultiIndex": lambda levels: _pandas().MultiIndex.from_arrays(levels),
    "pandas.RangeIndex": lambda start, stop, step, name: _pandas().RangeIndex(start, stop, step, name=name),
    "pandas.Categorical": lambda codes, names, ordered: _pandas().Categorical.from_codes(codes, names, ordered),
    "pandas.array": lambda items, dtype: _pandas().array(items, dtype=dtype),
    "pandas.Timestamp": _timestamp,
    "pandas.Timedelta": lambda span: _pandas().Timedelta(span),
    "pandas.Period": lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    "pandas.Interval": lambda left, right, closed: _pandas().Interval(left, right, closed),
}

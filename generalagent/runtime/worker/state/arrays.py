"""Saves numpy arrays so that views still share memory, and pandas objects so that they still copy on write."""

from __future__ import annotations

import array
import bisect
import mmap
import sys
from typing import Any, Callable, Iterator

from . import chunks, instances, tensors
from .calls import Call, CannotSaveError, Reduced, made_then_filled

_SMALL = 1 << 16  # bytes; a larger array is stored in chunks of its own, and is read straight into place


def is_array(kind: type) -> bool:
    numpy = sys.modules.get("numpy")
    return hasattr(numpy, "void") and issubclass(kind, (numpy.ndarray, numpy.void))  # type: ignore[union-attr]


def lenders_of(view: Any) -> list[Any]:
    """The objects that an array's memory is borrowed through, ending with its owner."""
    chain = []
    lender = view.base
    while lender is not None:
        chain.append(lender)
        if isinstance(lender, memoryview):
            lender = lender.obj
        elif is_array(type(lender)) or "__array_interface__" in getattr(lender, "__dict__", ()):
            lender = getattr(lender, "base", None)
        else:
            break
    return chain


def objects_in(values: Any) -> list[Any]:
    """What an array holds that the garbage collector cannot see."""
    if values.base is not None:
        return lenders_of(values)
    if not values.dtype.hasobject or values.dtype.kind == "T":
        return []
    items: list[Any] = _plain(values).ravel("K").tolist()
    return [part for record in items for part in record] if values.dtype.names else items


def reduce_array(values: Any, store: Callable[[Any], int], differs: Callable[[Any, str], None]) -> Any:
    """`store` puts bytes into chunks, and gives their number."""
    numpy = sys.modules["numpy"]
    chain = lenders_of(values)
    if any(isinstance(lender, mmap.mmap) for lender in chain):
        raise CannotSaveError("it maps a file, and a copy would not write to it")
    owner = _owner_in(chain)
    if isinstance(values, numpy.void):
        if owner is None or values.dtype.hasobject:
            return values.__reduce_ex__(5)
        return make_record, (_reduce_view(numpy.asarray(values), owner, numpy.ndarray)[1],)
    if owner is not None and values.size and values.dtype.kind == "T":
        differs(values, "it is a view of numpy strings, and comes back as a copy")
        owner = None
    if owner is not None and values.size:
        make, arguments = _reduce_view(values, owner, type(values))
        items = None
    elif values.dtype.hasobject and values.dtype != object:
        return values.__reduce_ex__(2)
    else:
        make, arguments, items = _reduce_owner(values, store)
    attributes = instances.attributes_of(values) if type(values).__dictoffset__ else None
    fill = fill_array if values.flags.aligned else fill_unaligned_array
    return made_then_filled(make, arguments, fill, (items, attributes, values.flags.writeable))


def _owner_in(chain: list[Any]) -> Any:
    """The object to save the memory with, or None if a view has to be saved as a copy."""
    if chain and type(chain[-1]) in (bytearray, array.array):
        return chain[-1]
    if chain and tensors.is_tensor(type(chain[-1])):
        return tensors.storage_of(chain[-1])
    arrays = [lender for lender in chain if isinstance(lender, sys.modules["numpy"].ndarray)]
    if not arrays or _memory_order(arrays[-1]) is None:
        return None
    owner = arrays[-1]
    is_stored_in_c_order = owner.dtype.hasobject and owner.dtype != object and not owner.flags.forc
    return None if is_stored_in_c_order else owner


def _plain(values: Any) -> Any:
    numpy = sys.modules["numpy"]
    return numpy.ndarray.view(values, numpy.ndarray)


def _memory_order(values: Any) -> Any:
    """The same memory as a flat array. None if it has gaps or runs backwards."""
    axes = sorted(range(values.ndim), key=lambda axis: -values.strides[axis])
    dense = _plain(values).transpose(axes)
    return dense.reshape(-1) if dense.flags.c_contiguous else None


def _address(values: Any) -> int:
    numpy = sys.modules["numpy"]
    plain = _plain(values) if isinstance(values, numpy.ndarray) else numpy.frombuffer(values, "u1")
    return int(plain.ctypes.data)


def _reduce_owner(values: Any, store: Callable[[Any], int]) -> tuple[Any, tuple[Any, ...], Any]:
    flat = _memory_order(values) if values.size else None
    strides = None if flat is None else values.strides
    if flat is None:
        flat = _plain(values).copy().reshape(-1)
    content: Any = None
    items = None
    if values.dtype == object:
        items = flat.tolist()  # filled in afterwards, since they may refer back to the array
    elif values.nbytes > _SMALL:
        content = store(flat.view("u1").data)
    elif values.nbytes:
        content = flat.view("u1").tobytes()
    return make_array, (type(values), values.shape, values.dtype, strides, content), items


def make_array(kind: type, shape: Any, dtype: Any, strides: Any, content: Any) -> Any:
    import numpy

    values: Any = numpy.ndarray.__new__(kind, shape, dtype, strides=strides)
    if isinstance(content, bytes):
        _memory_order(values).view("u1").data[:] = content
    elif content is not None:
        chunks.read_buffer(content, _memory_order(values).view("u1").data)
    return values


def fill_array(values: Any, state: tuple[Any, Any, bool]) -> None:
    items, attributes, writeable = state
    if items:
        flat = _memory_order(values)
        for index, item in enumerate(items):
            flat[index] = item
    if attributes is not None:
        instances.attributes_of(values).update(attributes)
    if not writeable:
        values.flags.writeable = False


def fill_unaligned_array(values: Any, state: tuple[Any, Any, bool]) -> None:
    fill_array(values, state)
    values.flags.aligned = False


def _reduce_view(view: Any, owner: Any, kind: type) -> tuple[Any, tuple[Any, ...]]:
    if tensors.is_storage_in_memory(owner):
        offset = _address(view) - owner.data_ptr()
        owner = Call(tensors.make_array_over, owner)
    else:
        offset = _address(view) - _address(owner)
    return make_view, (kind, owner, view.shape, view.dtype, offset, view.strides)


def make_view(kind: type, owner: Any, shape: Any, dtype: Any, offset: int, strides: Any) -> Any:
    import numpy

    if not isinstance(owner, numpy.ndarray):
        return numpy.ndarray.__new__(kind, shape, dtype, owner, offset, strides)
    is_locked = not owner.flags.writeable
    if is_locked:  # a view made before its owner was locked can still write
        owner.flags.writeable = True
    try:
        memory = owner if owner.flags.forc else _memory_order(owner)
        return numpy.ndarray.__new__(kind, shape, dtype, memory, offset, strides)
    finally:
        if is_locked:
            owner.flags.writeable = False


def lenders_to(storages: list[Any], candidates: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Each torch storage that lies inside the memory of one of these arrays, and that array."""
    owners = {_address(each): each for each in candidates if each.base is None and each.ndim and each.size}
    starts = sorted(owners)
    for storage in storages:
        position = bisect.bisect_right(starts, storage.data_ptr()) - 1
        if (
            position >= 0
            and storage.data_ptr() + storage.nbytes() <= starts[position] + owners[starts[position]].nbytes
        ):
            yield storage, owners[starts[position]]


def reduce_borrower(storage: Any, lender: Any) -> Reduced:
    offset = storage.data_ptr() - _address(lender)
    memory = Call(make_view, sys.modules["numpy"].ndarray, lender, (storage.nbytes(),), "u1", offset, None)
    return tensors.make_borrowed_storage, (memory,)


def make_record(view: tuple[Any, ...]) -> Any:
    """One row of a structured array, which writes through to the array."""
    return make_view(*view)[()]


def is_built_in_dtype(value: Any) -> bool:
    """There is one object for each, of which numpy's own pickling makes a copy."""
    dtype = getattr(sys.modules.get("numpy"), "dtype", ())
    return issubclass(type(value), dtype) and value.isbuiltin == 1


def reduce_dtype(dtype: Any) -> Reduced:
    return sys.modules["numpy"].dtype, (dtype.char,)


def is_pandas(kind: type) -> bool:
    pandas = sys.modules.get("pandas")
    return hasattr(pandas, "DataFrame") and issubclass(kind, (pandas.DataFrame, pandas.Series, pandas.Index))  # type: ignore[union-attr]


def _sharers(table: Any) -> list[Any]:
    """The parts of a pandas object that count who else uses their memory."""
    if "_mgr" in vars(table):
        return list(table._mgr.blocks)
    return [] if isinstance(table, sys.modules["pandas"].RangeIndex) else [table]


def _counter_name(sharer: Any) -> str:
    return "_references" if isinstance(sharer, sys.modules["pandas"].Index) else "refs"


def with_sharing(table: Any, reduced: Reduced, circles: dict[int, tuple[Any, list[Any]]]) -> Reduced:
    """Pickle keeps shared memory shared, but not pandas' record of it, and a write would then change both frames.

    `circles` has an empty list for each such record. Loading collects in it the record that they all get.
    """
    memberships = []
    for sharer in _sharers(table):
        counter = getattr(sharer, _counter_name(sharer), None)
        memberships.append(None if counter is None else circles.setdefault(id(counter), (counter, []))[1])
    make, arguments, state, items, pairs, setter = (*reduced, None, None, None, None)[:6]
    attrs = vars(table).get("_attrs")  # pandas would load a copy of this dict
    return make, arguments, (state, setter, memberships, attrs), items, pairs, fill_with_sharing


def fill_with_sharing(table: Any, saved: tuple[Any, Any, list[Any], Any]) -> None:
    state, setter, memberships, attrs = saved
    if state is not None:
        (setter or instances.fill_as_pickle_does)(table, state)
    if attrs is not None:
        vars(table)["_attrs"] = attrs
    for sharer, circle in zip(_sharers(table), memberships):
        name = _counter_name(sharer)
        if circle is None or getattr(sharer, name, None) is None:
            continue
        if not circle:
            circle.append(getattr(sharer, name))
            continue
        setattr(sharer, name, circle[0])
        if name == "refs":
            circle[0].add_reference(sharer)
        else:
            circle[0].add_index_reference(sharer)


def separate_tables(objects: list[Any]) -> None:
    """Format 1 has no record of which frames share memory. Under copy-on-write, copies behave the same."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    major = int(pandas.__version__.partition(".")[0])
    if major < 3 and not (major == 2 and pandas.get_option("mode.copy_on_write")):
        return
    for table in objects:
        if issubclass(type(table), (pandas.DataFrame, pandas.Series)):
            table._mgr = table._mgr.copy(deep=True)

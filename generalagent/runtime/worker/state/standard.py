"""Saves the standard library's objects that pickle refuses, or would bring back as something slightly different."""

from __future__ import annotations

import collections
import functools
import gc
import io
import itertools
import linecache
import logging
import os
import re
import struct
import sys
import threading
import types
import typing
import weakref
from typing import Any, Callable

from . import instances
from .calls import CannotSaveError, Reduced, made_then_filled

# These would pickle, but what they stand for ends with the process. By package and class, since few are imported.
_ENDS_WITH_THE_PROCESS = {
    ("threading", "Thread"): "it is a thread",
    ("_threading_local", "local"): "it is tied to this process's threads",
    ("subprocess", "Popen"): "it is a process",
    ("multiprocessing", "BaseProcess"): "it is a process",
    ("multiprocessing", "_ConnectionBase"): "it is a connection",
    ("multiprocessing", "SharedMemory"): "it is shared memory",
    ("multiprocessing", "BaseProxy"): "it lives in another process",
    ("concurrent", "Executor"): "it is a pool of workers",
    ("asyncio", "AbstractEventLoop"): "it is an event loop",
    ("tempfile", "TemporaryDirectory"): "it is a temporary folder",
    ("tempfile", "_TemporaryFileWrapper"): "it is a temporary file",
    ("weakref", "finalize"): "it is a finalizer",
    ("socket", "socket"): "it is a socket",
    ("sqlite3", "Connection"): "it is a database connection",
    ("sqlite3", "Cursor"): "it is a database cursor",
    ("builtins", "generator"): "it is a generator",
}
_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO)
_STREAMS = ("stdin", "stdout", "stderr")


def why_it_ends(value: Any) -> str | None:
    """Why no restart can keep an object, if it is of a kind that is known for that."""
    if type(value) in _FILES and not value.closed and not _stream_name(value):
        return "it is an open file"
    return _reason_for(type(value))


def _reason_for(kind: type) -> str | None:
    if issubclass(kind, BaseException):  # urllib's HTTPError is a temporary file too, if only by descent
        return None
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__)
    return next(filter(None, map(_ENDS_WITH_THE_PROCESS.get, names)), None)


def reducer_for(kind: type) -> Callable[[Any], Reduced] | None:
    if _reason_for(kind):
        return _refuse
    if issubclass(kind, logging.FileHandler):
        return _file_handler
    if issubclass(kind, property):
        return _property
    return _REDUCERS.get(kind)


def _refuse(value: Any) -> Reduced:
    raise CannotSaveError(why_it_ends(value))


def _stream_name(file: Any) -> str | None:
    return next((name for name in _STREAMS if file is getattr(sys, name)), None)


def _file(file: Any) -> Reduced:
    if _stream_name(file):
        return getattr, (sys, _stream_name(file))
    if not file.closed:
        return _refuse(file)
    mode = getattr(file, "mode", "r" if isinstance(file, io.TextIOWrapper) else "rb")
    options = {"buffering": 0} if type(file) is io.FileIO else {"encoding": getattr(file, "encoding", None)}
    return make_closed_file, (getattr(file, "name", None), mode, options)


def make_closed_file(name: Any, mode: str, options: dict[str, Any]) -> Any:
    """What `with open(…) as file` leaves behind. The file itself is never opened again."""
    with open(os.devnull, mode.replace("x", "w"), **options) as file:
        buffer: Any = getattr(file, "buffer", file)
        getattr(buffer, "raw", buffer).name = name
    return file


def _memory_file(file: Any) -> Reduced:
    reduced: Reduced = (make_closed_memory_file, (type(file),)) if file.closed else file.__reduce_ex__(5)
    return reduced


def make_closed_memory_file(kind: Any) -> Any:
    with kind() as file:
        return file


def _file_handler(handler: Any) -> Reduced:
    """A handler with no stream opens its file when it next writes."""
    state = {**vars(handler), "stream": None, "mode": "a"}
    return made_then_filled(instances.make_instance, (type(handler), object, (), None), instances.fill_some, state)


def _property(value: Any) -> Reduced:
    state = (value.fget, value.fset, value.fdel, value.__doc__, getattr(value, "__dict__", None))
    return made_then_filled(make_property, (type(value),), fill_property, state)


def make_property(kind: Any) -> Any:
    return property.__new__(kind)


def fill_property(value: Any, state: tuple[Any, ...]) -> None:
    *parts, attributes = state
    property.__init__(value, *parts)
    instances.fill_some(value, attributes or {})


def _method_wrapper(wrapper: Any) -> Reduced:
    return type(wrapper), (wrapper.__func__,), dict(getattr(wrapper, "__dict__", {})) or None


def _only_referent(view: Any) -> Any:
    return gc.get_referents(view)[0]


def _dict_view(method: Any, view: Any) -> Reduced:
    return method, (_only_referent(view),)


def _dict_iterator(iterator: Any) -> Reduced:
    """Pickle would copy what is left into a list, and later changes to the dict's values would not show."""
    copied: Reduced = iterator.__reduce__()
    rest = copied[1][0]
    for mapping in (each for each in gc.get_referents(iterator) if rest and issubclass(type(each), dict)):
        base = collections.OrderedDict if isinstance(mapping, collections.OrderedDict) else dict
        for method, direction in itertools.product((base.keys, base.values, base.items), (iter, reversed)):
            arguments = (method, direction, mapping, len(mapping) - len(rest))
            twin = make_dict_iterator(*arguments)
            if type(twin) is type(iterator) and all(map(_is_same_item, twin, rest)):
                return make_dict_iterator, arguments
    return copied


def _is_same_item(first: Any, second: Any) -> bool:
    are_pairs = type(first) is type(second) is tuple and len(first) == len(second) == 2
    return first is second or (are_pairs and first[0] is second[0] and first[1] is second[1])


def make_dict_iterator(method: Any, direction: Any, mapping: Any, used: int) -> Any:
    iterator = direction(method(mapping))
    next(itertools.islice(iterator, used, used), None)
    return iterator


def make_mapping_proxy(mapping: Any) -> Any:
    return types.MappingProxyType(mapping)


def _mapping_proxy(proxy: Any) -> Reduced:
    mapping = _only_referent(proxy)
    if type(mapping) is dict and "__module__" in mapping:  # it may be `vars` of a class
        for holder in gc.get_referrers(mapping):
            if issubclass(type(holder), type):
                return vars, (holder,)
    return make_mapping_proxy, (mapping,)


def _memory_view(view: memoryview) -> Reduced:
    is_whole = view.c_contiguous and view.nbytes == memoryview(view.obj).nbytes
    if not is_whole:
        raise CannotSaveError("it is a view of part of a buffer")
    return make_memory_view, (view.obj, view.format, view.shape, view.readonly)


def make_memory_view(owner: Any, layout: Any, shape: Any, readonly: bool) -> memoryview:
    view = memoryview(owner)
    if (view.format, view.shape) != (layout, shape):
        view = view.cast("B").cast(layout, shape)
    return view.toreadonly() if readonly else view


def target_of(reference: Any) -> Any:
    """What a weak reference or a proxy leads to, or None if that is gone."""
    if type(reference) not in weakref.ProxyTypes:
        return weakref.ref.__call__(reference)
    try:
        method = reference.__getattribute__
    except ReferenceError:
        return None
    if hasattr(method, "__self__"):
        return method.__self__
    return reference.mro()[0]  # a class's methods are not bound


def _weak_reference(reference: Any) -> Reduced:
    if type(reference) in weakref.ProxyTypes:
        callback = next(iter(gc.get_referents(reference)), None)
        return make_weak, (weakref.proxy, target_of(reference), callback)
    if type(reference) is weakref.WeakMethod:
        return make_weak, (weakref.WeakMethod, reference(), None)
    return make_weak, (weakref.ref, reference(), reference.__callback__)


def make_weak(make: Any, target: Any, callback: Any) -> Any:
    if target is not None:
        return make(target, callback)
    passing = threading.Event()  # it is gone once this returns, and so the reference is dead
    return make(passing.set if make is weakref.WeakMethod else passing)


def _weak_collection(collection: Any) -> Reduced:
    is_mapping = hasattr(collection, "items")
    items = list(collection.items() if is_mapping else collection)
    return made_then_filled(type(collection), (), fill_weak_collection, items)


def fill_weak_collection(collection: Any, items: list[Any]) -> None:
    collection.update(items)


def _lock(lock: Any) -> Reduced:
    return make_lock, (lock.locked(),)


def make_lock(is_locked: bool) -> Any:
    lock = threading.Lock()
    if is_locked:
        lock.acquire()
    return lock


def _reentrant_lock(lock: Any) -> Reduced:
    if repr(lock).startswith("<locked"):
        raise CannotSaveError("it is a lock that a thread holds")
    return threading.RLock, ()


def _match(match: Any) -> Reduced:
    for method in ("search", "match", "fullmatch"):
        for start in (match.pos, match.start()):
            arguments = (match.re, method, match.string, start, match.endpos)
            again = make_match(*arguments)
            if again and again.regs == match.regs:
                return make_match, arguments
    raise CannotSaveError("it is a match that searching again does not give")


def make_match(pattern: Any, method: str, text: Any, start: int, end: int) -> Any:
    return getattr(pattern, method)(text, start, end)


def _traceback(traceback: Any) -> Reduced:
    """Its lines come back, though not the variables of its frames."""
    frames = []
    while traceback is not None:
        code = traceback.tb_frame.f_code
        source = linecache.getlines(code.co_filename) if code.co_filename.startswith("<") else None
        frames.append((code.co_filename, code.co_name, traceback.tb_lineno or 1, source))
        traceback = traceback.tb_next
    return make_traceback, (frames,)


def make_traceback(frames: list[tuple[str, str, int, Any]]) -> Any:
    traceback = None
    for file, name, line, source in reversed(frames):
        if source:
            linecache.cache.setdefault(file, (len(source), None, source, file))
        code = compile("\n" * (line - 1) + "here()", file, "eval").replace(co_name=name)
        frame = eval(code, {"here": sys._getframe})
        traceback = types.TracebackType(traceback, frame, -1, line)
    return traceback


def _type_variable(variable: Any) -> Reduced:
    options = {name: getattr(variable, f"__{name}__", None) for name in ("bound", "covariant", "contravariant")}
    options = {name: value for name, value in options.items() if value}
    return make_type_variable, (type(variable), variable.__name__, getattr(variable, "__constraints__", ()), options)


def make_type_variable(kind: Any, name: str, constraints: Any, options: dict[str, Any]) -> Any:
    return kind(name, *constraints, **options)


def _type_alias(alias: Any) -> Reduced:
    kind: Any = type(alias)
    return functools.partial(kind, type_params=alias.__type_params__), (alias.__name__, alias.__value__)


def _local(local: Any) -> Reduced:
    return made_then_filled(threading.local, (), fill_local, dict(local.__dict__))


def fill_local(local: Any, attributes: dict[str, Any]) -> None:
    local.__dict__.update(attributes)


_REDUCERS: dict[Any, Callable[[Any], Reduced]] = {
    **dict.fromkeys(_FILES, _file),
    **dict.fromkeys((io.StringIO, io.BytesIO), _memory_file),
    **dict.fromkeys((classmethod, staticmethod), _method_wrapper),
    **dict.fromkeys((weakref.ref, weakref.WeakMethod, *weakref.ProxyTypes), _weak_reference),
    **dict.fromkeys((weakref.WeakSet, weakref.WeakKeyDictionary, weakref.WeakValueDictionary), _weak_collection),
    **{getattr(typing, name, None): _type_variable for name in ("TypeVar", "ParamSpec", "TypeVarTuple")},
    **{
        type(getattr(kind(), name)()): functools.partial(_dict_view, getattr(kind, name))
        for kind in (dict, collections.OrderedDict)
        for name in ("keys", "values", "items")
    },
    **{
        type(direction(view)): _dict_iterator
        for mapping in ({0: 0}, collections.OrderedDict({0: 0}))
        for view in (mapping.keys(), mapping.values(), mapping.items())
        for direction in (iter, reversed)
    },
    getattr(typing, "TypeAliasType", None): _type_alias,
    typing.ForwardRef: lambda reference: (typing.ForwardRef, (reference.__forward_arg__,)),
    types.MethodType: lambda method: (types.MethodType, (method.__func__, method.__self__)),
    types.GetSetDescriptorType: lambda member: (find_descriptor, (member.__objclass__, member.__name__)),
    types.MappingProxyType: _mapping_proxy,
    types.TracebackType: _traceback,
    functools.cached_property: lambda value: (functools.cached_property, (value.func,), {"attrname": value.attrname}),
    memoryview: _memory_view,
    re.Match: _match,
    struct.Struct: lambda layout: (struct.Struct, (layout.format,)),
    threading.local: _local,
    type(threading.Lock()): _lock,
    type(threading.RLock()): _reentrant_lock,
}


def find_descriptor(kind: type, name: str) -> Any:
    return vars(kind)[name]

"""Saves functions that no import would bring back, with their real globals, shared cells and caches."""

from __future__ import annotations

import builtins
import contextlib
import functools
import gc
import sys
import types
from typing import Any, Callable

from . import code, imported
from .calls import Reduced, made_then_filled

CACHE_WRAPPER = type(functools.lru_cache(None)(len))
_ATTRIBUTES = ("__defaults__", "__kwdefaults__", "__dict__", "__doc__", "__module__", "__qualname__")
_MOST_REPLAYED = 1_000_000  # calls, to bring a cache's counts of hits and misses back


def reduce_function(function: Any, loose_modules: dict[int, types.ModuleType]) -> Reduced:
    names = function.__globals__
    home = imported.module_of_globals.get(id(names)) or loose_modules.get(id(names), names)
    state = {name: getattr(function, name) for name in _ATTRIBUTES}
    if getattr(function, "__annotate__", None):  # from Python 3.14, annotations are worked out on demand
        state["__annotate__"] = function.__annotate__
    else:
        state["__annotations__"] = function.__annotations__
    if getattr(function, "__type_params__", None):
        state["__type_params__"] = function.__type_params__
    # The home comes first, since code from another Python is compiled from that module's file.
    arguments = (home, function.__code__, function.__name__, function.__closure__)
    return made_then_filled(make_function, arguments, fill_function, state)


def make_function(home: Any, body: types.CodeType, name: str, closure: Any) -> types.FunctionType:
    names = home if isinstance(home, dict) else vars(home)
    names.setdefault("__builtins__", builtins)
    if names is imported.block_variables():
        code.track(body)
    return types.FunctionType(body, names, name, None, closure)


def fill_function(function: types.FunctionType, state: dict[str, Any]) -> None:
    for name, value in state.items():
        setattr(function, name, value)


def reduce_cell(cell: types.CellType) -> Reduced:
    try:
        return made_then_filled(make_cell, (), fill_cell, (cell.cell_contents,))
    except ValueError:  # it is empty
        return make_cell, ()


def make_cell() -> types.CellType:
    return types.CellType()


def fill_cell(cell: types.CellType, state: tuple[Any]) -> None:
    cell.cell_contents = state[0]


def reduce_loose_module(module: types.ModuleType) -> Reduced:
    names = imported.globals_of(module)
    name = names.get("__name__", "")
    state = {key: value for key, value in names.items() if key != "__builtins__"}
    return made_then_filled(make_loose_module, (name, sys.modules.get(name) is module), fill_loose_module, state)


def make_loose_module(name: str, is_listed: bool) -> types.ModuleType:
    module = types.ModuleType(name)
    if is_listed:
        sys.modules[name] = module
    return module


def fill_loose_module(module: types.ModuleType, state: dict[str, Any]) -> None:
    vars(module).update(state)


def reduce_cached(wrapper: Any) -> Reduced:
    """An `lru_cache` keeps its results, since calling the function again might give others."""
    attributes = {name: value for name, value in vars(wrapper).items() if name != "cache_parameters"}
    state = {"attributes": attributes, **read_cache(wrapper)}
    return made_then_filled(make_cached, (wrapper.cache_info().maxsize, _is_typed(wrapper)), fill_cached, state)


def read_cache(wrapper: Any) -> dict[str, Any]:
    """Its counts, keys and results. A cache may hold very many, so no object is made for an ordinary entry."""
    counts = wrapper.cache_info()
    typed = _is_typed(wrapper)
    entries = _cache_entries(wrapper, counts)
    return {
        "keys": [_portable(key, typed) for key, _ in entries],
        "results": [result for _, result in entries],
        "hits": counts.hits,
        "misses": counts.misses,
    }


def _portable(key: Any, typed: bool) -> Any:
    """A lone argument or a tuple of arguments stays as it is. Any other key becomes `[arguments, keywords]`."""
    if type(key) is not tuple or not (typed or id(_keyword_mark()) in map(id, key)):
        return key
    return list(_arguments_in(key, typed))


def _call_with(wrapper: Any, key: Any) -> None:
    """Make the call that a portable key stands for."""
    if type(key) is list:
        arguments, keywords = key
        wrapper(*arguments, **keywords)
    elif type(key) is tuple:
        wrapper(*key)
    else:
        wrapper(key)


def _is_typed(wrapper: Any) -> bool:
    """Python 3.8 cannot be asked. But a typed key holds each argument's class, and so adds a reference to it."""
    if hasattr(wrapper, "cache_parameters"):
        return bool(wrapper.cache_parameters()["typed"])
    if wrapper.cache_info().maxsize == 0:  # it makes no key, and would call its function
        return False
    probe = _KeyProbe()
    references = sys.getrefcount(_KeyProbe)
    with contextlib.suppress(LookupError):
        wrapper(probe)
    return probe.references > references


class _KeyProbe:
    """An argument that ends the call as its key is hashed, before the cache has counted or stored anything."""

    references = 0  # to this class, at that moment

    def __hash__(self) -> int:
        self.references = sys.getrefcount(_KeyProbe)
        raise LookupError


def function_behind(wrapper: Any) -> types.FunctionType | None:
    """The function that a cache calls, if it is written in Python. `__wrapped__` may have been set to another."""
    counts = wrapper.cache_info()
    entries = 0 if counts.maxsize is None else 2 * counts.currsize
    return next((each for each in _insides(wrapper)[entries:] if type(each) is types.FunctionType), None)


def _cache_entries(wrapper: Any, counts: Any) -> list[tuple[Any, Any]]:
    """Keys and results, the least recently used first. Only the garbage collector is shown them."""
    if not counts.currsize:
        return []
    inside = _insides(wrapper)
    if counts.maxsize is None:
        return list(next(each for each in inside if type(each) is dict and each is not vars(wrapper)).items())
    return list(zip(inside[0 : 2 * counts.currsize : 2], inside[1 : 2 * counts.currsize : 2]))


def _insides(wrapper: Any) -> list[Any]:
    """What a cache holds. One with a limit begins with each key and its result."""
    return [each for each in gc.get_referents(wrapper) if each is not CACHE_WRAPPER and not _is_link_type(each)]


def _is_link_type(value: Any) -> bool:
    return type(value) is type and value.__name__ == "_lru_list_elem"


@functools.lru_cache(None)
def _keyword_mark() -> object:
    """What stands between the positional arguments and the keywords in a cache's key."""
    probe: Any = functools.lru_cache(None)(dict)
    probe(a=1)
    ((key, _),) = _cache_entries(probe, probe.cache_info())
    mark: object = key[0]
    return mark


def _arguments_in(key: Any, typed: bool) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if type(key) is not tuple:
        return (key,), {}
    count = next((index for index, part in enumerate(key) if part is _keyword_mark()), None)
    if count is None:
        return key[: len(key) // 2] if typed else key, {}
    pairs = key[count + 1 :]
    if typed:  # a type follows for each argument
        pairs = pairs[: (len(pairs) - count) // 3 * 2]
    return key[:count], dict(zip(pairs[::2], pairs[1::2]))


def make_cached(most: int | None, typed: bool) -> Any:
    """The cache calls a `partial`, which `fill_cached` can aim first at the saved results and then at the function."""
    return functools.lru_cache(most, typed)(functools.partial(dict))


def fill_cached(wrapper: Any, state: dict[str, Any]) -> None:
    partial = wrapper.__wrapped__

    def redirect(function: Any) -> None:
        partial.__setstate__((function, (), {}, None))

    replay(wrapper, state, redirect)
    redirect(state["attributes"]["__wrapped__"])
    vars(wrapper).update(state["attributes"])


def replay(wrapper: Any, state: dict[str, Any], redirect: Callable[[Any], None]) -> None:
    """Fill an empty cache with what `read_cache` gave. `redirect` makes the cache call another function."""
    keys = state["keys"]
    results = iter(state["results"])
    redirect(lambda *arguments, **keywords: next(results))
    for key in keys:
        _call_with(wrapper, key)
    redirect(_fail)
    with contextlib.suppress(LookupError):  # the last key is not equal to itself, or its hash has changed
        for _ in range(min(state["hits"], _MOST_REPLAYED) if keys else 0):
            _call_with(wrapper, keys[-1])
    for _ in range(min(state["misses"] - len(keys), _MOST_REPLAYED)):
        with contextlib.suppress(LookupError):  # a call that fails counts as a miss, and stores nothing
            wrapper(wrapper)


def _fail(*arguments: Any, **keywords: Any) -> None:
    raise LookupError

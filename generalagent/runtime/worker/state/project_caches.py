"""Keeps what the `lru_cache`s in the project's modules hold, by filling the caches that the next import makes."""

from __future__ import annotations

import contextlib
import types
import warnings
from typing import Any, Callable, Iterator

from . import functions, graph
from .contents import Patch
from .stand_ins import StandIn


class CachePatch(Patch):
    """Its values are those of `functions.read_cache`."""

    def apply(self, target: Any) -> None:
        function = functions.function_behind(target)
        if function is None:
            return
        state = _usable(self.values, target)
        target.cache_clear()
        with _redirecting(function) as redirect:
            functions.replay(target, state, redirect)

    def undoing(self, target: Any) -> Patch:
        return CachePatch(self.address, self.label, functions.read_cache(target), [])

    def pieces(self) -> list[Patch]:
        return [self]


def why_it_is_lost(wrapper: Any) -> str | None:
    if wrapper.cache_info().currsize and functions.function_behind(wrapper) is None:
        return "its cached results are not those of a Python function"
    return None


def _usable(saved: dict[str, Any], wrapper: Any) -> dict[str, Any]:
    """A result with a stand-in inside would be handed out for ever. It gives way to the import's, or to a new call."""
    if not _holds_stand_in(saved):
        return saved
    fresh = functions.read_cache(wrapper)
    keys = []
    results = []
    for key, result in zip(saved["keys"], saved["results"]):
        if not _holds_stand_in([key, result]):
            keys.append(key)
            results.append(result)
        elif key in fresh["keys"]:
            keys.append(key)
            results.append(fresh["results"][fresh["keys"].index(key)])
    return {**saved, "keys": keys, "results": results}


def _holds_stand_in(value: Any) -> bool:
    walked = graph.Group()
    walked.walk("", [value])
    return StandIn in walked.kinds


@contextlib.contextmanager
def _redirecting(function: types.FunctionType) -> Iterator[Callable[[Any], None]]:
    """Gives a way to send the function's calls elsewhere, for now. Only a call can put a result into a cache."""
    body = function.__code__
    defaults = function.__kwdefaults__

    def redirect(answer: Any) -> None:
        function.__kwdefaults__ = {"_redirected_to": answer}

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns if the function is a generator
        function.__code__ = _redirected.__code__.replace(co_freevars=body.co_freevars)
        try:
            yield redirect
        finally:
            function.__code__ = body
            function.__kwdefaults__ = defaults


def _redirected(*arguments: Any, _redirected_to: Any, **keywords: Any) -> Any:
    return _redirected_to()

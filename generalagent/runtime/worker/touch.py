"""Works out which variables a block could use or change. When in doubt, the answer is all of them."""

from __future__ import annotations

import inspect
import re
import sys
import types
from typing import Any

from .pickling import live_code, nested_code

# Ways to reach a variable without naming it.
_INDIRECT = {
    *("globals", "locals", "vars", "dir", "eval", "exec", "__main__", "modules", "__globals__", "f_globals"),
    *("f_locals", "_getframe", "currentframe", "get_objects", "get_referrers"),
}
_WORD = re.compile(r"[^\W\d]\w*")
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>")
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _mentions(code: types.CodeType) -> set[str]:
    """Names in the code, and words in its strings, as in `df.query("a > @limit")`."""
    names: set[str] = set()
    for inner in nested_code(code):
        names.update(inner.co_names)
        for constant in inner.co_consts:
            if constant == ("*",):  # from somewhere import *
                names.add("globals")
            elif isinstance(constant, str):
                names.update(set(_WORD.findall(constant)) - (_INDIRECT - {"__main__"}))
    return names


def _private_functions(variables: dict[str, Any]) -> dict[str, types.CodeType]:
    """Functions that only their variable holds, and that leave nothing behind. Only their name can run them."""
    probe = {"": lambda: None}
    alone = sys.getrefcount(probe[""])
    found = {}
    for name in variables:
        if type(variables[name]) is types.FunctionType and sys.getrefcount(variables[name]) == alone:
            code, *inner = nested_code(variables[name].__code__)
            if not code.co_flags & _RESUMABLE and all(each.co_name in _COMPREHENSIONS for each in inner):
                found[name] = code
    return found


def reachable(codes: list[types.CodeType], variables: dict[str, Any]) -> set[str] | None:
    """The names that running `codes` could touch, through the functions that it calls too. None means any."""
    private = _private_functions(variables)
    accounted = {id(inner) for code in private.values() for inner in nested_code(code)}
    # Methods, callbacks and generators can be run by anything, so what they mention always counts.
    pending = codes + [code for code in list(live_code.values()) if id(code) not in accounted]
    names: set[str] = set()
    while pending:
        new = _mentions(pending.pop()) - names
        names |= new
        pending += [private[name] for name in new if name in private]
    return None if names & _INDIRECT else names

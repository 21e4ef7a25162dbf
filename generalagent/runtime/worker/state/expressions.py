"""Saves sympy's expressions as they stand. Their own pickling builds each one anew, which evaluates it."""

from __future__ import annotations

import sys
from typing import Any

from . import instances
from .calls import Call, Reduced, made_then_filled


def is_compound(value: Any) -> bool:
    """Whether it is made of other expressions. Symbols and numbers have pickling of their own, which is exact."""
    basic = getattr(sys.modules.get("sympy.core.basic"), "Basic", None)
    kind: Any = type(value)
    if basic is None or not issubclass(kind, basic) or instances.layout_of(kind) is None:
        return False
    is_built_from_args = kind.__getnewargs__ is basic.__getnewargs__ and not hasattr(kind, "__getnewargs_ex__")
    return is_built_from_args and bool(value.args)


def reduce_compound(expression: Any) -> Reduced:
    kind = type(expression)
    layout = instances.layout_of(kind)
    assert layout
    contents = instances.contents_of(expression, layout)
    slots = contents["slots"]
    slots["_mhash"] = None  # the cached hash may depend on addresses in this process
    if slots.get("_assumptions") is kind.default_assumptions:
        slots["_assumptions"] = Call(getattr, kind, "default_assumptions")
    make, arguments = instances.reduce_empty(expression, layout)
    return made_then_filled(make, arguments, instances.fill_contents, contents)

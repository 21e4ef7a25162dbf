"""Awaits what a user's function gave, and lets the code in it find out that it is being waited for."""

import asyncio
import inspect
from contextvars import ContextVar
from typing import Any

_awaited: set[object] = set()
_inside: ContextVar[object] = ContextVar("inside", default=None)  # a task inherits it from its starter


async def resolved(value: Any) -> Any:
    """The result of a user's function, whether that was sync or async."""
    if not inspect.isawaitable(value):
        return value
    mark = value if isinstance(value, asyncio.Task) else object()
    outer = _inside.get()
    _awaited.add(mark)
    _inside.set(mark)
    try:
        return await value
    finally:
        _inside.set(outer)
        _awaited.discard(mark)


def is_awaited_by_us() -> bool:
    """Whether this task runs, or was started by, a user's function that has not returned."""
    return not _awaited.isdisjoint([asyncio.current_task(), _inside.get()])

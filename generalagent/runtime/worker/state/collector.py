"""Pauses the garbage collector while state is saved or loaded, and remembers whether the blocks want it on."""

from __future__ import annotations

import contextlib
import gc
from typing import Iterator

_after_pause: bool | None = None  # whether it is to be on once the pause ends; None outside a pause


@contextlib.contextmanager
def paused() -> Iterator[None]:
    global _after_pause
    _after_pause = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        wanted = _after_pause
        _after_pause = None
        set_enabled(wanted)


def is_enabled() -> bool:
    """As a block would find it."""
    return gc.isenabled() if _after_pause is None else _after_pause


def set_enabled(wanted: bool) -> None:
    """During a pause, this takes effect when the pause ends."""
    global _after_pause
    if _after_pause is not None:
        _after_pause = wanted
    elif wanted:
        gc.enable()
    else:
        gc.disable()

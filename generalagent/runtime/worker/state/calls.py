"""The pieces from which reducers are built."""

from __future__ import annotations

from typing import Any, Callable, Tuple

Reduced = Tuple[Any, ...]  # what `__reduce__` gives


class CannotSaveError(Exception):
    """Raised by a reducer. Its text tells the user why."""


class Call:
    """Pickles as a call that is made when the pickle loads."""

    __slots__ = ("reduced",)

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.reduced = (function, arguments)


def made_then_filled(
    make: Callable[..., Any], arguments: tuple[Any, ...], fill: Callable[[Any, Any], None], state: Any
) -> Reduced:
    """The object exists before its state is loaded, so the state may refer back to it."""
    return make, arguments, state, None, None, fill


def fill_nothing(made: Any, state: Any) -> None:
    """For a state made of `Call`s, which have done their work by now."""


def reason_of(error: BaseException) -> str:
    return str(error).partition("\n")[0][:200] or type(error).__name__

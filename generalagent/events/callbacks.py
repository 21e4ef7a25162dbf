"""Callbacks: an object's `on_…` methods or a mapping's functions, sync or async, each called with one event."""

import inspect
import logging
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace

from generalagent.events.bus import Listener, resolved
from generalagent.events.types import Event

METHODS = {  # by an event's `type`
    "turn_started": "on_agent_start",
    "model_started": "on_llm_start",
    "model_finished": "on_llm_end",
    "action_started": "on_tool_start",
    "action_finished": "on_tool_end",
    "turn_finished": "on_agent_end",
    "turn_failed": "on_agent_error",
}


def listeners_for(callbacks: object) -> list[Listener]:
    """`callbacks` is None, an object, a mapping, or a list of them."""
    objects = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
    return [_listener(_checked(each)) for each in objects if each is not None]


def _checked(callbacks: object) -> object:
    """One of a wrong shape would otherwise never be called, with no word of why."""
    names = ", ".join(METHODS.values())
    if isinstance(callbacks, type):
        raise TypeError(f"callbacks takes an instance, such as {callbacks.__name__}(), and not the class.")
    given = callbacks
    if isinstance(callbacks, Mapping):
        unknown = [name for name in callbacks if name not in METHODS.values()]
        if unknown:
            raise TypeError(f"There is no callback named {unknown[0]!r}. They are: {names}.")
        given = SimpleNamespace(**callbacks)
    elif not any(hasattr(callbacks, name) for name in METHODS.values()):
        raise TypeError(f"callbacks takes a mapping or an object with some of {names}. {callbacks!r} has none.")
    for name in METHODS.values():
        _check_method(name, getattr(given, name, None))
    return given


def _check_method(name: str, method: object) -> None:
    if method is None:
        return
    if not callable(method):
        raise TypeError(f"The callback {name} must be a function, not {method!r}.")
    try:
        inspect.signature(method).bind("event")
    except ValueError:  # a built-in function may have no signature
        return
    except TypeError:
        raise TypeError(f"The callback {name} must take one argument, the event.") from None


def _listener(callbacks: object) -> Listener:
    async def finish(name: str, pending: Awaitable[object]) -> None:
        with _contained(name):
            await resolved(pending)

    def listen(event: Event) -> object:
        name = METHODS.get(event.type)
        if name is None:
            return None
        method = getattr(callbacks, name, None)
        if method:
            with _contained(name):
                pending = method(event)
                if inspect.isawaitable(pending):
                    return finish(name, pending)
        return None

    return listen


@contextmanager
def _contained(name: str) -> Iterator[None]:
    """A callback only watches, so its fault must not cost the turn."""
    try:
        yield
    except Exception:
        logging.getLogger("generalagent").exception("The callback %s failed", name)

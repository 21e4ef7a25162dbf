"""Callbacks: an object's `on_…` methods, sync or async, each called with one event."""

import inspect
import logging
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager

from generalagent import events
from generalagent.events.bus import Listener

METHODS: dict[type[events.Event], str] = {
    events.TurnStarted: "on_agent_start",
    events.ModelStarted: "on_llm_start",
    events.ModelFinished: "on_llm_end",
    events.ActionStarted: "on_tool_start",
    events.ActionFinished: "on_tool_end",
    events.TurnFinished: "on_agent_end",
    events.TurnFailed: "on_agent_error",
}


def listeners_for(callbacks: object) -> list[Listener]:
    """`callbacks` is None, an object, or a list of them."""
    objects = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
    return [_listener(each) for each in objects if each is not None]


def _listener(callbacks: object) -> Listener:
    async def finish(name: str, pending: Awaitable[object]) -> None:
        with _contained(name):
            await pending

    def listen(event: events.Event) -> object:
        name = METHODS.get(type(event))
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

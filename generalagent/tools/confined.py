"""Makes tools of the built-in web functions, which keep to the sandbox."""

import asyncio
import contextvars
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
_KEEPING: list[Callable[..., Any]] = []  # not an attribute, which a user's wrapper would inherit


def keeping_to_sandbox(function: F) -> F:
    """Mark a function that reaches nothing except through `http.fetch`."""
    _KEEPING.append(function)
    return function


def keeps_to_sandbox(function: object) -> bool:
    return any(function is each for each in _KEEPING)


def off_the_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """In a sandbox it runs in a thread, since the event loop must be free to ask the user about a host."""

    @functools.wraps(function)
    def execute(*arguments: Any, **keywords: Any) -> Any:
        from generalagent.runtime.sandbox.network import current_network

        if current_network.get() is None:
            return function(*arguments, **keywords)
        return _in_thread(functools.partial(function, *arguments, **keywords))

    return execute


async def _in_thread(work: Callable[[], Any]) -> Any:
    """Not in the loop's own pool, for which an interrupted turn would have to wait."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(outcome)

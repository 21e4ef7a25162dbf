"""Turns events into plain text, for `Agent.run` and for pipes."""

import sys
from collections.abc import Callable

from generalagent import events
from generalagent.common.text import listed, printable
from generalagent.events.types import Event, FilesChanged

WHY_STOPPED = {
    "max_steps": "Stopped at the step limit (--max-steps).",
    "max_cost": "Stopped at the cost limit (--max-cost).",
    "repeating": "Stopped, because the model keeps repeating an action that fails.",
}


def remark(event: Event) -> str:
    """What the agent itself has to say, as one line."""
    match event:
        case events.Notice():
            return event.text
        case events.Retrying():
            return f"{event.reason} Trying again in {event.seconds:.1f} s."
        case FilesChanged():
            return _about_files(event)
    return ""


def _about_files(event: FilesChanged) -> str:
    sentences = []
    if event.paths:
        sentences.append(f"Files changed: {listed(event.paths)}.")
    if event.outside:
        sentences.append(f"Changed beyond undo's reach: {listed(event.outside)}.")
    return " ".join(sentences)


class Printer:
    """A listener that gives `write` the turn's text and then None. Remarks go to stderr."""

    def __init__(self, write: Callable[[str | None], object] | None) -> None:
        self._write = write
        self._line_open = False

    def __call__(self, event: Event) -> object:
        if isinstance(event, events.Text | events.Output):
            return self._send(event.text)
        if isinstance(event, events.ActionFinished) and not event.seconds:  # it never ran, so nothing came live
            return self._send(event.output + "\n")
        if isinstance(event, events.TurnFinished | events.TurnFailed):
            return self._write(None) if self._write else None
        pending = None  # what an async `write` returns, for the bus to await
        if self._line_open and not isinstance(event, events.Reasoning):
            pending = self._send("\n")
        self._print_remark(event)
        return pending

    def _print_remark(self, event: Event) -> None:
        line = remark(event)
        # Silence does not extend to a warning that work was lost.
        is_warning = isinstance(event, events.Notice) and event.warning
        if line and (self._write or is_warning):
            print(printable(line), file=sys.stderr)

    def _send(self, text: str) -> object:
        self._line_open = not text.endswith("\n")
        return self._write(text) if self._write else None


def to_stdout(text: str | None) -> None:
    if text:
        print(printable(text), end="", flush=True)

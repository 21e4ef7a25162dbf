"""Turns events into plain text, for `Agent.run` and for pipes."""

import sys
from collections.abc import Callable

from generalagent import events
from generalagent.common.text import listed, printable


def remark(event: events.Event) -> str:
    """What the agent itself has to say, as one line."""
    match event:
        case events.Notice():
            return event.text
        case events.Retrying():
            return f"{event.reason} Trying again in {event.seconds:.1f} s."
        case events.FilesChanged():
            changed = f"Files changed: {listed(event.paths)}. " if event.paths else ""
            return (
                changed + (f"Changed beyond undo's reach: {listed(event.outside)}." if event.outside else "")
            ).strip()
    return ""


class Printer:
    """A listener that gives `write` the turn's text and then None. Remarks go to stderr."""

    def __init__(self, write: Callable[[str | None], object] | None) -> None:
        self._write = write
        self._line_open = False

    def __call__(self, event: events.Event) -> object:
        if isinstance(event, events.Text | events.Output):
            return self._send(event.text)
        if isinstance(event, events.ActionFinished) and not event.seconds:  # it never ran, so nothing came live
            return self._send(event.output + "\n")
        if isinstance(event, events.TurnFinished | events.TurnFailed):
            return self._write(None) if self._write else None
        ended = self._send("\n") if self._line_open and not isinstance(event, events.Reasoning) else None
        # Silence does not extend to a warning that work was lost.
        if (line := remark(event)) and (self._write or getattr(event, "warning", False)):
            print(printable(line), file=sys.stderr)
        return ended

    def _send(self, text: str) -> object:
        self._line_open = not text.endswith("\n")
        return self._write(text) if self._write else None


def to_stdout(text: str | None) -> None:
    if text:
        print(printable(text), end="", flush=True)

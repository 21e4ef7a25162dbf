"""Shows a turn's events on a terminal."""

import asyncio
import re
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager

from generalagent import events
from generalagent.common.text import counted, one_line, printable, visible
from generalagent.events.plain_text import remark
from generalagent.terminal.code import Code
from generalagent.terminal.page import Page
from generalagent.terminal.prose import Prose

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAME = 0.03
# Blocks that are better seen as their preview or their result, and results that are meant for the model alone.
_HELD = re.compile(r"(file|ask|retrieve)\b", re.IGNORECASE)
_ENDINGS = {"interrupted": "Interrupted.", "max_steps": "Stopped at the step limit (--max-steps)."}


class Screen:
    """A listener for events. Use it inside `watching`, which shows what is buffered and turns the spinner."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._prose, self._thoughts = Prose(page), Prose(page, "dim")
        self._thinking = False
        self._code: Code | None = None  # inside a fenced block
        self._held: list[events.Text] | None = None
        self._streamed: list[str] = []  # the lines of the latest block that was shown
        self._display: events.Display = "whole"
        self._carriage = False
        self._activity, self._since = "", 0.0
        self._written = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._doing("Thinking")
        ticker = asyncio.create_task(self._tick())
        try:
            yield
        finally:
            ticker.cancel()
            self._settle()
            self._page.flush()

    async def _tick(self) -> None:
        shown = ""
        while True:
            await asyncio.sleep(_FRAME)
            now, passing = time.monotonic(), ""
            if self._activity and now - self._written > 0.2:
                passing = f"{_SPINNER[int(now * 10) % 10]} {self._activity} {now - self._since:.0f} s"
            if passing != shown or now - self._written < 1:
                self._page.flush(shown := passing)

    def _doing(self, activity: str) -> None:
        self._activity, self._since = activity, time.monotonic()

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Text):
            self._text(event)
        elif isinstance(event, events.Reasoning):
            self._thinking, self._written = True, time.monotonic()
            self._thoughts.feed(event.text)
        elif isinstance(event, events.Progress):
            self._activity = one_line(event.text, 200)
            self._page.flush(self._activity)
        else:
            self._other(event)
            self._written = time.monotonic()
            self._page.flush()

    def _other(self, event: events.Event) -> None:
        page = self._page
        match event:
            case events.ModelStarted():
                self._settle()
                self._streamed = []
                page.gap()
                self._doing("Thinking")
            case events.ModelFinished():  # a slow save may come next
                self._prose.finish()
            case events.ActionProposed():
                self._held = None
                self._settle()
                self._doing("")
                self._preview(event)
            case events.ActionStarted():
                self._display = event.display
                self._doing(f"Running {visible(event.name)}")
            case events.Output() if self._display in ("whole", "question"):
                self._output(event.text)
            case events.ActionFinished():
                self._held = None
                self._settle()
                self._finished(event)
            case events.Notice() | events.Retrying() | events.FilesChanged():
                self._settle()
                if isinstance(event, events.FilesChanged):
                    page.gap()
                alarming = isinstance(event, events.Retrying) or getattr(event, "warning", False)
                page.paragraph(remark(event), "yellow" if alarming else "dim")
            case events.TurnFinished() if ending := _ENDINGS.get(event.result.stop_reason):
                self._settle()
                page.line(ending, "yellow")

    def _text(self, event: events.Text) -> None:
        if self._thinking:
            self._thinking = False
            self._thoughts.finish()
            self._page.gap()
        info = event.text.lstrip(" \t-*+0123456789.)").lstrip("`~").strip() if event.part == "fence" else ""
        if self._held is None and not self._code and _HELD.match(info) and "```" in event.text:
            self._prose.finish()
            self._held = []
            self._doing(f"Writing {one_line(info, 60)}")
        if self._held is not None:
            self._held.append(event)
        else:
            self._written = time.monotonic()
            self._show(event, info)

    def _show(self, event: events.Text, info: str = "") -> None:
        if event.part == "prose":
            self._prose.feed(event.text)
        elif event.part == "code" and self._code:
            line = event.text[:-2] + "\n" if event.text.endswith("\r\n") else event.text
            self._streamed.append(line)
            self._code.write(line)
        elif self._code:
            self._code = None
            self._rule("")
        else:
            self._prose.finish()
            self._code, self._streamed = Code(self._page, info.partition(" ")[0]), []
            self._rule(info)

    def _rule(self, title: str) -> None:
        label = f"── {visible(title)} " if title else ""
        self._page.end_line()
        self._page.write(label + "─" * (min(self._page.width, 40) - len(label)) + "\n", "dim")

    def _settle(self) -> None:
        """Write out whatever was waiting for more text."""
        held, self._held = self._held or [], None
        for event in held:  # it turned out to be no action
            self._show(event, event.text.strip("`~ \r\n") if event.part == "fence" else "")
        self._thoughts.finish()
        self._prose.finish()
        self._code, self._thinking = None, False
        self._page.end_line()

    def _preview(self, action: events.ActionProposed) -> None:
        streamed, self._streamed = "".join(self._streamed), []
        body = action.input.partition("\n")[2].rpartition("\n")[0] if action.preview == action.input else action.preview
        if action.preview and textwrap.dedent(streamed).strip() != textwrap.dedent(body).strip():
            if "\n" not in action.preview and action.language == "text":
                self._page.line(f"{visible(action.name)}: {visible(action.preview)}", "cyan")
                return
            self._rule(action.name)
            Code(self._page, action.language).write(action.preview)
            self._rule("")

    def _output(self, text: str) -> None:
        if self._display == "question":
            self._prose.feed(text)
            return
        # A lone carriage return redraws its line, as a progress bar expects.
        text = "\r" * self._carriage + text
        self._carriage = text.endswith("\r")
        first, *redrawn = re.split(r"\r(?!\n)", text.rstrip("\r"))
        self._page.write(printable(first))
        for line in redrawn:
            self._page.write(("\r\x1b[K" if self._page.is_live else "\n") + printable(line))

    def _finished(self, event: events.ActionFinished) -> None:
        done, name = event.status == "done", visible(event.name)
        if event.status == "declined":
            self._page.line("Declined.", "dim")
        elif not done:
            if self._display in ("size", "nothing") or not event.seconds:
                self._page.line(event.output)
            self._page.line(f"✗ {name} {event.status.replace('timeout', 'timed out')} · {event.seconds:.1f} s", "red")
        elif self._display in ("whole", "size"):
            size = f" · {counted(event.output.count(chr(10)) + 1, 'line')}" if self._display == "size" else ""
            self._page.line(f"✓ {name}{size} · {event.seconds:.1f} s", "dim green")
        self._display = "whole"
        self._carriage = False
        self._doing("Thinking")

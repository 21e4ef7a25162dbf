"""Shows a turn's events on a terminal."""

import re
import textwrap
from collections.abc import Collection

from generalagent import events
from generalagent.common.text import counted, one_line, printable, visible
from generalagent.events.plain_text import WHY_STOPPED
from generalagent.runtime.capture import RESULT_LIMIT
from generalagent.terminal.code import Highlighter
from generalagent.terminal.folding import LiveTail, show_folded
from generalagent.terminal.page import Page, Row
from generalagent.terminal.prose import RULE_WIDTH, Prose
from generalagent.terminal.remarks import show_remark
from generalagent.terminal.spinner import Spinner

_ENDINGS = {"interrupted": "Interrupted.", **WHY_STOPPED}
_LIST_MARGIN = " \t-*+0123456789.)"
_TAG = re.compile(r"\w+")


class Screen:
    """A listener for events. `attending.py` shows what it buffers, and its passing `rows`."""

    def __init__(self, page: Page, held_tags: Collection[str]) -> None:
        self._page = page
        self._held_tags = held_tags  # of blocks that are better seen as their preview or their result
        self._spinner = Spinner()
        self._spinner.begin("Thinking")
        self._tail: LiveTail | None = None  # of the running action, if its output is to be folded
        self._prose = Prose(page)
        self._thoughts = Prose(page, "dim")
        self._is_thinking = False
        self._code: Highlighter | None = None  # inside a fenced block
        self._held: list[events.Text] = []  # the reply's blocks that are held back
        self._is_holding = False  # inside one of those
        self._streamed: list[list[str]] = []  # the lines of each block of the reply that was shown
        self._display: events.Display = "whole"  # of the action that is running
        self._pending_return = ""  # a carriage return that ended the latest output, and may precede a newline

    def rows(self) -> list[Row]:
        return [*(self._tail.rows() if self._tail else ()), *self._spinner.rows()]

    def finish(self) -> None:
        self._settle()
        self._page.flush()

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Text):
            self._text(event)
        elif isinstance(event, events.Reasoning):
            self._is_thinking = True
            self._spinner.note_write()
            self._thoughts.feed(event.text)
        elif isinstance(event, events.Progress):
            self._spinner.report(visible(one_line(event.text, 200)))
            if not event.text:  # a question comes next
                self._page.end_line()
            self._page.flush()
        else:
            self._other(event)
            if not self._tail:
                self._spinner.note_write()
            self._page.flush()

    def _other(self, event: events.Event) -> None:
        match event:
            case events.ModelStarted():
                self._settle()
                self._streamed = []
                self._page.gap()
                self._spinner.begin("Thinking")
            case events.ModelFinished():  # a slow save may come next
                self._prose.finish()
            case events.ActionProposed():
                self._drop_held()
                self._settle()
                self._spinner.begin("")
                self._preview(event)
            case events.ActionStarted(display="sub_agent"):
                self._settle()
                self._page.line("A sub-agent takes this on.", "dim")
            case events.ActionStarted():
                self._display = event.display
                self._tail = LiveTail() if event.display == "whole" and self._page.is_live else None
                self._spinner.begin(f"Running {visible(event.name)}")
            case events.Output() if self._display == "question":
                self._prose.feed(event.text)
            case events.Output() if self._display == "whole":
                self._output(event.text)
            case events.ActionFinished():
                self._drop_held()
                self._settle()
                self._finished(event)
            case events.Steered():
                self._settle()
                self._page.gap()
                self._page.line(f"> {event.text}", "bold")
            case events.FilesChanged():
                self._settle()
                self._page.gap()
                show_remark(event, self._page)
            case events.Notice() | events.Retrying():
                self._settle()
                show_remark(event, self._page)
            case events.TurnFinished() if event.result.stop_reason in _ENDINGS:
                self._settle()
                self._page.line(_ENDINGS[event.result.stop_reason], "yellow")

    # The reply

    def _text(self, event: events.Text) -> None:
        if self._is_thinking:
            self._is_thinking = False
            self._thoughts.finish()
            self._page.gap()
        info = ""
        if event.part == "fence":
            info = event.text.lstrip(_LIST_MARGIN).lstrip("`~").strip()
            if self._opens_held_block(event.text, info):
                self._prose.finish()
                self._is_holding = True
                self._held.append(event)
                self._spinner.begin(f"Writing {one_line(info, 60)}")
                return
        if self._is_holding:
            self._held.append(event)
            self._is_holding = event.part == "code"
        else:
            self._spinner.note_write()
            self._show(event, info)

    def _drop_held(self) -> None:
        """The reply has actions, so the blocks that were held back are seen by their previews."""
        self._held = []
        self._is_holding = False

    def _opens_held_block(self, fence: str, info: str) -> bool:
        is_in_a_block = self._is_holding or self._code is not None
        if is_in_a_block or "```" not in fence:
            return False
        tag = _TAG.match(info)
        return tag is not None and tag.group().lower() in self._held_tags

    def _show(self, event: events.Text, info: str) -> None:
        if event.part == "prose":
            self._prose.feed(event.text)
        elif self._code is None:
            self._open_block(info)
        elif event.part == "code":
            line = event.text
            if line.endswith("\r\n"):
                line = line.removesuffix("\r\n") + "\n"
            self._streamed[-1].append(line)
            self._code.write(line)
        else:
            self._code = None
            self._rule()

    def _open_block(self, info: str) -> None:
        self._prose.finish()
        language, _, _ = info.partition(" ")
        self._code = Highlighter(self._page, language)
        self._streamed.append([])
        self._rule(info)

    def _rule(self, title: str = "") -> None:
        label = f"── {visible(title)} " if title else ""
        width = min(self._page.width, RULE_WIDTH)
        self._page.end_line()
        self._page.write(label.ljust(width, "─") + "\n", "dim")

    def _settle(self) -> None:
        """Write out whatever was waiting for more text."""
        held = self._held
        self._drop_held()
        for event in held:  # it turned out to be no action
            info = event.text.strip("`~ \r\n") if event.part == "fence" else ""
            self._show(event, info)
        self._thoughts.finish()
        self._prose.finish()
        self._code = None
        self._is_thinking = False
        self._page.end_line()

    # An action

    def _preview(self, action: events.ActionProposed) -> None:
        """Show what the action would do, unless that is a block which has just streamed."""
        if self._claim_streamed(_dedented(_body_of(action))) or not action.preview:
            return
        if action.language == "text" and "\n" not in action.preview:
            self._page.line(f"{visible(action.name)}: {visible(action.preview)}", "cyan")
            return
        self._rule(action.name)
        Highlighter(self._page, action.language).write(action.preview)
        self._rule()

    def _claim_streamed(self, body: str) -> bool:
        for lines in self._streamed:
            if _dedented("".join(lines)) == body:
                self._streamed.remove(lines)
                return True
        return False

    def _output(self, text: str) -> None:
        """On a terminal that cannot redraw, all of it is shown as it comes, and each redraw is a line."""
        if self._tail:
            self._tail.feed(text)
            return
        text = self._pending_return + text
        self._pending_return = "\r" if text.endswith("\r") else ""
        self._page.write(printable(text.rstrip("\r")))

    def _finished(self, event: events.ActionFinished) -> None:
        if self._tail:
            self._tail = None
            show_folded(event.output, self._page, is_whole=len(event.output) <= RESULT_LIMIT)
        if event.status == "declined":
            self._page.line("Declined.", "dim")
        elif event.status == "skipped":
            self._page.paragraph(f"Skipped {visible(event.name)}. {event.output}", "yellow")
        elif event.status == "done":
            self._succeeded(event)
        else:
            self._failed(event)
        self._display = "whole"
        self._pending_return = ""
        self._spinner.begin("Thinking")

    def _succeeded(self, event: events.ActionFinished) -> None:
        if self._display not in ("whole", "size"):
            return
        parts = [visible(event.name)]
        if self._display == "size":
            parts.append(counted(event.output.count("\n") + 1, "line"))
        parts.append(f"{event.seconds:.1f} s")
        self._page.line("✓ " + " · ".join(parts), "dim green")

    def _failed(self, event: events.ActionFinished) -> None:
        output_was_hidden = self._display in ("size", "nothing")
        never_ran = not event.seconds
        if output_was_hidden or never_ran:
            self._page.line(event.output)
        status = "timed out" if event.status == "timeout" else event.status
        self._page.line(f"✗ {visible(event.name)} {status} · {event.seconds:.1f} s", "red")


def _body_of(action: events.ActionProposed) -> str:
    """Return the preview, without its fences if it is the whole block."""
    if action.preview != action.input:
        return action.preview
    lines = action.preview.split("\n")
    return "\n".join(lines[1:-1])


def _dedented(text: str) -> str:
    return textwrap.dedent(text).strip()

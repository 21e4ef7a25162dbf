"""Passes on a reply as it streams, without the blocks that the editor will see as tool calls."""

from collections.abc import Callable

from generalagent.events import Text

_LIST_MARGIN = " \t-*+0123456789.)"


class ReplyText:
    def __init__(self, opens_action: Callable[[str], bool], write: Callable[[str], None]) -> None:
        self._opens_action = opens_action
        self._write = write
        self._held: list[list[str]] = []  # the lines of each block that looks like an action
        self._fence = ""  # of the open block
        self._is_holding = False

    def feed(self, event: Text) -> None:
        is_closing = event.part == "fence" and bool(self._fence)
        if event.part == "fence" and not is_closing:
            self._open(event.text.lstrip(_LIST_MARGIN))
        if self._is_holding:
            self._held[-1].append(event.text)
        else:
            self._write(event.text)
        if is_closing:
            self._fence = ""
            self._is_holding = False

    def end(self) -> None:
        """Close a block that the reply has left open, or all that follows would be read as code."""
        if self._fence:
            self.feed(Text(f"\n{self._fence}\n", "fence"))

    def claim(self, block: object) -> None:
        """This block has become a tool call."""
        for lines in self._held:
            if "".join(lines).split() == str(block).split():
                self._held.remove(lines)
                return

    def release(self) -> None:
        """Show the blocks that did not become calls after all."""
        self.end()
        for lines in self._held:
            self._write(f"\n{''.join(lines)}\n")
        self._held = []

    def _open(self, line: str) -> None:
        info = line.lstrip("`~")
        self._fence = line[: len(line) - len(info)] or "```"
        self._is_holding = self._fence.startswith("`") and self._opens_action(info.strip())
        if self._is_holding:
            self._held.append([])

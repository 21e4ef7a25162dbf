"""Turns a stream of output into the text that a terminal would show at its end: redraws done, colours dropped."""

import re

_REACH = 100_000  # characters above the cursor, at least, that a redraw can still change
_WIDTH = 10_000  # of a longer line, only the end can be redrawn
_LONGEST_MOVE = 500  # rows up, or columns past the end of a line

_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,64}m")
_CONTROL = re.compile(
    r"([\r\b]"
    r"|\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]"
    r"|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"  # a window's title, or a link's address
    r"|\x1b(?:[ -/]{0,4}[0-~])?)"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|\][^\x07\x1b\n]{0,2000}\x1b?|[ -/]{0,4})\Z")
_LONGEST_CODE = 2010


def spelled_out(text: str) -> str:
    """For a file's content, none of which may be hidden: the characters that a screen obeys, written as escapes."""
    return text.replace("\r", r"\r").replace("\b", r"\x08").replace("\x1b", r"\x1b")


def has_controls(text: str) -> bool:
    """Whether a screen could show it otherwise than as it is written."""
    return "\r" in text or "\x1b" in text or "\b" in text


class Screen:
    """A terminal with no edges. Clearing it, or jumping to a row, starts a new line, so that no output is lost."""

    def __init__(self) -> None:
        self._unfinished = ""  # the start of a code
        self._above: list[str] = []  # each piece is one or more whole lines, with their ends
        self._above_length = 0
        self._line = ""
        self._column = 0
        self._below: list[str] = []  # the nearest line is last
        self._settled: list[str] = []

    def feed(self, text: str) -> str:
        """Take more output. Return the text that nothing can change any more."""
        text = self._whole_codes(self._unfinished + text)
        if "\x1b" in text:
            text = _COLOUR.sub("", text)
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        first, *rest = _CONTROL.split(text) if has_controls(text) else [text]
        self._write(first)
        for control, plain in zip(rest[::2], rest[1::2], strict=True):
            self._obey(control)
            if plain:
                self._write(plain)
        settled = "".join(self._settled)
        self._settled.clear()
        return settled

    def start_line(self) -> None:
        """Put the cursor at the start of an empty line, under all that there is."""
        self._unfinished = ""
        self._move_down(len(self._below))
        self._column = 0
        if self._line:
            self._write("\n")

    def last_lines(self, count: int) -> list[str]:
        """What would show at the bottom now."""
        above = "".join(self._above[-count:]).rsplit("\n", count + 1)[:-1]
        lines = [*above, self._line, *reversed(self._below)]
        while lines and not lines[-1]:
            lines.pop()
        return lines[-count:]

    def finish(self) -> str:
        """Return all that `feed` has not."""
        self._move_down(len(self._below))
        return "".join([*self._settled, *self._above, self._line])

    def _whole_codes(self, text: str) -> str:
        """Keep back a code that the next text may complete."""
        start = text.find("\x1b", -_LONGEST_CODE)
        found = _UNFINISHED.search(text, start) if start >= 0 else None
        self._unfinished = found[0] if found else ""
        return text[: found.start()] if found else text

    def _write(self, text: str) -> None:
        start = 0
        end = text.find("\n")
        while end >= 0:
            self._overwrite(text[start:end])
            self._push(self._line + "\n")
            self._column = 0
            start = end + 1
            if not self._below:  # the remaining lines cover nothing, so they need not be taken apart
                self._line = ""
                last = text.rfind("\n") + 1
                if last > start:
                    self._push(text[start:last])
                start = last
                break
            self._line = self._below.pop()
            end = text.find("\n", start)
        self._overwrite(text[start:])

    def _overwrite(self, text: str) -> None:
        if not text:
            return
        end = self._column + len(text)
        self._line = self._line[: self._column].ljust(self._column) + text + self._line[end:]
        self._column = end
        if end > 2 * _WIDTH:
            self._settle(0)
            self._settled.append(self._line[: end - _WIDTH])
            self._line = self._line[end - _WIDTH :]
            self._column = _WIDTH

    def _push(self, lines: str) -> None:
        self._above.append(lines)
        self._above_length += len(lines)
        if self._above_length > 2 * _REACH:
            self._settle(_REACH)

    def _settle(self, kept: int) -> None:
        """Put the lines above the cursor out of its reach, but for those that hold the last `kept` characters."""
        text = "".join(self._above)
        cut = text.rfind("\n", 0, len(text) - kept) + 1
        if len(text) - cut > kept + 2 * _WIDTH:
            cut = text.find("\n", cut) + 1
        self._settled.append(text[:cut])
        self._above = [text[cut:]] if cut < len(text) else []
        self._above_length = len(text) - cut

    def _obey(self, control: str) -> None:
        if control == "\r":
            self._column = 0
        elif control == "\b":
            self._column = max(self._column - 1, 0)
        elif control == "\x1bM":
            self._move_up(1)
        elif control.startswith("\x1b[") and len(control) > 2:
            argument = control[2:-1].partition(";")[0] or "0"
            if argument.isdigit():
                self._obey_code(control[-1], int(argument))

    def _obey_code(self, letter: str, argument: int) -> None:
        count = max(argument, 1)
        if letter in "AF":
            self._move_up(min(count, _LONGEST_MOVE))
        elif letter in "BE":
            self._move_down(count)
        elif letter == "C":
            self._column = min(self._column + count, max(len(self._line), _LONGEST_MOVE))
        elif letter == "D":
            self._column = max(self._column - count, 0)
        elif letter == "G":
            self._column = min(count - 1, _LONGEST_MOVE)
        elif letter == "K":
            self._erase_in_line(argument)
        elif letter == "J" and argument == 0:
            self._erase_in_line(0)
            self._below.clear()
        elif letter in "HfJ":
            self._start_screen()
        if letter in "EF":
            self._column = 0

    def _start_screen(self) -> None:
        unfinished = self._unfinished
        self.start_line()
        self._unfinished = unfinished

    def _erase_in_line(self, part: int) -> None:
        if part == 0:
            self._line = self._line[: self._column]
        elif part == 1 and len(self._line) > self._column + 1:
            self._line = self._line[self._column + 1 :].rjust(len(self._line))
        else:
            self._line = ""

    def _move_up(self, count: int) -> None:
        for _ in range(count):
            if not self._above:
                return
            self._above += [line + "\n" for line in self._above.pop()[:-1].split("\n")]
            self._below.append(self._line)
            self._line = self._above.pop()[:-1]
            self._above_length -= len(self._line) + 1

    def _move_down(self, count: int) -> None:
        for _ in range(min(count, len(self._below))):
            self._push(self._line + "\n")
            self._line = self._below.pop()

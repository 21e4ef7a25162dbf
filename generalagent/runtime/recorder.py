"""Picks out what may be recorded of a command that has the user's terminal: its plain output, and nothing typed."""

import codecs
import re
from collections.abc import Callable

from generalagent.runtime.screen import Screen

TYPED = "[typed]"
FULL_SCREEN = "[a full-screen program; not recorded]"
REST_LEFT_OUT = "[the user typed here; the rest is not recorded]"
_SCREEN_SWITCH = re.compile(r"\x1b\[\?(?:1049|1047|47)([hl])")
_UNFINISHED_SWITCH = re.compile(r"\x1b(?:\[(?:\?\d{0,4})?)?\Z")
# What a terminal sends by itself: the cursor's place, its own name and colours, and changes of focus.
_REPORT = re.compile(r"\x1b\[(?:[?>]?[\d;]*(?:[Rcnt]|\$y)|\?\d+u|[IO])|\x1b[\]P][^\x07\x1b]*(?:\x07|\x1b\\)")
_SIGNAL_KEYS = re.compile("[\x03\x04\x1a\x1c]")
_WORD = re.compile(r"\w+|[^\w\s]{4,}")
_SHORTEST_PART = 4  # characters; a shorter word is hidden only where it stands alone
_MOST_KEYS = 4096  # that are looked for in the output


class Recorder:
    """Where the terminal edits a line, its echo is dropped, and the line is hidden wherever it is printed again.

    A program that takes single keys can echo them in any form, so the record ends at the first.
    """

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._output_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._key_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._screen = Screen()  # once a key has come, output is rendered first, as a redraw can join a word's parts
        self._keys: list[str] = []
        self._is_line_open = False
        self._echoes_due = 0  # lines
        self._has_ended = False
        self.is_full_screen = False
        self.has_hidden_keys = False
        self.passwords: list[str] = []  # the lines that were typed with no echo

    def holds_typing(self, text: str) -> bool:
        return self._hidden(text) != text

    def note_keys(self, data: bytes, by_line: bool, echoed: bool) -> None:
        keys = _REPORT.sub("", self._key_decoder.decode(data))
        if _SIGNAL_KEYS.search(keys) and self._is_line_open:  # no newline will say where its echo ends
            self._end()
        keys = _SIGNAL_KEYS.sub("", keys)
        if not keys:
            return
        self.has_hidden_keys |= not (echoed and by_line)
        if not by_line:
            self._end()
        for key in keys:
            if key in "\r\n" and by_line and not echoed:
                self.passwords.append(re.split("[\r\n\x15]", "".join(self._keys))[-1])
            self._note_key(key, echoed)

    def note_output(self, data: bytes) -> None:
        text = self._unfinished + self._output_decoder.decode(data)
        unfinished = _UNFINISHED_SWITCH.search(text, max(len(text) - 8, 0))
        self._unfinished = unfinished[0] if unfinished else ""
        first, *rest = _SCREEN_SWITCH.split(text.removesuffix(self._unfinished))
        self._take(first)
        for switch, following in zip(rest[::2], rest[1::2], strict=True):
            if switch == "h":
                self._take(f"{FULL_SCREEN}\n")
            self.is_full_screen = switch == "h"
            self._take(following)

    def finish(self) -> None:
        self._write(self._hidden(self._screen.finish()))
        self._screen = Screen()

    def _note_key(self, key: str, echoed: bool) -> None:
        is_enter = key in "\r\n"
        is_erase = key in "\x7f\b"
        if not (is_enter or is_erase or key.isprintable()) or len(self._keys) >= _MOST_KEYS:
            self._end()
        if not is_erase:
            self._keys.append(key)
        elif self._keys and self._keys[-1] not in "\r\n":
            self._keys.pop()
        else:
            return
        del self._keys[:-_MOST_KEYS]
        if echoed:
            self._is_line_open = not is_enter
            self._echoes_due += is_enter

    def _end(self) -> None:
        if not self._has_ended:
            self._screen.start_line()
            self.finish()
            self._write(f"{REST_LEFT_OUT}\n")
        self._has_ended = True

    def _take(self, text: str) -> None:
        if self._has_ended or self.is_full_screen:
            return
        while self._echoes_due and "\n" in text:
            self._echoes_due -= 1
            text = text.partition("\n")[2]
            self._write(self._hidden(self._screen.feed("\0\n")))
        if self._echoes_due or self._is_line_open:
            return
        self._write(self._hidden(self._screen.feed(text)) if self._keys else text)

    def _hidden(self, text: str) -> str:
        """A NUL stands for an echo."""
        if not text:
            return text
        typed = "".join(self._keys)
        lines = [line.strip() for line in typed.splitlines()]
        pieces = sorted({*filter(None, lines), *_WORD.findall(typed)}, key=len, reverse=True)
        patterns = [
            re.escape(piece) if len(piece) >= _SHORTEST_PART else rf"(?<!\w){re.escape(piece)}(?!\w)"
            for piece in pieces
        ]
        return re.sub("|".join(["\0", *patterns]), TYPED, text)

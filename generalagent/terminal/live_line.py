"""The input line that stays live during a turn."""

import asyncio
import codecs
import os
import select
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit.buffer import Buffer, CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer
from prompt_toolkit.document import Document
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from rich.cells import cell_len

from generalagent.common.text import visible
from generalagent.terminal.page import Page, Row

_STDIN = 0
_WAIT_AFTER_ESCAPE = 0.06  # seconds in which the rest of a key's code may come
_PROMPT = "› "
_HINT = "Type to steer; Esc stops"
_INPUT_MODES, _LOCAL_MODES, _SPECIAL_KEYS = 0, 3, 6  # places in the list that termios gives


def _delete_word(buffer: Buffer) -> None:
    buffer.delete_before_cursor(-(buffer.document.find_start_of_previous_word(WORD=True) or 0))


def _go_to(buffer: Buffer, position: int) -> None:
    buffer.cursor_position = position


_EDITS: dict[str, Callable[[Buffer], object]] = {
    Keys.Backspace: Buffer.delete_before_cursor,
    Keys.Delete: Buffer.delete,
    Keys.ControlD: Buffer.delete,
    Keys.ControlW: _delete_word,
    Keys.ControlU: lambda buffer: buffer.delete_before_cursor(buffer.cursor_position),
    Keys.ControlK: lambda buffer: buffer.delete(len(buffer.text)),
    Keys.ControlJ: lambda buffer: buffer.insert_text("\n"),
    Keys.Left: lambda buffer: _go_to(buffer, buffer.cursor_position - 1),
    Keys.Right: lambda buffer: _go_to(buffer, buffer.cursor_position + 1),
    **dict.fromkeys((Keys.Home, Keys.ControlA), lambda buffer: _go_to(buffer, 0)),
    **dict.fromkeys((Keys.End, Keys.ControlE), lambda buffer: _go_to(buffer, len(buffer.text))),
}


class LiveLine:
    """The terminal keeps its signals, so Ctrl-C still reaches code that holds up the event loop."""

    def __init__(
        self,
        page: Page,
        completer: Completer,
        send: Callable[[str], None],
        take_back: Callable[[], str],
        interrupt: Callable[[], object],
    ) -> None:
        self._page = page
        self._completer = completer
        self._completing: asyncio.Task[None] | None = None
        self._send = send
        self._take_back = take_back
        self._interrupt = interrupt
        self._buffer = Buffer(multiline=True)
        self._keys: list[KeyPress] = []
        self._parser = Vt100Parser(self._keys.append)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._waiting: asyncio.TimerHandle | None = None

    @property
    def text(self) -> str:
        return self._buffer.text

    def rows(self) -> list[Row]:
        if not self.text:
            return [Row(_PROMPT + _HINT, "dim")]
        document = self._buffer.document
        room = self._page.width - len(_PROMPT) - 3
        before = _on_one_row(document.text_before_cursor[-room:])
        while cell_len(before) > room:
            before = before[1:]
        after = _on_one_row(document.text_after_cursor[:room])
        return [Row(_PROMPT + before + after, caret=len(_PROMPT + before))]

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take the keyboard. What has been typed by the end is taken too, so that no question can get it."""
        loop = asyncio.get_running_loop()
        with _keys_as_typed():
            self._read_waiting(was_cooked=True)
            loop.add_reader(_STDIN, self._read)
            self._page.control("\x1b[?2004h")  # a paste is marked as one
            try:
                yield
            finally:
                loop.remove_reader(_STDIN)
                self._read_waiting()
                self._stop_completing()
                with suppress(OSError):  # the window was closed
                    self._page.control("\x1b[?2004l")

    def _read_waiting(self, was_cooked: bool = False) -> None:
        while select.select([_STDIN], [], [], 0)[0] and self._read(was_cooked):
            pass

    def _read(self, was_cooked: bool = False) -> bool:
        """False once the terminal has gone. Until the keyboard was taken, the terminal made Enter a Ctrl-J."""
        try:
            data = os.read(_STDIN, 1 << 16)
        except OSError:
            data = b""
        if not data:
            asyncio.get_running_loop().remove_reader(_STDIN)
            return False
        text = self._decoder.decode(data)
        self._parser.feed(text.replace("\n", "\r") if was_cooked else text)
        self._take_keys()
        if self._waiting:
            self._waiting.cancel()
        self._waiting = asyncio.get_running_loop().call_later(_WAIT_AFTER_ESCAPE, self._take_lone_escape)
        return True

    def _take_lone_escape(self) -> None:
        self._parser.flush()
        self._take_keys()

    def _take_keys(self) -> None:
        keys = list(self._keys)
        self._keys.clear()
        follows_escape = False
        for number, press in enumerate(keys, 1):
            is_last = number == len(keys)
            if press.key == Keys.Escape and (is_last or follows_escape):
                self._interrupt()
            elif press.key == Keys.Enter and (follows_escape or not is_last):  # more keys at once are a paste
                self._buffer.insert_text("\n")
            elif press.key == Keys.Tab and not is_last:
                self._buffer.insert_text("\t")
            elif not follows_escape:
                self._take_key(press)
            follows_escape = press.key == Keys.Escape

    def _take_key(self, press: KeyPress) -> None:
        buffer = self._buffer
        if press.key == Keys.Enter:
            text = buffer.text
            buffer.reset()
            self._send(text)
        elif press.key == Keys.Up and not buffer.text:
            buffer.reset(Document(self._take_back()))
        elif press.key == Keys.ControlD and not buffer.text:
            self._send("/exit")
        elif press.key == Keys.Tab and buffer.complete_state:
            buffer.complete_next()
        elif press.key == Keys.Tab:
            self._stop_completing()
            self._completing = asyncio.create_task(self._complete(buffer.document))
        elif press.key in _EDITS:
            _EDITS[press.key](buffer)
        elif press.key == Keys.BracketedPaste or not isinstance(press.key, Keys):
            buffer.insert_text(press.data.replace("\r\n", "\n").replace("\r", "\n"))

    async def _complete(self, document: Document) -> None:
        """Put in the first completion, unless typing has gone on meanwhile. Each further Tab takes the next."""
        found = [each async for each in self._completer.get_completions_async(document, CompleteEvent())]
        if not found or self._buffer.document != document:
            return
        if len(found) == 1:
            self._buffer.apply_completion(found[0])
        else:
            self._buffer.complete_state = CompletionState(document, found)
            self._buffer.complete_next()

    def _stop_completing(self) -> None:
        if self._completing:
            self._completing.cancel()


def _on_one_row(text: str) -> str:
    return visible(text).replace("\n", "↵").replace("\t", " ")


@contextmanager
def _keys_as_typed() -> Iterator[None]:
    before = termios.tcgetattr(_STDIN)
    changed = termios.tcgetattr(_STDIN)
    changed[_INPUT_MODES] &= ~termios.ICRNL
    changed[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON)
    changed[_LOCAL_MODES] |= termios.NOFLSH  # Ctrl-C must not throw away keys that are not read yet
    changed[_SPECIAL_KEYS][termios.VMIN] = 1
    termios.tcsetattr(_STDIN, termios.TCSANOW, changed)
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal has hung up
            termios.tcsetattr(_STDIN, termios.TCSANOW, before)

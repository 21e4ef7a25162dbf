"""The line editor: history, completion, new lines and pastes."""

from collections.abc import Callable
from contextlib import suppress

from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.history import FileHistory, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from generalagent.common.fileio import write_atomically
from generalagent.common.text import well_formed
from generalagent.runtime.exposure import pin_program_in
from generalagent.settings import data_folder
from generalagent.terminal.prompt_layout import INDENT
from generalagent.terminal.prompting import Prompter

_LARGEST_HISTORY = 1_000_000  # bytes
_LONGEST_SAVED_MESSAGE = 50_000  # characters; one paste must not push out all the rest


class SavedHistory(FileHistory):
    """The user alone can read it, and secrets are masked. A message that starts with a space is left out.

    A full disk costs the history, never the message.
    """

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._path = data_folder() / "history"
        super().__init__(self._path)
        self._mask = mask

    def store_string(self, string: str) -> None:
        if string.startswith(" ") or len(string) > _LONGEST_SAVED_MESSAGE:
            return
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(0o600)
            super().store_string(self._mask(well_formed(string)))
            if self._path.stat().st_size > _LARGEST_HISTORY:
                self._drop_older_half()

    def _drop_older_half(self) -> None:
        newer = self._path.read_bytes()[-_LARGEST_HISTORY // 2 :]
        _, heading, messages = newer.partition(b"\n# ")  # each message begins with a comment
        write_atomically(self._path, heading + messages, 0o600)


def _bindings() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        # Where a paste is not marked as one, it shows by more keys having arrived along with this one.
        waiting = event.key_processor.input_queue
        is_pasted = any(press.key not in (Keys.CPRResponse, Keys.ControlD) for press in waiting)
        if is_pasted:
            event.current_buffer.insert_text("\n")
        else:
            event.current_buffer.validate_and_handle()

    @keys.add("c-j")
    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-x", "c-e")
    def edit(event: KeyPressEvent) -> None:
        pin_program_in("VISUAL")
        pin_program_in("EDITOR")
        event.current_buffer.open_in_editor(validate_and_handle=False)

    return keys


class Editor:
    """Reads the chat's messages. With `mask`, the history is saved."""

    def __init__(self, completer: Completer, mask: Callable[[str], str] | None) -> None:
        self.completer = completer
        self._history = SavedHistory(mask) if mask else InMemoryHistory()
        self._status = ""
        self._prompter = Prompter(
            status=lambda: self._status,
            history=self._history,
            completer=completer,
            complete_while_typing=Condition(self._is_command),
            key_bindings=_bindings(),
            multiline=True,
            prompt_continuation=INDENT,
            tempfile_suffix=".md",
        )

    def remember(self, text: str) -> None:
        """Add a line that was typed elsewhere to the history."""
        self._history.append_string(text)

    def _is_command(self) -> bool:
        text = self._prompter.text
        return text.startswith("/") and " " not in text

    async def read(self, status: str, draft: str, once_shown: Callable[[], None]) -> str:
        """Read a message, or raise KeyboardInterrupt or EOFError. `status` stands under it until it is sent."""
        self._status = status
        return await self._prompter.read([("bold", "> ")], draft, once_shown)

    async def interject(self, show: Callable[[], None]) -> None:
        """Let `show` write some lines above the message that is being typed."""
        await self._prompter.interject(show)

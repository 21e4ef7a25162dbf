"""The line editor: history, completion, new lines and pastes."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.utils import is_dumb_terminal

from generalagent.common.fileio import write_atomically
from generalagent.common.text import well_formed
from generalagent.settings import data_folder

_LARGEST_HISTORY = 1_000_000  # bytes
_LONGEST_SAVED_MESSAGE = 50_000  # characters; one paste must not push out all the rest


class SavedHistory(FileHistory):
    """Readable by the user alone, and without keys. A full disk costs the history, never the message."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._path = data_folder() / "history"
        super().__init__(self._path)
        self._mask = mask

    def store_string(self, string: str) -> None:
        if len(string) > _LONGEST_SAVED_MESSAGE:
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


class Completions(Completer):
    def __init__(self, commands: Mapping[str, str], cwd: Callable[[], Path]) -> None:
        self._commands, self._cwd = commands, cwd

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if document.text_before_cursor == word and word.startswith("/") and word.count("/") == 1:
            for name, summary in self._commands.items():
                if name.startswith(word):
                    yield Completion(name, -len(word), display_meta=summary)
            return
        folder, start = os.path.split(word.lstrip("@!"))
        with suppress(OSError, ValueError):
            for entry in sorted(os.scandir(self._cwd() / os.path.expanduser(folder)), key=lambda entry: entry.name):
                if entry.name.startswith(start) and (start or entry.name[0] != ".") and entry.name.isprintable():
                    name = entry.name.replace(" ", "\\ ") + "/" * entry.is_dir()
                    yield Completion(name, -len(start))


def _bindings() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        # Where a paste is not marked as one, it shows by more keys having arrived along with this one.
        if any(press.key not in (Keys.CPRResponse, Keys.ControlD) for press in event.key_processor.input_queue):
            event.current_buffer.insert_text("\n")
        else:
            event.current_buffer.validate_and_handle()

    @keys.add("c-j")
    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-x", "c-e")
    def edit(event: KeyPressEvent) -> None:
        event.current_buffer.open_in_editor(validate_and_handle=False)

    return keys


def new_session(**options: Any) -> PromptSession[str]:
    # Nothing here needs the cursor's row, and asking for it stalls on terminals that don't answer.
    output: Any = get_app_session().output
    output.enable_cpr = False
    if is_dumb_terminal():
        output.hide_cursor = output.show_cursor = lambda: None
    return PromptSession(**options)


class Editor:
    """With `mask`, the history is saved."""

    def __init__(self, commands: Mapping[str, str], cwd: Callable[[], Path], mask: Callable[[str], str] | None) -> None:
        self._session = new_session(
            history=SavedHistory(mask) if mask else InMemoryHistory(),
            completer=Completions(commands, cwd),
            complete_while_typing=Condition(self._is_command),
            key_bindings=_bindings(),
            multiline=True,
            prompt_continuation="  ",
            tempfile_suffix=".md",
        )

    def _is_command(self) -> bool:
        text = self._session.default_buffer.text
        return text.startswith("/") and " " not in text

    async def read(self, status: str, draft: str, once_shown: Callable[[], None]) -> str:
        """Raises KeyboardInterrupt or EOFError. `status` stands above the prompt until the message is sent."""

        def message() -> StyleAndTextTuples:
            above: StyleAndTextTuples = [] if self._session.app.is_done or not status else [("dim", f"{status}\n")]
            return [*above, ("bold", "> ")]

        return await self._session.prompt_async(message, default=draft, pre_run=once_shown)

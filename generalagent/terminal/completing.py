"""What Tab offers: commands, the entries of a folder, and after an `@` the files of the whole project."""

import os
import re
import threading
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from generalagent.common.text import visible
from generalagent.llm.base import in_thread

_LONGEST_PATH = 1024  # characters
_MOST_OFFERED = 1000
_LAST_WORD = re.compile(r"(?:\\\s|\S)*\Z")
_OPEN_QUOTE = re.compile(r'@"(?P<path>[^"]*)\Z')


class Completions(Completer):
    def __init__(
        self, commands: Callable[[], Mapping[str, str]], cwd: Callable[[], Path], project: Callable[[], Path]
    ) -> None:
        self._commands = commands
        self._cwd = cwd
        self._project = project

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if _could_be_command(document):
            return self._command_names(document.text_before_cursor)
        return iter(_paths(document, self._cwd(), self._project(), lambda: False))

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        """The disk is read in a thread, so that typing goes on meanwhile."""
        if _could_be_command(document):
            completions = list(self._command_names(document.text_before_cursor))
        else:
            cancelled = threading.Event()
            try:
                completions = await in_thread(_paths, document, self._cwd(), self._project(), cancelled.is_set)
            finally:
                cancelled.set()
        for completion in completions:
            yield completion

    def _command_names(self, start: str) -> Iterator[Completion]:
        for name, summary in self._commands().items():
            if name.startswith(start):
                yield Completion(name, -len(start), display_meta=summary)


def _could_be_command(document: Document) -> bool:
    return re.fullmatch(r"/[^\s/]*", document.text_before_cursor) is not None


def _paths(document: Document, cwd: Path, project: Path, is_cancelled: Callable[[], bool]) -> list[Completion]:
    line = document.current_line_before_cursor[-_LONGEST_PATH:]
    quote = _OPEN_QUOTE.search(line)
    typed, is_mention = (quote["path"], True) if quote else _last_path(line)
    path = typed if quote else re.sub(r"\\(?=\s)", "", typed)
    found = _in_its_folder(path, cwd)
    names_a_folder = path.startswith(("/", "~", "./", "../")) or ("/" in path and bool(found))
    if is_mention and path and not names_a_folder:
        found += _in_the_project(path, cwd, project, is_cancelled)
    offered = [each for each in dict.fromkeys(found) if _can_be_typed(each)][:_MOST_OFFERED]
    shown_from = path.rfind("/") + 1 if names_a_folder else 0
    return [Completion(_spelt(each, bool(quote)), -len(typed), display=each[shown_from:]) for each in offered]


def _last_path(line: str) -> tuple[str, bool]:
    """The path that the line ends with, as it was typed, and whether it follows an `@`."""
    from generalagent.frontend.mentions import can_begin_a_mention

    last_word = _LAST_WORD.search(line)
    word = last_word[0] if last_word else ""
    for at in reversed(range(len(word))):
        if word[at] == "@" and can_begin_a_mention(word[:at][-1:]):
            return word[at + 1 :], True
    return word.lstrip("!"), False


def _in_its_folder(path: str, cwd: Path) -> list[str]:
    folder, slash, start = path.rpartition("/")
    found = []
    with suppress(OSError, ValueError):
        for entry in os.scandir(cwd / os.path.expanduser(folder + slash)):
            is_hidden = entry.name.startswith(".") and not start
            if entry.name.startswith(start) and not is_hidden:
                found.append(folder + slash + entry.name + ("/" if entry.is_dir() else ""))
    return sorted(found)


def _in_the_project(wanted: str, cwd: Path, project: Path, is_cancelled: Callable[[], bool]) -> list[str]:
    from generalagent.terminal.file_search import search

    try:
        found = search(project, wanted, is_cancelled)
    except OSError:
        return []
    if not cwd.resolve().is_relative_to(project):
        return [os.path.join(project, path) for path in found]
    return [os.path.relpath(project / path, cwd.resolve()) + ("/" if path.endswith("/") else "") for path in found]


def _can_be_typed(path: str) -> bool:
    return visible(path) == path and re.search("[\n\t\ud800-\udfff]", path) is None


def _spelt(path: str, is_quoted: bool) -> str:
    if is_quoted:
        return path if path.endswith("/") else f'{path}"'
    return re.sub(r"\s", r"\\\g<0>", path)

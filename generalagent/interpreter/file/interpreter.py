"""File: read, search, list, write, append, edit and delete."""

from collections.abc import Awaitable, Sequence
from typing import TYPE_CHECKING

from generalagent import prompts
from generalagent.blocks.fences import template_for
from generalagent.events.types import Display
from generalagent.interpreter.base import Confined, Interpreter
from generalagent.messages import Message

if TYPE_CHECKING:
    from generalagent.interpreter.file.operations import FileOperations
    from generalagent.interpreter.outline import FileEdit, Outline


class FileInterpreter(Interpreter):
    name = "file"
    works_in_folder = True
    match_template = template_for(r"file(?:[ \t][^\n]*)?")
    held_tags = ("file",)

    @property
    def _operations(self) -> "FileOperations":
        """Loaded at the first block."""
        from generalagent.interpreter.file.operations import FileOperations

        return self.session.shared(FileOperations, lambda: FileOperations(self.session))

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("file")

    def asks(self, string: str) -> bool:
        return self._operations.asks(string, self.needs_approval)

    def scope(self, string: str) -> str:
        return self._operations.scope(string)

    def confinement(self, string: str) -> Confined:
        """A subclass's own `parse` could do anything."""
        return "inside" if type(self).parse is FileInterpreter.parse else "host"

    def place(self, string: str) -> str:
        return self._operations.place(string)

    def only_looks(self, string: str) -> bool:
        return self._operations.only_looks(string)

    def result_display(self, string: str) -> Display:
        return "size" if self.only_looks(string) else "whole"

    def preview(self, string: str) -> tuple[str, str]:
        return self._operations.preview(string)

    def preview_after(self, string: str, earlier: Sequence[str]) -> tuple[str, str]:
        return self._operations.preview_after(string, earlier) if earlier else self.preview(string)

    def outline(self, string: str) -> "Outline":
        return self._operations.outline(string)

    def file_edit(self, string: str, earlier: Sequence[str]) -> "FileEdit | None":
        return None if self.only_looks(string) else self._operations.file_edit(string, earlier)

    def parse(self, string: str) -> tuple[str, bool] | Awaitable[tuple[str, bool]]:
        return self._operations.parse(string)

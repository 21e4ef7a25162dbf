"""Adds a project's `AGENTS.md`, or else its `CLAUDE.md`, to the system prompt."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from generalagent import prompts
from generalagent.common.fileio import read_text_and_doubt
from generalagent.common.ignore import is_private, repository_top
from generalagent.errors import AgentError
from generalagent.events.types import Notice
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message

_LARGEST = 64_000
_NAMES = ("AGENTS.md", "CLAUDE.md")  # in each folder, the first that is there counts


class ProjectInterpreter(Interpreter):
    """Reads the starting folder's file, and those above it in the same repository, once."""

    name = "project"

    def prompt(self, messages: Sequence[Message]) -> str:
        return self._instructions

    @cached_property
    def _instructions(self) -> str:
        root = self.session.root
        top = repository_top(root) or root
        parts = []
        for folder in (*reversed(root.parents), root):
            names = [name for name in _NAMES if folder.is_relative_to(top) and (folder / name).is_file()]
            text = self._read(folder / names[0], top) if names else ""
            if text:
                parts.append(prompts.plain("project", file=names[0], text=text))
        return "\n\n".join(parts)

    def _read(self, path: Path, top: Path) -> str:
        try:
            # In a cloned repository, a link could otherwise send any of the user's files to the provider.
            target = path.resolve()
            if not target.is_relative_to(top) or is_private(target.name):
                raise AgentError(f"{path} links to a private file or to one outside the project.")
            if path.stat().st_size > _LARGEST:
                raise AgentError(f"{path} is over {_LARGEST // 1000} kB.")
            text, doubt = read_text_and_doubt(path)
        except AgentError as error:
            self.session.bus.emit(Notice(f"{error} It is left out of the prompt.", warning=True))
            return ""
        if not doubt:
            return text.strip()
        self.session.bus.emit(Notice(doubt, warning=True))
        return f"{text.strip()}\n[{doubt}]"

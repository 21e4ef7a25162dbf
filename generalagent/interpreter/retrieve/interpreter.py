"""Retrieve: the user's `read` blocks index documents, and their passages accompany later questions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for, without_blocks
from generalagent.common.text import listed
from generalagent.errors import ActionError
from generalagent.events import Display
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.session import Session
from generalagent.messages import Message

if TYPE_CHECKING:
    from generalagent.interpreter.retrieve.library import Library

PASSAGES = 5
_PASSAGES_OF_TURNS = 3


class Shelf:
    """An agent's list of sources. Most agents have none, and never load the library that searches them."""

    def __init__(self, session: Session) -> None:
        self.sources: list[str] = []  # the library changes this very list
        self._session = session
        self._library: Library | None = None

    def library(self) -> "Library":
        from generalagent.interpreter.retrieve.library import Library

        self._library = self._library or Library(self._session, self.sources)
        return self._library

    def close(self) -> None:
        if self._library:
            self._library.close()


class RetrieveInterpreter(Interpreter):
    """As an input interpreter it takes `read` blocks; as an output interpreter, `retrieve` blocks."""

    name = "retrieve"
    match_template = template_for("retrieve")
    input_template = template_for("read")
    held_tags = ("retrieve",)
    needs_approval = False
    changes_files = False

    @property
    def _shelf(self) -> Shelf:
        return self.session.shared(Shelf, lambda: Shelf(self.session))

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("retrieve")

    def preview(self, string: str) -> str:
        return f"search for {Block.parse(string).body.strip()}"

    def only_looks(self, string: str) -> bool:
        return Block.parse(string).info.lower() != "read"

    def result_display(self, string: str) -> Display:
        return "whole" if Block.parse(string).info.lower() == "read" else "size"

    async def parse(self, string: str) -> tuple[str, bool]:
        from generalagent.interpreter.retrieve.turns import search_turns

        block = Block.parse(string)
        if not block.body.strip():
            raise ActionError("The block is empty.")
        if block.info.lower() == "read":
            lines = [line.strip() for line in block.body.splitlines() if line.strip()]
            report = await self._shelf.library().add(lines)
            asks_nothing_else = not without_blocks(self.session.turn.request, "read")
            return report, asks_nothing_else
        passages = await self._shelf.library().search(block.body, PASSAGES)
        passages += search_turns(self.session.history(), block.body, _PASSAGES_OF_TURNS)
        if not passages:
            return "Nothing was found.", False
        return prompts.render("passages", passages=passages), False

    async def context(self, text: str) -> str | None:
        if not self._shelf.sources:
            return None
        question = without_blocks(self.session.turn.request, "read")
        passages = await self._shelf.library().search(question, PASSAGES)
        return prompts.render("passages", passages=passages) if passages else None

    def status(self) -> str | None:
        sources = self._shelf.sources
        return f"Indexed documents: {listed(sources)}" if sources else None

    def save_state(self) -> Any:
        return list(self._shelf.sources)

    def load_state(self, state: Any) -> None:
        self._shelf.sources[:] = state

    def close(self) -> None:
        self._shelf.close()

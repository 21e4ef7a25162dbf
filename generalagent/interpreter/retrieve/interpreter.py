"""Retrieve: `read` blocks index documents, and their passages accompany later questions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for, without_blocks
from generalagent.common.text import listed
from generalagent.errors import ActionError
from generalagent.events.types import Display
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.retrieve.entry import Entry
from generalagent.interpreter.session import Session
from generalagent.messages import Message

if TYPE_CHECKING:
    from generalagent.interpreter.retrieve.library import Library

PASSAGES = 5
_PASSAGES_OF_TURNS = 3
_NOTHING_INDEXED = (
    "No documents are indexed, so only this conversation was searched. "
    "To index files of the project, write a ```read block with a path or a glob on each line."
)


class Shelf:
    """An agent's list of sources. Most agents have none, and never load the library that searches them."""

    def __init__(self, session: Session) -> None:
        self.sources: list[Entry] = []  # the library changes this very list
        self.turn_begun = 0  # the last turn whose user's message has been dealt with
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
    """As an input interpreter it takes `read` blocks; as an output interpreter, `retrieve` blocks too."""

    name = "retrieve"
    match_template = template_for("(?:retrieve|read)")
    input_template = template_for("read")
    action_kind = "search"
    held_tags = ("retrieve", "read")
    needs_approval = False
    changes_files = False

    @property
    def _shelf(self) -> Shelf:
        return self.session.shared(Shelf, lambda: Shelf(self.session))

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("retrieve")

    def preview(self, string: str) -> str:
        block = Block.parse(string)
        verb = "index" if block.info.lower() == "read" else "search for"
        return f"{verb} {block.body.strip()}"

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
            return await self._index(block)
        library = self._shelf.library()
        passages = await library.search(block.body, PASSAGES)
        passages += search_turns(self.session.history(), block.body, _PASSAGES_OF_TURNS)
        found = prompts.render("passages", passages=passages) if passages else "Nothing was found."
        return f"{_NOTHING_INDEXED}\n{found}" if library.is_empty() else found, False

    async def _index(self, block: Block) -> tuple[str, bool]:
        lines = [line.strip() for line in block.body.splitlines() if line.strip()]
        turn = self.session.turn
        is_typed = self._shelf.turn_begun != turn.number and all(line in turn.request for line in lines)
        by_model = not is_typed and turn.number > 0  # with no turn there is no agent, and the caller is the user
        report = await self._shelf.library().add(lines, by_model)
        asks_nothing_else = not by_model and not without_blocks(turn.request, "read")
        return report, asks_nothing_else

    async def context(self, text: str) -> str | None:
        self._shelf.turn_begun = self.session.turn.number
        if not self._shelf.sources:
            return None
        from generalagent.interpreter.retrieve import questions

        question = without_blocks(self.session.turn.request, "read")
        if questions.is_courtesy(question):
            return None
        has_new_documents = question != self.session.turn.request.strip()
        earlier = [] if has_new_documents else questions.earlier_questions(self.session.history())
        passages = await self._shelf.library().search(question, PASSAGES, earlier)
        return prompts.render("passages", passages=passages) if passages else None

    def status(self) -> str | None:
        sources = list(dict.fromkeys(entry.name for entry in self._shelf.sources))
        return f"Indexed documents: {listed(sources)}" if sources else None

    def save_state(self) -> Any:
        return [entry.saved() for entry in self._shelf.sources]

    def load_state(self, state: Any) -> None:
        self._shelf.sources[:] = map(Entry.loaded, state)

    def close(self) -> None:
        self._shelf.close()

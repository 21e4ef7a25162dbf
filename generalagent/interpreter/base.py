"""The contract that every interpreter, built-in or custom, follows. Each hook is optional."""

import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from generalagent.blocks.fences import Block, Marking
from generalagent.events.types import Display
from generalagent.interpreter.session import Session
from generalagent.messages import Message
from generalagent.settings import Settings

if TYPE_CHECKING:
    from generalagent.interpreter.outline import ActionKind, FileEdit, Outline

# "outside" is a way out that the model has asked for, which nothing but a yes allows.
Confined = Literal["inside", "host", "outside"]


class Instructions(NamedTuple):
    """Text in a message that stays in the model's context, such as a skill."""

    topic: str  # of several with one topic, a summary keeps the latest
    text: str


class Interpreter:
    """Set `match_template` and write `parse`. A subclass need not call `super().__init__()`."""

    match_template: str | None = None  # a regex in which a dot matches newlines; None matches nothing
    input_template: str | None = None  # used for the user's messages, if that differs
    needs_approval: bool = True
    changes_files: bool = True  # False spares undo from looking for changes
    gives_output: bool = True  # False for a result that is a question or an instruction, which stays in the context
    serves_sub_agents: bool = True  # False if only the main conversation may use it
    held_tags: tuple[str, ...] = ()  # of blocks that are shown by their preview or result, and not as they stream
    action_kind: "ActionKind" = "other"  # by which an editor picks an icon
    _session: Session | None = None

    def prompt(self, messages: Sequence[Message]) -> str | None:
        """This interpreter's part of the system prompt. Keep it constant, so that prompt caches hit."""
        return None

    def match(self, string: str) -> bool | None:
        """Return False to leave alone a text that the template matched."""
        return True

    def parse(self, string: str) -> Any:
        """Run the matched text. Sync or async. Return (the result for the model, whether to end the turn).

        What it prints is shown live and joins the result. Raise ActionError to report a failure.
        """
        raise NotImplementedError(f"{type(self).__name__} has a match_template but no parse method.")

    def brief(self, string: str) -> str | None:
        """The brief, if this action is a sub-agent's work. `parse` is then not called."""
        return None

    def asks(self, string: str) -> bool:
        """Whether this one action needs approval."""
        return self.needs_approval

    def needs_user(self, string: str) -> bool:
        """Whether this action takes over the user's terminal. Nothing but a yes allows that."""
        return False

    def scope(self, string: str) -> str:
        """A name for the milder kind of action that this is, if "always" should allow only that kind."""
        return ""

    def place(self, string: str) -> str:
        """Where this action acts, such as "in the project", if "always" should allow it only there."""
        return ""

    def confinement(self, string: str) -> Confined:
        """Where this action would run if the sandbox were on. Only what stays inside runs unasked there."""
        return "host"

    def folders_needed(self) -> list[Path]:
        """Folders that must be readable in the sandbox, even if they lie in the temporary folder."""
        return []

    def preview(self, string: str) -> Any:
        """What the user approves: text, or (text, language). Sync or async. ActionError refuses without asking."""
        return string, "markdown"

    def preview_after(self, string: str, earlier: Sequence[str]) -> Any:
        """What `preview` will give once this interpreter's `earlier` actions of the same reply have run."""
        return self.preview(string)

    def outline(self, string: str) -> "Outline":
        """How an editor lists this action."""
        from generalagent.interpreter.outline import Outline

        text = Block.parse(string).body if string.lstrip().startswith("```") else string
        return Outline(self.action_kind, f"{name_of(self)}: {text}".strip().removesuffix(":"))

    def file_edit(self, string: str, earlier: Sequence[str]) -> "FileEdit | None":
        """For an editor's view of a diff: the texts that `preview_after` compares, if it does."""
        return None

    def marking(self, string: str) -> Marking:
        """Whether the block has the mark `run`. Only the built-in interpreters of code need one."""
        return "needless"

    def only_looks(self, string: str) -> bool:
        """Whether this action changes nothing, so that it may run after a failure, or while changes are held back."""
        return False

    def holds_back_changes(self) -> str | None:
        """Why the model may only look for now, if that is so. Other interpreters' changes are then refused with it."""
        return None

    def time_limit(self, string: str) -> float | None:
        """The seconds that this action asks for, in place of the usual limit."""
        return None

    def input_of(self, string: str) -> Any:
        """The action's input, as events and `used_tools` give it."""
        return string

    def result_display(self, string: str) -> Display:
        """How the terminal shows this action's result."""
        return "whole"

    def called_for(self, text: str) -> str | None:
        """Instructions that the user's message calls for. None of their blocks runs. AgentError refuses the message."""
        return None

    def instructions_in(self, message: Message) -> Instructions | None:
        """What a message holds that must outlast summaries and the dropping of old outputs."""
        return None

    def context(self, text: str) -> Any:
        """Data to accompany the user's message `text`, or None. Sync or async."""
        return None

    def surroundings(self) -> Any:
        """Lines on where this interpreter works, for the conversation's first message, or None. Sync or async."""
        return None

    def follow_up(self, messages: Sequence[Message]) -> Any:
        """After a reply with no action: a message that keeps the turn going, or None. Sync or async."""
        return None

    def final_answer(self, reply: str) -> str:
        """The turn's answer, given the reply that ends it."""
        return reply

    def status(self) -> str | None:
        """A line on what is live here. The user sees it on resume, and the model after a summary."""
        return None

    def variable_lines(self) -> list[str]:
        """The lines that `/vars` shows."""
        return []

    async def settle(self) -> None:
        """Slow work that `save_state` depends on. It may overlap the model's next reply, never the next action."""

    def save_state(self) -> Any:
        """JSON values or bytes, stored after every step."""
        return None

    def load_state(self, state: Any) -> None:
        """Take back what `save_state` gave, on resume, undo, redo and fork."""

    def close(self) -> None:
        """Release whatever is held. The agent calls this as it closes."""

    @property
    def session(self) -> Session:
        """The agent's working directory, settings and storage. Used on its own, an interpreter gets its own."""
        if self._session is None:
            self._session = Session.alone(Settings.load())
            weakref.finalize(self, self._session.family.close)
        return self._session

    @session.setter
    def session(self, session: Session) -> None:
        self._session = session


def name_of(interpreter: Interpreter) -> str:
    """Its `name` attribute, else its class's name: `SqlInterpreter` gives "sql"."""
    name = getattr(interpreter, "name", None)
    if isinstance(name, str):
        return name
    class_name = type(interpreter).__name__.lower()
    return class_name.removesuffix("interpreter") or "base"

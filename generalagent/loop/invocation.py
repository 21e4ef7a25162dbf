"""One action, before and after it runs."""

from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

from generalagent.events import Display
from generalagent.interpreter.base import Interpreter, name_of
from generalagent.messages import Image, Message, Role, Status


@dataclass(frozen=True)
class Invocation:
    """A block or a call's arguments, and the interpreter that is to run it."""

    interpreter: Interpreter
    text: str
    call_id: str = ""  # of a native call
    may_be_example: bool = False  # so "always" does not cover it
    is_buried: bool = False  # the reply shows another block after it
    reply_if_run: str = ""  # for a plain block with text after it: what the history then keeps of the reply
    lacks_secret: bool = False  # it has waited in the log, where a secret in its text was masked
    id: str = field(default_factory=lambda: token_hex(6))

    @property
    def name(self) -> str:
        return name_of(self.interpreter)

    @property
    def input(self) -> Any:
        return self.interpreter.input_of(self.text)

    @property
    def brief(self) -> str | None:
        return self.interpreter.brief(self.text)

    @property
    def display(self) -> Display:
        """A fault in this hook is only a matter of looks, and must not cost an action that was approved."""
        with suppress(Exception):
            return self.interpreter.result_display(self.text)
        return "whole"

    @property
    def only_looks(self) -> bool:
        with suppress(Exception):  # its preview will meet the same fault, and report it
            return self.interpreter.only_looks(self.text)
        return False

    @property
    def is_confined(self) -> bool:
        """Whether the sandbox is on, and this stays inside it."""
        return self.interpreter.confinement(self.text) == "inside" and self.interpreter.session.sandbox is not None

    @property
    def asks(self) -> bool:
        is_way_out = self.interpreter.confinement(self.text) == "outside"
        if is_way_out or self.interpreter.needs_user(self.text):
            return True
        return not self.is_confined and self.interpreter.asks(self.text)

    def empty_result(self) -> Message:
        role: Role = "tool" if self.call_id else "user"
        return Message(role, content="", kind="result", name=self.name, action=self.text, call_id=self.call_id)


@dataclass(frozen=True)
class Outcome:
    output: str
    status: Status
    ends_turn: bool = False
    whole_in: str = ""
    has_run: bool = False
    pictures: tuple[Image, ...] = ()


def reply_if_run(reply: str, end_of_block: int) -> str:
    return reply[:end_of_block] if reply[end_of_block:].strip() else ""

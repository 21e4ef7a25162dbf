"""Ask: the model ends its turn with a question."""

from collections.abc import Sequence

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for
from generalagent.errors import ActionError
from generalagent.events.types import Display
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message


class AskInterpreter(Interpreter):
    """The question is the turn's answer. It is part of the conversation, so resume and undo cover it."""

    name = "ask"
    action_kind = "question"
    match_template = template_for("ask")
    held_tags = ("ask",)
    needs_approval = False
    changes_files = False
    gives_output = False
    serves_sub_agents = False

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("ask")

    def preview(self, string: str) -> str:
        return ""

    def only_looks(self, string: str) -> bool:
        return True

    def result_display(self, string: str) -> Display:
        return "question"

    def parse(self, string: str) -> tuple[str, bool]:
        question = Block.parse(string).body.strip()
        if not question:
            raise ActionError("The block is empty. Put the question inside it.")
        return question, True

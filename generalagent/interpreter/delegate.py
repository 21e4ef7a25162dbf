"""Delegate: the model hands a brief to a sub-agent. `loop/delegation.py` does the work."""

from collections.abc import Sequence

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message


class DelegateInterpreter(Interpreter):
    """The block asks for nothing itself. Each action of the sub-agent passes the gate."""

    name = "delegate"
    action_kind = "think"
    match_template = template_for("delegate")
    needs_approval = False
    serves_sub_agents = False
    gives_output = False

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("delegate")

    def brief(self, string: str) -> str:
        return Block.parse(string).body.strip()

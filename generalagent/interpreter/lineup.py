"""An agent's interpreters, in order: those for the user's messages, and those for the model's replies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from generalagent import prompts
from generalagent.errors import AgentError
from generalagent.interpreter.base import Instructions, Interpreter, name_of
from generalagent.interpreter.code import CodeInterpreter
from generalagent.messages import Message

if TYPE_CHECKING:
    from generalagent.interpreter.matchers import Matchers


@dataclass(frozen=True, eq=False, repr=False)
class Lineup:
    """An interpreter may be among both the inputs and the outputs."""

    inputs: list[Interpreter]
    outputs: list[Interpreter]
    all: list[Interpreter]  # each once, beginning with the Role that starts the system prompt

    def for_replies(self) -> "Matchers":
        return _matchers((each, each.match_template) for each in self.outputs)

    def for_user_messages(self) -> "Matchers":
        return _matchers((each, each.input_template or each.match_template) for each in self.inputs)

    def runner_of(self, block: str) -> Interpreter:
        """The interpreter that would run a block if the model wrote it."""
        matchers = self.for_replies()
        for match in matchers.matches_in(block):
            return matchers.interpreters[match.rule]
        raise AgentError("No interpreter runs that block.")

    def last_example(self, messages: Sequence[Message]) -> str:
        """The latest plain block of code in a reply."""
        matchers = self.for_replies()
        for message in reversed(messages):
            matches = matchers.matches_in(message.content) if message.role == "assistant" else []
            for match in reversed(matches):
                if match.marking == "plain":
                    return match.text
        raise AgentError("The model has given no example of Python or shell to run.")

    @property
    def has_own_prompt(self) -> bool:
        """Whether the user's text is the whole system prompt."""
        return getattr(self.all[0], "whole", False)

    def is_lasting(self, result: Message) -> bool:
        """Whether a result is a question or an instruction, which never gives way to a stub."""
        is_no_output = any(name_of(each) == result.name for each in self.outputs if not each.gives_output)
        return is_no_output or self.instructions_in(result) is not None

    def instructions_in(self, message: Message) -> Instructions | None:
        return next(filter(None, (each.instructions_in(message) for each in self.all)), None)

    def called_for(self, text: str) -> str:
        return next(filter(None, (each.called_for(text) for each in self.all)), "")

    def system_prompt(self, messages: Sequence[Message], is_confined: bool = False) -> str:
        role, *others = self.all
        parts = [role.prompt(messages)]
        if not self.has_own_prompt:
            if any(each.match_template for each in self.outputs):
                parts.append(prompts.plain("blocks"))
            marked = [each for each in self.outputs if isinstance(each, CodeInterpreter) and each.takes_mark]
            if marked:
                parts.append(prompts.plain("mark", opening=marked[0].opening))
            parts += [each.prompt(messages) for each in others]
            if is_confined and marked:
                parts.append(prompts.plain("sandbox"))
        return "\n\n".join(dict.fromkeys(filter(None, parts)))

    def final_answer(self, reply: str) -> str:
        for each in self.all:
            reply = each.final_answer(reply)
        return reply

    def statuses(self) -> list[str]:
        """What is live, with a line for each interpreter that has something."""
        return list(dict.fromkeys(filter(None, (each.status() for each in self.all))))

    def variable_lines(self) -> list[str]:
        return [line for each in self.all for line in each.variable_lines()]


def _matchers(templates: Iterable[tuple[Interpreter, str | None]]) -> "Matchers":
    from generalagent.interpreter.matchers import Matchers

    return Matchers.of(templates)

"""An agent's interpreters, in order: those for the user's messages, and those for the model's replies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from generalagent import prompts
from generalagent.blocks.scanner import Rule
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message


@dataclass(frozen=True)
class Matchers:
    """The scanner's rules, and at the same positions the interpreters that they belong to."""

    interpreters: list[Interpreter]
    rules: list[Rule]


@dataclass(frozen=True)
class Lineup:
    inputs: list[Interpreter]
    outputs: list[Interpreter]
    all: list[Interpreter]  # each once, beginning with the Role that starts the system prompt

    def for_replies(self) -> Matchers:
        return _matchers((each, each.match_template) for each in self.outputs)

    def for_user_messages(self) -> Matchers:
        return _matchers((each, each.input_template or each.match_template) for each in self.inputs)

    def system_prompt(self, messages: Sequence[Message]) -> str:
        role, *others = self.all
        parts = [role.prompt(messages)]
        if not getattr(role, "whole", False):
            if any(each.match_template for each in self.outputs):
                parts.append(prompts.plain("blocks"))
            parts += [each.prompt(messages) for each in others]
        return "\n\n".join(dict.fromkeys(filter(None, parts)))

    def statuses(self) -> list[str]:
        """What is live, with a line for each interpreter that has something."""
        return list(dict.fromkeys(filter(None, (each.status() for each in self.all))))

    def variable_lines(self) -> list[str]:
        return [line for each in self.all for line in each.variable_lines()]


def _matchers(templates: Iterable[tuple[Interpreter, str | None]]) -> Matchers:
    matchers = Matchers([], [])
    for interpreter, template in templates:
        if template:
            matchers.interpreters.append(interpreter)
            matchers.rules.append(Rule(template, interpreter.match))
    return matchers

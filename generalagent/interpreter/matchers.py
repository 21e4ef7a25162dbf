"""Finds the blocks in a text that a set of interpreters would take."""

from collections.abc import Iterable
from dataclasses import dataclass

from generalagent.blocks.rules import Match, Rule
from generalagent.blocks.splitting import split
from generalagent.interpreter.base import Interpreter


@dataclass(frozen=True)
class Matchers:
    """The scanner's rules, and at the same positions the interpreters that they belong to."""

    interpreters: list[Interpreter]
    rules: list[Rule]

    @classmethod
    def of(cls, templates: Iterable[tuple[Interpreter, str | None]]) -> "Matchers":
        matchers = cls([], [])
        for interpreter, template in templates:
            if template:
                matchers.interpreters.append(interpreter)
                matchers.rules.append(Rule(template, interpreter.match, interpreter.marking))
        return matchers

    def matches_in(self, text: str) -> list[Match]:
        return [piece for piece in split(text, self.rules) if isinstance(piece, Match)]

"""Reads a reply as the loop does."""

from typing import NamedTuple

from generalagent.blocks.fences import Block, template_for
from generalagent.blocks.reading import Conventions, Reading
from generalagent.blocks.rules import Rule
from generalagent.blocks.scanner import Scanner
from generalagent.events import Reasoning, Text
from generalagent.interpreter import PythonInterpreter, ShellInterpreter

BLOCK_RULES = [
    *(Rule(each.match_template, marking=each.marking) for each in (PythonInterpreter(), ShellInterpreter())),
    Rule(template_for("file [^\n]+")),
]
RULES = [*BLOCK_RULES, Rule(r"<sql>(.*?)</sql>"), Rule(r"```custom\n(.*?)\n```")]


class Scanned(NamedTuple):
    actions: list[str]
    problem: str | None
    text: str
    shown: str
    thought: str

    @property
    def bodies(self):
        return [Block.parse(action).body.strip() for action in self.actions]


def scan(chunks, rules=RULES, complete=True, uses_mark=False, asks=False):
    """Read a string or a list of chunks."""
    events = []
    reading = Reading(Conventions(rules, lambda: uses_mark, lambda match: asks), events.append)
    scanner = Scanner(rules, reading)
    for chunk in [chunks] if isinstance(chunks, str) else chunks:
        if not reading.is_done:
            scanner.feed(chunk)
    scanner.finish(complete)
    reading.finish()
    shown = "".join(event.text for event in events if isinstance(event, Text))
    thought = "".join(event.text for event in events if isinstance(event, Reasoning))
    return Scanned([found.match.text for found in reading.actions], reading.problem, reading.text, shown, thought)


def body(reply):
    """The body of the reply's first action, which must be the same when it comes a character at a time."""
    whole = scan(reply)
    assert scan(list(reply)) == whole
    return Block.parse(whole.actions[0]).body if whole.actions else None

"""Runs the scanner over a reply."""

from typing import NamedTuple

from generalagent.blocks.fences import Block, template_for
from generalagent.blocks.scanner import Match, Rule, Scanner
from generalagent.events import Text

BLOCK_RULES = [
    Rule(template_for("python|py|python3")),
    Rule(template_for("shell|sh|bash")),
    Rule(template_for("file [^\n]+")),
]
RULES = [*BLOCK_RULES, Rule(r"<sql>(.*?)</sql>"), Rule(r"```custom\n(.*?)\n```")]


class Scanned(NamedTuple):
    match: Match | None
    problem: str | None
    text: str
    thought: str


def scan(chunks, rules=RULES, complete=True):
    """Scan a string or a list of chunks, and check that the events spell out the reply."""
    events = []
    scanner = Scanner(rules, events.append)
    for chunk in [chunks] if isinstance(chunks, str) else chunks:
        scanner.feed(chunk)
    scanner.finish(complete)
    assert "".join(event.text for event in events if isinstance(event, Text)) == scanner.text
    thought = "".join(event.text for event in events if not isinstance(event, Text))
    return Scanned(scanner.match, scanner.problem, scanner.text, thought)


def body(reply):
    """The body of the reply's action, which must be the same when it comes a character at a time."""
    whole = scan(reply)
    assert scan(list(reply)) == whole
    return Block.parse(whole.match.text).body if whole.match else None

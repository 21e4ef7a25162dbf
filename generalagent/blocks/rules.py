"""An interpreter's template as the scanner uses it, and what it matches."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from generalagent.blocks.fences import Marking

# This matches the source of a template that begins with a fence, and so need not be looked for in prose.
_NEEDS_FENCE = re.compile(r"(?:\^|\(\?[a-z]+\)|\((?:\?:)?|\\n\??)*(?:```|`\{3)")


@dataclass(frozen=True)
class Rule:
    template: str | re.Pattern[str]
    check: Callable[[str], object] = lambda string: True  # vetoes a match by returning False
    marking: Callable[[str], Marking] = lambda string: "needless"


@dataclass(frozen=True)
class Match:
    rule: int  # its place in the scanner's rules
    text: str  # a block comes unindented, with \n line ends
    marking: Marking = "needless"


class Matcher:
    """A rule with its template compiled."""

    def __init__(self, number: int, rule: Rule) -> None:
        self._number = number
        self._rule = rule
        if isinstance(rule.template, str):
            self._regex = re.compile(rule.template, re.DOTALL)
        else:
            self._regex = re.compile(rule.template.pattern, rule.template.flags | re.DOTALL)
        self.needs_fence = bool(_NEEDS_FENCE.match(self._regex.pattern))

    def of_block(self, text: str) -> Match | None:
        """A match must begin at the opening fence or its tag, never inside the block."""
        tag_starts = len(text) - len(text.lstrip("`"))
        found = self._regex.match(text + "\n") or self._regex.match(text, tag_starts)
        if found and self._accepts(text):
            return Match(self._number, text, self._rule.marking(text))
        return None

    def first_in(self, prose: str, start: int) -> tuple[int, Match] | None:
        """The first match from `start` on, and where it begins."""
        for found in self._regex.finditer(prose, start):
            if found[0] and self._accepts(found[0]):
                return found.start(), Match(self._number, found[0])
        return None

    def _accepts(self, string: str) -> bool:
        return self._rule.check(string) is not False

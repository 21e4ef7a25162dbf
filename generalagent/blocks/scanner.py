"""Splits a streamed reply into prose, reasoning and fenced blocks, and finds its first action.

Every decision is taken at the end of a line, so how the stream was cut into chunks never changes the outcome.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from generalagent.blocks.open_block import OpenBlock
from generalagent.events import Part, Reasoning, Text

_MARGIN = r"[ \t]*(?:(?:[-*+]|\d{1,3}[.)]) +)?"  # an indent, and perhaps a list's bullet or number
_OPENING = re.compile(rf"(?P<margin>{_MARGIN})(?P<fence>`{{3,}}(?=[^`]*$)|~{{3,}})(?P<info>.*)", re.DOTALL)
_THINK = re.compile(r"(?<!`)<(?P<name>think|thinking)>")
# These two match text that could still become an opening fence, or a think tag, when more arrives.
_MAY_OPEN = re.compile(rf"[ \t]*\d{{0,3}}[-*+.)]? *[`~]{{0,2}}$|{_MARGIN}(?:```|~~~)")
_MAY_THINK = re.compile(r"(?:`?<[thinkg]{0,8}|`)\Z")
# This matches the source of a template that begins with a fence, and so need not be looked for in prose.
_NEEDS_FENCE = re.compile(r"(?:\^|\(\?[a-z]+\)|\((?:\?:)?|\\n\??)*(?:```|`\{3)")
_LONGEST_MARGIN = 200
_LONGEST_THINK = len("`<thinking>")
_LONG_PROSE = 4000

Problem = Literal["unclosed", "ambiguous"]


@dataclass(frozen=True)
class Rule:
    """An interpreter, as the scanner sees it."""

    template: str | re.Pattern[str]
    check: Callable[[str], object] = lambda string: True  # vetoes a match by returning False

    def accepts(self, string: str) -> bool:
        return self.check(string) is not False


@dataclass(frozen=True)
class Match:
    rule: int  # its place in the scanner's rules
    text: str  # a block comes unindented, with \n line ends
    start: int  # where it begins in `Scanner.text`


class _Matcher:
    """A rule with its template compiled."""

    def __init__(self, number: int, rule: Rule) -> None:
        self.number = number
        self._rule = rule
        if isinstance(rule.template, str):
            self._regex = re.compile(rule.template, re.DOTALL)
        else:
            self._regex = re.compile(rule.template.pattern, rule.template.flags | re.DOTALL)
        self.needs_fence = bool(_NEEDS_FENCE.match(self._regex.pattern))

    def takes_block(self, text: str, tag_starts: int) -> bool:
        """A match must begin at the opening fence or its tag, never inside the block."""
        found = self._regex.match(text + "\n") or self._regex.match(text, tag_starts)
        return bool(found) and self._rule.accepts(text)

    def first_in(self, prose: str) -> Match | None:
        for found in self._regex.finditer(prose):
            if found[0] and self._rule.accepts(found[0]):
                return Match(self.number, found[0], found.start())
        return None


class Scanner:
    """Feed it chunks until `done`, then call `finish`. Afterwards `text` is the reply, up to its first action."""

    def __init__(self, rules: Sequence[Rule], emit: Callable[[Text | Reasoning], None]) -> None:
        self._matchers = [_Matcher(number, rule) for number, rule in enumerate(rules)]
        self._prose_matchers = [matcher for matcher in self._matchers if not matcher.needs_fence]
        self._emit = emit
        self._shown: list[str] = []
        self._shown_length = 0
        self._undecided: list[str] = []  # the part of the current line that is not yet known to be anything
        self._line_is_prose = False
        self._awaits_line_end = False  # nothing can be decided before it
        self._end_of_reasoning = ""  # the closing tag, while inside reasoning
        self._block: OpenBlock | None = None
        self._prose: list[str] = []  # since the last block; kept only if a rule can match prose
        self._prose_length = 0
        self._prose_searched = 0  # how much of it has been searched, and shown
        self.match: Match | None = None
        self.problem: Problem | None = None

    @property
    def done(self) -> bool:
        return self.match is not None or self.problem is not None

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def feed(self, chunk: str) -> None:
        start = 0
        while start < len(chunk) and not self.done:
            newline = chunk.find("\n", start)
            ends_line = newline >= 0
            end = newline + 1 if ends_line else len(chunk)
            self._undecided.append(chunk[start:end])
            needs_whole_line = self._block is not None or self._awaits_line_end
            if ends_line or not needs_whole_line:
                self._read(ends_line)
            start = end

    def finish(self, complete: bool = True) -> None:
        """The stream has ended. `complete` is false if it was cut short, so that more was meant to follow."""
        if self._undecided and not self.done:
            self._read(ends_line=True)
        if self.done:
            return
        block = self._block
        if block is None:
            self._search_prose()
        elif block.closing is not None and complete:
            self._close(block, block.closing)
        elif self._match_block(block):
            self.problem = "unclosed"

    def _read(self, ends_line: bool) -> None:
        """Read the undecided text.

        Reasoning and prose are read alike: each takes what it can, keeps what is undecided, and returns the rest.
        """
        text = "".join(self._undecided)
        self._undecided.clear()
        self._awaits_line_end = False
        if self._block:
            self._read_block_line(self._block, text)
            return
        while text and not self.done:
            read = self._read_reasoning if self._end_of_reasoning else self._read_prose
            text = read(text, ends_line)

    def _read_reasoning(self, text: str, ends_line: bool) -> str:
        thought, tag, rest = text.partition(self._end_of_reasoning)
        if tag:
            self._end_of_reasoning = ""
            self._line_is_prose = False
        elif not ends_line:
            cut = thought.rfind("<")
            tag_may_follow = cut >= 0 and self._end_of_reasoning.startswith(thought[cut:])
            if tag_may_follow:
                self._undecided.append(thought[cut:])
                thought = thought[:cut]
        if thought:
            self._emit(Reasoning(thought))
        return rest

    def _read_prose(self, text: str, ends_line: bool) -> str:
        if not self._line_is_prose and self._take_opening(text, ends_line):
            return ""
        self._line_is_prose = not ends_line
        tag = _THINK.search(text)
        if tag:
            self._add_prose(text[: tag.start()])
            self._search_prose()
            self._forget_prose()
            self._end_of_reasoning = f"</{tag['name']}>"
            return text[tag.end() :]
        if ends_line:
            self._add_prose(text)
            # Long prose is searched each time it has grown by an eighth, which keeps the total work linear.
            has_grown = self._prose_length * 8 > self._prose_searched * 9
            if self._prose_length < _LONG_PROSE or has_grown:
                self._search_prose()
            return ""
        unfinished_tag = _MAY_THINK.search(text, max(len(text) - _LONGEST_THINK, 0))
        if unfinished_tag:
            self._undecided.append(unfinished_tag[0])
            text = text[: unfinished_tag.start()]
        self._add_prose(text)
        return ""

    def _take_opening(self, text: str, ends_line: bool) -> bool:
        """Take the start of a line if it opens a block, or still may. Return whether it was taken."""
        if ends_line:
            opening = _OPENING.match(text)
            if opening:
                self._open(opening)
            return opening is not None
        if not _MAY_OPEN.match(text):
            return False
        self._undecided.append(text)
        self._awaits_line_end = len(text) > _LONGEST_MARGIN
        return True

    def _add_prose(self, text: str) -> None:
        if self._prose_matchers:  # held back until it is searched, since nothing after a match may be shown
            self._prose.append(text)
            self._prose_length += len(text)
        else:
            self._show(text, "prose")

    def _search_prose(self) -> None:
        """Show the prose that was held back, as far as the end of its earliest match."""
        if self._prose_length == self._prose_searched:
            return
        prose = "".join(self._prose)
        self._prose = [prose]
        earliest = None
        for matcher in self._prose_matchers:
            found = matcher.first_in(prose)
            if found and (earliest is None or found.start < earliest.start):
                earliest = found
        end = len(prose)
        if earliest:
            end = earliest.start + len(earliest.text)
            prose_starts = self._shown_length - self._prose_searched
            self.match = Match(earliest.rule, earliest.text, prose_starts + earliest.start)
        self._show(prose[self._prose_searched : end], "prose")
        self._prose_searched = len(prose)

    def _forget_prose(self) -> None:
        self._prose = []
        self._prose_length = 0
        self._prose_searched = 0

    def _open(self, opening: re.Match[str]) -> None:
        self._search_prose()
        if self.done:
            return
        self._forget_prose()
        indent = len(opening["margin"])
        self._block = OpenBlock(indent, opening["fence"], opening["info"].strip(), start=self._shown_length + indent)
        self._show(opening[0], "fence")

    def _read_block_line(self, block: OpenBlock, line: str) -> None:
        if block.closing is not None:
            if block.is_bare_fence(line):
                self.problem = "ambiguous"
            elif block.is_fence(line):
                self._close(block, block.closing)
        elif not block.is_closed_by(line):
            block.add(line)
            self._show(line, "code")
        elif block.end_is_doubtful and self._match_block(block):
            block.closing = line
        else:
            self._close(block, line)

    def _close(self, block: OpenBlock, line: str) -> None:
        self._block = None
        self.match = self._match_block(block)
        self._show(line.rstrip() if self.match else line, "fence")

    def _match_block(self, block: OpenBlock) -> Match | None:
        for text in block.spellings():
            tag_starts = len(text) - len(text.lstrip("`"))
            for matcher in self._matchers:
                if matcher.takes_block(text, tag_starts):
                    return Match(matcher.number, text, block.start)
        return None

    def _show(self, text: str, part: Part) -> None:
        if text:
            self._shown.append(text)
            self._shown_length += len(text)
            self._emit(Text(text, part))


def split(text: str, rules: Sequence[Rule]) -> list[str | Match]:
    """Cut a user's message into its matches and the text around them. Unlike a reply, it may hold several."""
    pieces: list[str | Match] = []
    # To the scanner a think tag hides text. In a user's message it is only a word, so it is disguised.
    rest = _THINK.sub("<\0\\g<name>>", text)
    while rules:
        scanner = Scanner(rules, lambda event: None)
        scanner.feed(rest)
        scanner.finish()
        match = scanner.match
        if match is None:
            break
        pieces.append(_undisguised(rest[: match.start]))
        pieces.append(Match(match.rule, _undisguised(match.text), match.start))
        rest = rest[len(scanner.text) :]
    pieces.append(_undisguised(rest))
    return pieces


def _undisguised(text: str) -> str:
    return text.replace("<\0", "<")

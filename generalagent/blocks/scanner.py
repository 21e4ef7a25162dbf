"""Splits a streamed text into prose, reasoning and fenced blocks, and says which of them an interpreter matches.

Every decision is taken at the end of a line, so how the stream was cut into chunks never changes the outcome.
"""

import re
from collections.abc import Sequence
from typing import Literal, Protocol

from generalagent.blocks.open_block import OpenBlock
from generalagent.blocks.rules import Match, Matcher, Rule

_MARGIN = r"[ \t]*(?:(?:[-*+]|\d{1,3}[.)]) +)?"  # an indent, and perhaps a list's bullet or number
_OPENING = re.compile(rf"(?P<margin>{_MARGIN})(?P<fence>`{{3,}}(?=[^`]*$)|~{{3,}})(?P<info>.*)", re.DOTALL)
THINK = re.compile(r"<(?P<slash>/?)(?P<name>think|thinking)>")
# What stands before a tag that is only spoken of. An opening tag may follow a word, and a closing one a full stop.
_BEFORE_A_MENTION = {"": re.compile(r"`\Z"), "/": re.compile(r"""(?:[`"']|[\w,] )\Z""")}
# These two match text that could still become an opening fence, or a think tag, when more arrives.
_MAY_OPEN = re.compile(rf"[ \t]*\d{{0,3}}[-*+.)]? *[`~]{{0,2}}$|{_MARGIN}(?:```|~~~)")
_MAY_THINK = re.compile(r"</?[thinkg]{0,8}\Z")
_LONGEST_MARGIN = 200
_LONGEST_THINK = len("</thinking>")
_LONG_PROSE = 4000

Fault = Literal["unclosed", "ambiguous"]


class Parts(Protocol):
    """Gets the text in order. All of it comes, but for reasoning's tags."""

    def prose(self, text: str) -> None: ...

    def prose_matched(self, match: Match) -> None:
        """The prose that has come so far ends with this match."""

    def reasoning(self, text: str) -> None: ...

    def all_was_reasoning(self) -> None:
        """A closing think tag has come with no opening one, which some models' templates write for them."""

    def block_opened(self, line: str, info: str) -> None: ...

    def block_line(self, line: str) -> None: ...

    def block_closed(self, line: str, match: Match | None) -> None: ...

    def block_failed(self, fault: Fault, match: Match | None) -> None:
        """The open block has no clear end. Nothing more comes."""


class Scanner:
    """Feed it chunks, and then call `finish`."""

    def __init__(self, rules: Sequence[Rule], parts: Parts) -> None:
        self._matchers = [Matcher(number, rule) for number, rule in enumerate(rules)]
        self._prose_matchers = [matcher for matcher in self._matchers if not matcher.needs_fence]
        self._parts = parts
        self._undecided: list[str] = []  # the part of the current line that is not yet known to be anything
        self._line_is_prose = False
        self._before = ""  # the last two characters of prose
        self._awaits_line_end = False  # nothing can be decided before it
        self._end_of_reasoning = ""  # the closing tag, while inside reasoning
        self._block: OpenBlock | None = None
        self._prose: list[str] = []  # since the last block or match; kept only if a rule can match prose
        self._prose_length = 0
        self._prose_searched = 0  # how much of it has been searched, and passed on
        self._has_failed = False

    def feed(self, chunk: str) -> None:
        start = 0
        while start < len(chunk) and not self._has_failed:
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
        self._read_last_line()
        while self._block and self._block.closing and complete and not self._has_failed:
            self._close_where_doubted(self._block)
            self._read_last_line()
        if self._has_failed:
            return
        if self._block:
            self._fail("unclosed", self._block)
        else:
            self._search_prose()

    def _read_last_line(self) -> None:
        if self._undecided and not self._has_failed:
            self._read(ends_line=True)

    def _read(self, ends_line: bool) -> None:
        """Read the undecided text.

        Reasoning and prose are read alike: each takes what it can, keeps what is undecided, and returns the rest.
        """
        text = "".join(self._undecided)
        self._undecided.clear()
        self._awaits_line_end = False
        if self._block:
            text = self._read_in_block(self._block, text)
        while text:
            read = self._read_reasoning if self._end_of_reasoning else self._read_prose
            text = read(text, ends_line)

    def _read_reasoning(self, text: str, ends_line: bool) -> str:
        thought, tag, rest = text.partition(self._end_of_reasoning)
        if tag:
            self._end_of_reasoning = ""
        elif not ends_line:
            cut = thought.rfind("<")
            tag_may_follow = cut >= 0 and self._end_of_reasoning.startswith(thought[cut:])
            if tag_may_follow:
                self._undecided.append(thought[cut:])
                thought = thought[:cut]
        if thought:
            self._parts.reasoning(thought)
        return rest

    def _read_prose(self, text: str, ends_line: bool) -> str:
        if not self._line_is_prose and self._take_opening(text, ends_line):
            return ""
        self._line_is_prose = not ends_line
        if "<" in text:
            tag = self._think_tag_in(text)
            if tag:
                return self._take_think_tag(text, tag)
            unfinished_tag = None if ends_line else _MAY_THINK.search(text, max(len(text) - _LONGEST_THINK, 0))
            if unfinished_tag:
                self._undecided.append(unfinished_tag[0])
                text = text[: unfinished_tag.start()]
        self._add_prose(text)
        if ends_line:
            # Long prose is searched each time it has grown by an eighth, which keeps the total work linear.
            has_grown = self._prose_length * 8 > self._prose_searched * 9
            if self._prose_length < _LONG_PROSE or has_grown:
                self._search_prose()
        return ""

    def _think_tag_in(self, text: str) -> re.Match[str] | None:
        for tag in THINK.finditer(text):
            before = self._before + text[max(tag.start() - 2, 0) : tag.start()]
            if not _BEFORE_A_MENTION[tag["slash"]].search(before):
                return tag
        return None

    def _take_think_tag(self, text: str, tag: re.Match[str]) -> str:
        self._add_prose(text[: tag.start()])
        self._end_prose()
        self._line_is_prose = False
        if tag["slash"]:
            self._parts.all_was_reasoning()
        else:
            self._end_of_reasoning = f"</{tag['name']}>"
        return text[tag.end() :]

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
        self._before = (self._before + text[-2:])[-2:]
        if self._prose_matchers:  # held back until it is searched, since what follows a match may not count
            self._prose.append(text)
            self._prose_length += len(text)
        elif text:
            self._parts.prose(text)

    def _search_prose(self) -> None:
        """Pass on the prose that was held back, and each match in it."""
        if self._prose_length == self._prose_searched:
            return
        prose = "".join(self._prose)
        passed_on = self._prose_searched
        matched = 0  # the end of the last match
        ahead = {matcher: matcher.first_in(prose, 0) for matcher in self._prose_matchers}
        while any(ahead.values()):
            start, match = min(filter(None, ahead.values()), key=lambda found: found[0])
            matched = start + len(match.text)
            self._parts.prose(prose[passed_on:matched])
            passed_on = max(passed_on, matched)
            self._parts.prose_matched(match)
            for matcher, found in ahead.items():
                if found and found[0] < matched:
                    ahead[matcher] = matcher.first_in(prose, matched)
        self._parts.prose(prose[passed_on:])
        self._prose = [prose[passed_on:] if matched else prose]
        self._prose_length = len(self._prose[0])
        self._prose_searched = self._prose_length

    def _end_prose(self) -> None:
        self._search_prose()
        self._prose = []
        self._prose_length = 0
        self._prose_searched = 0
        self._before = ""

    def _open(self, opening: re.Match[str]) -> None:
        self._end_prose()
        info = opening["info"].strip()
        self._block = OpenBlock(len(opening["margin"]), opening["fence"], info)
        self._parts.block_opened(opening[0], info)

    def _read_in_block(self, block: OpenBlock, line: str) -> str:
        """A draft's closing fence may have the end of the reasoning on its line. Return the line from there on."""
        tag = THINK.search(line)
        if tag and tag["slash"] and not block.closing and block.is_closed_by(line[: tag.start()]):
            self._close(block, line[: tag.start()])
            return line[tag.start() :]
        self._read_block_line(block, line)
        return ""

    def _read_block_line(self, block: OpenBlock, line: str) -> None:
        if block.closing:
            block.closing.append(line)
            if block.is_bare_fence(line):
                self._fail("ambiguous", block)
            elif block.is_fence(line) or THINK.search(line):
                self._close_where_doubted(block)
        elif not block.is_closed_by(line):
            block.add(line)
            self._parts.block_line(line)
        elif block.end_is_doubtful and self._match(block):
            block.closing.append(line)
        else:
            self._close(block, line)

    def _close_where_doubted(self, block: OpenBlock) -> None:
        """The doubted fence did end the block, so the lines since then are read again."""
        fence, *later = block.closing
        self._close(block, fence)
        self.feed("".join(later))

    def _close(self, block: OpenBlock, line: str) -> None:
        self._block = None
        self._parts.block_closed(line, self._match(block))

    def _fail(self, fault: Fault, block: OpenBlock) -> None:
        self._has_failed = True
        self._parts.block_failed(fault, self._match(block))

    def _match(self, block: OpenBlock) -> Match | None:
        for text in block.spellings():
            for matcher in self._matchers:
                match = matcher.of_block(text)
                if match:
                    return match
        return None

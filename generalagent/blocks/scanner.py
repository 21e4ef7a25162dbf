"""Splits a streamed reply into prose, reasoning and fenced blocks, and finds its first action.

Every decision is taken at the end of a line, so how the stream was cut into chunks never changes the outcome.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from generalagent.blocks.fences import Syntax, end_is_doubtful, syntax_for
from generalagent.events import Part, Reasoning, Text

_MARGIN = r"[ \t]*(?:(?:[-*+]|\d{1,3}[.)]) +)?"
_OPENING = re.compile(rf"({_MARGIN})(`{{3,}}(?=[^`]*$)|~{{3,}})(.*)", re.DOTALL)
_MAY_OPEN = re.compile(rf"[ \t]*\d{{0,3}}[-*+.)]? *[`~]{{0,2}}$|{_MARGIN}(?:```|~~~)")
_THINK = re.compile(r"(?<!`)<(think|thinking)>")
_MAY_THINK = re.compile(r"(?:`?<[thinkg]{0,8}|`)\Z")
_NEEDS_FENCE = re.compile(r"(?:\^|\(\?[a-z]+\)|\((?:\?:)?|\\n\??)*(?:```|`\{3)")
_LONGEST_MARGIN = 200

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
    rule: int
    text: str  # a block comes unindented, with \n line ends
    start: int  # where it begins in `Scanner.text`


@dataclass
class _Open:
    """A block whose closing fence has not come yet."""

    indent: int
    fence: str
    info: str
    start: int
    syntax: Syntax
    lines: list[str] = field(default_factory=list)
    closing: str | None = None  # a fence that ends the block unless the next fence says otherwise


class Scanner:
    """Feed it chunks until `done`, then call `finish`. Afterwards `text` is the reply, up to its first action."""

    def __init__(self, rules: Sequence[Rule], emit: Callable[[Text | Reasoning], None]) -> None:
        self._rules = [(_compile(rule.template), rule.accepts) for rule in rules]
        self._prose_rules = [i for i, (regex, _) in enumerate(self._rules) if not _NEEDS_FENCE.match(regex.pattern)]
        self._emit = emit
        self._shown: list[str] = []
        self._length = 0
        self._line: list[str] = []  # the part of the current line that is still undecided
        self._midline = False  # the current line is known to be prose
        self._waiting = False  # nothing can be decided before this line's end
        self._thinking = ""  # the tag that ends the reasoning
        self._block: _Open | None = None
        self._prose: list[str] = []  # since the last block; kept only for prose rules
        self._prose_length = 0
        self._prose_shown = 0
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
            end = chunk.find("\n", start) + 1 or len(chunk)
            self._line.append(chunk[start:end])
            if chunk[end - 1] == "\n" or not (self._block or self._waiting):
                self._read(whole=chunk[end - 1] == "\n")
            start = end

    def finish(self, complete: bool = True) -> None:
        """The stream has ended. `complete` is false if it was cut short, so that more was meant to follow."""
        if self._line and not self.done:
            self._read(whole=True)
        if self.done:
            return
        block = self._block
        if block is None:
            self._try_prose()
        elif block.closing is not None and complete:
            self._close(block, block.closing)
        elif self._match_block(block):
            self.problem = "unclosed"

    def _read(self, whole: bool) -> None:
        line = "".join(self._line)
        self._line.clear()
        self._waiting = False
        if self._block:
            self._read_block_line(self._block, line)
            return
        while line and not self.done:
            line = self._read_reasoning(line, whole) if self._thinking else self._read_prose(line, whole)

    def _read_reasoning(self, text: str, whole: bool) -> str:
        """Like `_read_prose`, this takes what it can, keeps what is undecided, and returns what is left to read."""
        thought, tag, rest = text.partition(self._thinking)
        if tag:
            self._thinking, self._midline = "", False
        elif not whole and (cut := thought.rfind("<")) >= 0 and self._thinking.startswith(thought[cut:]):
            self._line.append(thought[cut:])
            thought = thought[:cut]
        if thought:
            self._emit(Reasoning(thought))
        return rest

    def _read_prose(self, text: str, whole: bool) -> str:
        if not self._midline:
            if whole and (opening := _OPENING.match(text)):
                self._open(opening)
                return ""
            if not whole and _MAY_OPEN.match(text):
                self._line.append(text)
                self._waiting = len(text) > _LONGEST_MARGIN
                return ""
        self._midline = not whole
        if tag := _THINK.search(text):
            self._add_prose(text[: tag.start()])
            self._try_prose()
            self._forget_prose()
            self._thinking = f"</{tag[1]}>"
            return text[tag.end() :]
        if not whole and (undecided := _MAY_THINK.search(text, max(len(text) - 11, 0))):
            self._line.append(undecided[0])
            text = text[: undecided.start()]
        self._add_prose(text)
        # Long prose is searched each time it has grown by an eighth, which keeps the total work linear.
        if whole and (self._prose_length < 4000 or self._prose_length * 8 > self._prose_shown * 9):
            self._try_prose()
        return ""

    def _add_prose(self, text: str) -> None:
        if self._prose_rules:  # held back until it is searched, since nothing after a match may be shown
            self._prose.append(text)
            self._prose_length += len(text)
        else:
            self._show(text, "prose")

    def _try_prose(self) -> None:
        if self._prose_length == self._prose_shown:
            return
        prose = "".join(self._prose)
        self._prose = [prose]
        hits = []
        for index in self._prose_rules:
            regex, accepts = self._rules[index]
            if found := next((found for found in regex.finditer(prose) if found[0] and accepts(found[0])), None):
                hits.append((found.start(), index, found.end()))
        end = len(prose)
        if hits:
            start, index, end = min(hits)
            self.match = Match(index, prose[start:end], self._length - self._prose_shown + start)
        self._show(prose[self._prose_shown : end], "prose")
        self._prose_shown = len(prose)

    def _forget_prose(self) -> None:
        self._prose, self._prose_length, self._prose_shown = [], 0, 0

    def _open(self, opening: re.Match[str]) -> None:
        self._try_prose()
        if self.done:
            return
        self._forget_prose()
        margin, fence, info = opening[1], opening[2], opening[3].strip()
        self._block = _Open(len(margin), fence, info, self._length + len(margin), syntax_for(fence, info))
        self._show(opening[0], "fence")

    def _read_block_line(self, block: _Open, raw: str) -> None:
        line = raw[min(block.indent, len(raw) - len(raw.lstrip(" \t"))) :]
        line = line[:-2] + "\n" if line.endswith("\r\n") else line
        bare = line.strip()
        is_fence = bare.startswith(block.fence)
        is_bare_fence = is_fence and not bare.strip(block.fence[0])
        if block.closing is not None:
            if is_bare_fence:
                self.problem = "ambiguous"
            elif is_fence:
                self._close(block, block.closing)
        elif is_bare_fence and not line.startswith("    ") and not block.syntax.quoting:
            if end_is_doubtful(block.fence, block.info) and self._match_block(block):
                block.closing = raw
            else:
                self._close(block, raw)
        else:
            block.syntax.read(line)
            block.lines.append(line if line.endswith("\n") else line + "\n")
            self._show(raw, "code")

    def _close(self, block: _Open, raw: str) -> None:
        self._block = None
        self.match = self._match_block(block)
        self._show(raw.rstrip() if self.match else raw, "fence")

    def _match_block(self, block: _Open) -> Match | None:
        if block.fence[0] == "~":
            return None
        body = "".join(block.lines)
        fence = block.fence if "```" in body else "```"
        tag, space, rest = block.info.partition(" ")
        for info in dict.fromkeys([block.info, tag.lower() + space + rest]):
            text = f"{fence}{info}\n{body}{fence}"
            for index, (regex, accepts) in enumerate(self._rules):
                # A match must begin at the opening fence or its tag, never inside the block.
                if (regex.match(text + "\n") or regex.match(text, len(fence))) and accepts(text):
                    return Match(index, text, block.start)
        return None

    def _show(self, text: str, part: Part) -> None:
        if text:
            self._shown.append(text)
            self._length += len(text)
            self._emit(Text(text, part))


def _compile(template: str | re.Pattern[str]) -> re.Pattern[str]:
    if isinstance(template, str):
        return re.compile(template, re.DOTALL)
    return re.compile(template.pattern, template.flags | re.DOTALL)


def split(text: str, rules: Sequence[Rule]) -> list[str | Match]:
    """Cut a user's message into its matches and the text around them. Unlike a reply, it may hold several."""
    pieces: list[str | Match] = []
    # To the scanner a think tag hides text. In a user's message it is only a word, so it is disguised.
    text = _THINK.sub("<\0\\1>", text)
    while rules:
        scanner = Scanner(rules, lambda event: None)
        scanner.feed(text)
        scanner.finish()
        if (match := scanner.match) is None:
            break
        pieces += [text[: match.start], Match(match.rule, match.text.replace("<\0", "<"), match.start)]
        text = text[len(scanner.text) :]
    return [piece.replace("<\0", "<") if isinstance(piece, str) else piece for piece in [*pieces, text]]

"""Fenced blocks, and where each kind of block ends.

A fence line does not always close a block: it may be part of a Python string, a heredoc or a Markdown file.
"""

import re
from collections import deque
from dataclasses import dataclass

PYTHON_TAGS = ("python", "py", "python3")
SHELL_TAGS = ("shell", "sh", "bash")


def template_for(info: str) -> str:
    """A `match_template` for blocks whose opening fence is followed by the regex `info`, however long the fence."""
    return rf"(`{{3,}})(?i:{info})\n(?:.*\n)?\1$"


def without_blocks(text: str, tag: str) -> str:
    """What a user's message says besides its blocks of one kind."""
    return re.sub(rf"(?is)(?<!`)(`{{3,}}) *{tag}\b.*?\1", "", text).strip()


@dataclass(frozen=True)
class Block:
    info: str  # what follows the opening fence
    body: str  # the lines between the fences, each with its newline

    @classmethod
    def parse(cls, string: str) -> "Block":
        opening, _, rest = string.strip().partition("\n")
        return cls(opening.lstrip("`").strip(), rest[: rest.rfind("\n") + 1])

    def __str__(self) -> str:
        body = self.body if self.body.endswith("\n") or not self.body else self.body + "\n"
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", body))])
        return f"{fence}{self.info}\n{body}{fence}"


class Syntax:
    """Follows a block's lines far enough to know whether the next one is quoted text. This one reads Markdown."""

    def __init__(self, fence: str) -> None:
        self._opens = re.compile(rf" {{0,3}}{fence}+[^\s{fence[0]}]")
        self._closes = re.compile(rf" {{0,3}}{fence}+\s*$")
        self._depth = 0

    @property
    def quoting(self) -> bool:
        return self._depth > 0

    def read(self, line: str) -> None:
        if self._depth and self._closes.match(line):
            self._depth -= 1
        elif not self._depth and self._opens.match(line):
            self._depth += 1


class Edits(Syntax):
    """Inside a SEARCH/REPLACE group, every line is content."""

    def read(self, line: str) -> None:
        if line.startswith(("<<<<<<< SEARCH", ">>>>>>> REPLACE")):
            self._depth = line.startswith("<")


class Python(Syntax):
    _TOKEN = re.compile(r"\\.|\"\"\"|'''|[\"'#\n]", re.DOTALL)
    _quote = ""

    @property
    def quoting(self) -> bool:
        return bool(self._quote)

    def read(self, line: str) -> None:
        position = 0
        while found := self._TOKEN.search(line, position):
            token, position = found[0], found.end()
            if not self._quote:
                if token == "#":
                    return
                self._quote = token if token[0] in "\"'" else ""
            elif token.startswith(self._quote):
                self._quote, position = "", found.start() + len(self._quote)
            elif token == "\n" and len(self._quote) == 1:
                self._quote = ""


class Shell(Syntax):
    _PLAIN = re.compile(
        r"""\\.|\$'|\(\(|<<<|(?<![^\s;&|(])\#|["'()]"""
        r"""|<<(?P<tabs>-?)[ \t]*(?P<word>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)""",
        re.DOTALL,
    )
    _INSIDE = {
        "'": re.compile("'"),
        "$'": re.compile(r"\\.|'", re.DOTALL),
        '"': re.compile(r'\\.|"|\$\(\(?', re.DOTALL),
        "((": re.compile("[()]"),
    }

    def __init__(self, fence: str) -> None:
        self._open: list[str] = []
        self._heredocs: deque[tuple[str, str]] = deque()  # the closing word, and what may precede it

    @property
    def quoting(self) -> bool:
        return bool(self._heredocs) or self._open[-1:] in (["'"], ["$'"], ['"'])

    def read(self, line: str) -> None:
        if self._heredocs:
            word, indent = self._heredocs[0]
            if line.lstrip(indent).rstrip("\n") == word:
                self._heredocs.popleft()
            return
        position = 0
        while True:
            inside = self._open[-1] if self._open else ""
            found = self._INSIDE.get(inside, self._PLAIN).search(line, position)
            if not found or found[0] == "#":
                return
            token, position = found[0], found.end()
            if token == inside[-1:] != "(" or (token == ")" and inside):
                self._open.pop()
            elif token.endswith("(("):
                self._open += ["((", "(("]
            elif token in ("(", "$("):
                self._open.append("((" if inside == "((" else "(")
            elif token in self._INSIDE:
                self._open.append(token)
            elif token.startswith("<<") and found["word"]:
                self._heredocs.append((re.sub(r"""["'\\]""", "", found["word"]), "\t" if found["tabs"] else ""))


def syntax_for(fence: str, info: str) -> Syntax:
    words = info.lower().split()[:2]
    if words and words[0] in PYTHON_TAGS:
        return Python(fence)
    if words and words[0] in SHELL_TAGS:
        return Shell(fence)
    return Edits(fence) if words == ["file", "edit"] else Syntax(fence)


def end_is_doubtful(fence: str, info: str) -> bool:
    """Whether a bare fence might open a block inside this one. A file's content can be any Markdown."""
    return fence == "```" and info.lower().split()[:2] in (["file", "write"], ["file", "append"])

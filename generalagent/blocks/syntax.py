"""Follows a block's lines far enough to know whether a fence among them is quoted.

A fence line does not always close a block: it may be part of a Python string, a heredoc or a Markdown file.
"""

import re
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

from generalagent.blocks.fences import PYTHON_TAGS, SHELL_TAGS


class Syntax(ABC):
    """Give `read` each line of one block, in order."""

    @property
    @abstractmethod
    def quoting(self) -> bool:
        """Whether the next line is quoted text, which cannot close the block."""

    @abstractmethod
    def read(self, line: str) -> None:
        """Take in one line, with its newline."""


def syntax_for(fence: str, info: str) -> Syntax:
    """The syntax of a block that opens with `fence` and `info`."""
    words = info.lower().split()
    tag = words[0] if words else ""
    if tag in PYTHON_TAGS:
        return PythonSyntax()
    if tag in SHELL_TAGS:
        return ShellSyntax()
    if words[:2] == ["file", "edit"]:
        return EditSyntax()
    return MarkdownSyntax(fence)


class MarkdownSyntax(Syntax):
    """A fence with a tag opens an inner block, and the next bare fence closes that one."""

    def __init__(self, fence: str) -> None:
        self._opens = re.compile(rf" {{0,3}}{fence}+[^\s{fence[0]}]")
        self._closes = re.compile(rf" {{0,3}}{fence}+\s*$")
        self._in_inner_block = False

    @property
    def quoting(self) -> bool:
        return self._in_inner_block

    def read(self, line: str) -> None:
        if self._in_inner_block:
            if self._closes.match(line):
                self._in_inner_block = False
        elif self._opens.match(line):
            self._in_inner_block = True


class EditSyntax(Syntax):
    """Inside a SEARCH/REPLACE group, every line is content."""

    def __init__(self) -> None:
        self._in_group = False

    @property
    def quoting(self) -> bool:
        return self._in_group

    def read(self, line: str) -> None:
        if line.startswith("<<<<<<< SEARCH"):
            self._in_group = True
        elif line.startswith(">>>>>>> REPLACE"):
            self._in_group = False


class PythonSyntax(Syntax):
    """Inside a string, every line is content."""

    # An escaped character is a token too, so that an escaped quote or newline is passed over.
    _TOKEN = re.compile(r"\\.|\"\"\"|'''|[\"'#\n]", re.DOTALL)
    _QUOTES = ('"', "'", '"""', "'''")

    def __init__(self) -> None:
        self._quote = ""  # the one that began the open string

    @property
    def quoting(self) -> bool:
        return bool(self._quote)

    def read(self, line: str) -> None:
        position = 0
        while found := self._TOKEN.search(line, position):
            token = found[0]
            position = found.end()
            if not self._quote:
                if token == "#":
                    return
                if token in self._QUOTES:
                    self._quote = token
            elif token.startswith(self._quote):
                position = found.start() + len(self._quote)  # of three quotes, the first may end a short string
                self._quote = ""
            elif token == "\n" and len(self._quote) == 1:  # only a triple-quoted string outlasts its line
                self._quote = ""


class _Heredoc(NamedTuple):
    last_word: str
    indent: str  # the characters that may precede the last word


class ShellSyntax(Syntax):
    """Inside quotes or a heredoc, every line is content."""

    _TOKEN = re.compile(
        r"\\."  # an escaped character
        r"""|\$'|\(\(|["'()]"""  # quotes and brackets
        r"|(?<![^\s;&|(])#"  # a comment, which begins only where a word could
        r"|<<<"  # a here-string, which must not be taken for a heredoc
        r"""|<<(?P<tabs>-?)[ \t]*(?P<word>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)""",
        re.DOTALL,
    )
    # Fewer tokens have a meaning inside quotes, and inside arithmetic, where << is a shift.
    _TOKEN_INSIDE = {
        "'": re.compile("'"),
        "$'": re.compile(r"\\.|'", re.DOTALL),
        '"': re.compile(r'\\.|"|\$\(\(?', re.DOTALL),
        "((": re.compile("[()]"),
    }
    _QUOTES = ("'", "$'", '"')
    _CLOSED_BY = {"'": "'", "$'": "'", '"': '"', "(": ")", "((": ")"}

    def __init__(self) -> None:
        self._open: list[str] = []  # quotes and brackets, the innermost last; "((" is one bracket of arithmetic
        self._heredocs: deque[_Heredoc] = deque()

    @property
    def quoting(self) -> bool:
        if self._heredocs:
            return True
        return bool(self._open) and self._open[-1] in self._QUOTES

    def read(self, line: str) -> None:
        if not self._heredocs:
            self._read_code(line)
            return
        heredoc = self._heredocs[0]
        if line.lstrip(heredoc.indent).rstrip("\n") == heredoc.last_word:
            self._heredocs.popleft()

    def _read_code(self, line: str) -> None:
        position = 0
        while True:
            inside = self._open[-1] if self._open else ""
            found = self._TOKEN_INSIDE.get(inside, self._TOKEN).search(line, position)
            if not found:
                return
            token = found[0]
            position = found.end()
            if token == "#":
                return
            if token == self._CLOSED_BY.get(inside):
                self._open.pop()
            elif token in self._QUOTES:
                self._open.append(token)
            elif token in ("((", "$(("):
                self._open += ["((", "(("]
            elif token in ("(", "$("):
                self._open.append("((" if inside == "((" else "(")
            elif token.startswith("<<") and found["word"]:
                last_word = re.sub(r"""["'\\]""", "", found["word"])
                self._heredocs.append(_Heredoc(last_word, indent="\t" if found["tabs"] else ""))

"""Code and diffs, highlighted a line at a time. Every character is shown, so what is seen is what runs."""

from functools import cache
from typing import Any

from generalagent.blocks.fences import PYTHON_TAGS, SHELL_TAGS, syntax_for
from generalagent.common.text import visible
from generalagent.terminal.page import Page

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_LONGEST_HIGHLIGHTED = 2000


@cache
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None


@cache
def _style(token: Any) -> Any:
    from rich.syntax import Syntax

    style = Syntax.get_theme("ansi_dark").get_style_for_token(token)  # the terminal's own sixteen colours
    return style if style and "Whitespace" not in token else ""


class Code:
    def __init__(self, page: Page, language: str) -> None:
        self._page, self._language = page, language.lower()
        self._syntax = syntax_for("```", language) if self._language in PYTHON_TAGS + SHELL_TAGS else None

    def write(self, text: str) -> None:
        for line in text.removesuffix("\n").split("\n"):
            self._line(visible(line))
            self._page.write("\n")

    def _line(self, line: str) -> None:
        quoted = self._syntax and self._syntax.quoting
        if self._syntax:
            self._syntax.read(line + "\n")
        if self._language == "diff":
            self._page.write(line, "bold" if line.startswith(("+++ ", "--- ")) else _DIFF_STYLES.get(line[:1], ""))
        elif quoted:
            self._page.write(line, "yellow")
        elif len(line) < _LONGEST_HIGHLIGHTED and (lexer := _lexer(self._language)):
            tokens = list(lexer.get_tokens(line))
            faithful = "".join(text for _, text in tokens) == line
            for style, text in [(_style(token), text) for token, text in tokens] if faithful else [("", line)]:
                self._page.write(text, style)
        else:
            self._page.write(line)

"""Highlights code and diffs a line at a time. Every character is shown, so what is seen is what runs."""

from functools import cache
from typing import Any

from generalagent.blocks.fences import PYTHON_TAGS, SHELL_TAGS
from generalagent.blocks.syntax import syntax_for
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
    if not style or "Whitespace" in token:
        return ""
    return style


def _diff_style(line: str) -> str:
    names_a_file = line.startswith(("+++ ", "--- "))
    return "bold" if names_a_file else _DIFF_STYLES.get(line[:1], "")


class Highlighter:
    """Writes one block of code to the page."""

    def __init__(self, page: Page, language: str) -> None:
        self._page = page
        self._language = language.lower()
        has_long_strings = self._language in PYTHON_TAGS + SHELL_TAGS
        self._syntax = syntax_for("```", language) if has_long_strings else None

    def write(self, text: str) -> None:
        for line in text.removesuffix("\n").split("\n"):
            self._line(visible(line))
            self._page.write("\n")

    def _line(self, line: str) -> None:
        begins_in_a_string = False
        if self._syntax:
            begins_in_a_string = bool(self._syntax.quoting)
            self._syntax.read(line + "\n")
        if self._language == "diff":
            self._page.write(line, _diff_style(line))
        elif begins_in_a_string:
            self._page.write(line, "yellow")
        else:
            self._highlight(line)

    def _highlight(self, line: str) -> None:
        lexer = _lexer(self._language) if len(line) < _LONGEST_HIGHLIGHTED else None
        tokens = list(lexer.get_tokens(line)) if lexer else []
        has_every_character = "".join(text for _, text in tokens) == line
        if not has_every_character:
            self._page.write(line)
            return
        for token, text in tokens:
            self._page.write(text, _style(token))

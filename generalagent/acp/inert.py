"""Keeps a model's Markdown from making an editor fetch anything.

An editor may load a picture as it draws it, and the address could carry the user's data out, past the gate and the
sandbox. So outside code, a picture becomes a link and HTML becomes text.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark").enable("table")
_HARMLESS_START = re.compile(r"(?:[^\\!<]|\\.|!(?=[^\[])|<(?=[^A-Za-z/!?]))*+", re.DOTALL)
_ESCAPE_OR_OPENING = re.compile(r"\\.|(!(?=\[)|<(?!https?://)(?=[A-Za-z/!?]))", re.DOTALL)
_OPENING_IN_A_TITLE = re.compile(r"!(?=\[)|<(?=[A-Za-z][^>]*>)")
_LINE_BREAK = "<br>"
_MARGIN_OF_A_BLOCK = " \t>-*+0123456789.)"
_MARGIN_OF_A_TAG = re.compile(r"[\r\n][ \t>]*(?=<)")
_LABEL = "\U0010fffd"  # a private character, which stands on both sides of an opening's place


def inert(markdown: str) -> str:
    return _escaped(markdown, before="")


def inert_title(title: str) -> str:
    """Some editors read a title as Markdown and others as plain text, so each opening gets an invisible joiner."""
    return _OPENING_IN_A_TITLE.sub("\\g<0>\N{WORD JOINER}", title)


class InertStream:
    """One message, as it streams. What may be a picture or a tag waits for the end of its paragraph."""

    def __init__(self) -> None:
        self._passed: list[str] = []  # as much as decides how the rest is read
        self._undecided = ""  # a last character that may begin something
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        """Give what can be sent now."""
        if self._held:
            ends_paragraph = "\n\n" in self._held[-1][-1:] + text
            self._held.append(text)
            return self._release() if ends_paragraph else ""
        harmless = self._pass_harmless(self._undecided + text)
        return harmless + self._release() if self._held and "\n\n" in self._held[0] else harmless

    def finish(self) -> str:
        """Give the rest. What is fed next is another message."""
        rest = self._undecided or "".join(self._held)
        last = _escaped(rest, before="".join(self._passed)) if rest else ""
        self._passed = []
        self._undecided = ""
        self._held = []
        return last

    def _pass_harmless(self, text: str) -> str:
        start = _HARMLESS_START.match(text)
        assert start
        rest = text[start.end() :]
        self._passed.append(start[0])
        self._undecided = rest if len(rest) == 1 else ""
        self._held = [rest] if len(rest) > 1 else []
        return start[0]

    def _release(self) -> str:
        whole, blank_line, rest = "".join(self._held).rpartition("\n\n")
        before = "".join(self._passed)
        released = _escaped(whole + blank_line, before)
        self._passed = [_last_block(before + released)]
        return released + self._pass_harmless(rest)


def _escaped(text: str, before: str) -> str:
    """Each opening is swapped for a label with its place, and a parser says which labels lie in code."""

    def labelled(found: re.Match[str]) -> str:
        return f"{_LABEL}{found.start()}{_LABEL}" if found[1] else found[0]

    def escaped(found: re.Match[str]) -> str:
        is_live = found[1] and found.start() not in in_code
        is_harmless = _is_break_within_a_line(whole, len(before) + found.start())
        return f"\\{found[0]}" if is_live and not is_harmless else found[0]

    whole = before + text
    with_labels = _ESCAPE_OR_OPENING.sub(labelled, text.replace(_LABEL, "x"))
    if _LABEL not in with_labels:
        return text
    tokens = _PARSER.parse(before.replace(_LABEL, "x") + with_labels)
    # A tag that begins a line ends the paragraph, even between backticks.
    first_on_a_line = {found.end() - len(before) for found in _MARGIN_OF_A_TAG.finditer(whole)}
    in_code = _places_in(tokens, "fence", "code_block") | (_places_in(tokens, "code_inline") - first_on_a_line)
    return _ESCAPE_OR_OPENING.sub(escaped, text)


def _is_break_within_a_line(markdown: str, place: int) -> bool:
    """At the start of a line, `<br>` would open a block of HTML, in which a backslash escapes nothing."""
    if not markdown.startswith(_LINE_BREAK, place):
        return False
    while place and markdown[place - 1] in _MARGIN_OF_A_BLOCK:
        place -= 1
    return place > 0 and markdown[place - 1] not in "\r\n"


def _places_in(tokens: list[Token], *kinds: str) -> set[int]:
    places = set()
    for token in tokens:
        if token.type in kinds:
            places |= {int(place) for place in token.content.split(_LABEL)[1::2]}
        places |= _places_in(token.children or [], *kinds)
    return places


def _last_block(markdown: str) -> str:
    """Nothing earlier bears on what follows. Of fenced code, the first line and the last say whether it is open."""
    blocks = [token for token in _PARSER.parse(markdown) if token.map and _is_outermost(token)]
    if not (blocks and blocks[-1].map):
        return markdown
    start, end = blocks[-1].map
    lines = re.split(r"\r\n?|\n", markdown)
    if blocks[-1].type == "fence" and end - start > 2:
        return "\n".join([lines[start], *lines[end - 1 :]])
    return "\n".join(lines[start:])


def _is_outermost(token: Token) -> bool:
    """An item of a list counts, or a long list would be parsed again for each."""
    return token.level == (1 if token.type == "list_item_open" else 0)

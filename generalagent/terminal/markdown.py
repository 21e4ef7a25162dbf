"""Recognises the styles within a line of Markdown."""

import re

# Stricter than CommonMark, so that 2*3*4 and __init__ keep their characters.
STYLED = re.compile(
    r"(?P<ticks>`+)(?P<code>.+?)(?P=ticks)"
    r"|(?<![A-Za-z0-9*/])\*\*(?P<bold>[^\s/](?:.*?[^\s/])?)\*\*(?!\*|/\*)"
    r"|(?<![\w*/])\*(?P<italic>\w(?:[^*]*?[^\s*/._])?)\*(?![\w*/])"
    r"|\[(?P<label>[^\[\]]+)\]\((?P<url>(?:https?://|[./])[^\s)]+)\)"
)
_OPENING = re.compile(r"`|(?<![A-Za-z0-9*])\*+[^\s*]|\[[^\]]*$")


def has_open_style(text: str) -> bool:
    """Say whether a style has begun that more text could close."""
    return _OPENING.search(STYLED.sub("", text)) is not None


def unstyled(text: str) -> str:
    """Drop the marks of code, bold and italics. A link stays as it is written."""
    return STYLED.sub(_without_marks, text)


def _without_marks(found: re.Match[str]) -> str:
    return found["code"] or found["bold"] or found["italic"] or found.group()

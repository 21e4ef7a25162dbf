"""Small text operations shared by every layer."""

import re

_SURROGATES = re.compile("[\ud800-\udfff]")
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither JSON requests nor SQLite can carry."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def visible(text: str) -> str:
    """Spell out control and bidirectional characters, so that a terminal shows them and does not obey them."""
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable(text: str) -> str:
    """A program's or a model's output, made safe for a terminal: colours go, and a redrawn line is a new line."""
    plain = _COLOURS.sub("", text)
    return visible(plain.replace("\r\n", "\n").replace("\r", "\n"))


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail of a text that is longer than `limit` characters."""
    if len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def one_line(text: str, width: int) -> str:
    """The start of a text, on one line that is safe to print."""
    start = text[: width * 8]  # enough to fill the line, without working through a huge text
    line = visible(" ".join(start.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def listed(names: list[str], most: int = 12) -> str:
    """Names joined by commas, with a count in place of a long tail."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(number: int, noun: str) -> str:
    """A number and its noun, as in "1 line" and "2,000 lines"."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"

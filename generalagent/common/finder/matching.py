"""Finds the lines of one file that match a regex."""

import os
import re
import stat
from itertools import compress, count

from generalagent.common.encoding import MARKS, Decoded, decode

LARGEST = 50_000_000
_SNIFFED = 1 << 16
_MARKS = tuple(MARKS)
# Whatever could match a line's end, or look past it. With none of these, one search of the whole text can rule it out.
_SEES_LINE_ENDS = re.compile(r"\[\^|\(\?(?!:|i\))|\\(?![wdbS])[A-Za-z0-9]")


class SkippedError(Exception):
    """A file is not searched. The argument says why."""


def decoded(path: str, encoding: str | None) -> Decoded:
    """A file's text, as `file read` finds it. A stated encoding takes the place only of a guess."""
    try:
        data = _content(path)
        found = decode(data)
        return decode(data, encoding) if encoding and found.is_guess else found
    except OSError:
        raise SkippedError("unreadable") from None
    except ValueError:
        raise SkippedError("binary") from None


def _content(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise SkippedError("links")
        if status.st_size > LARGEST:
            raise SkippedError("huge")
        start = os.read(descriptor, _SNIFFED)
        if start.startswith(b"%PDF-") or (b"\0" in start and not start.startswith(_MARKS)):
            raise SkippedError("binary")
        if len(start) >= status.st_size:
            return start
        with open(descriptor, "rb", closefd=False) as file:
            return start + file.read(LARGEST)
    finally:
        os.close(descriptor)


class Matcher:
    """Tries a regex on each line by itself, without the line's end."""

    def __init__(self, regex: str) -> None:
        self.search = re.compile(regex, re.MULTILINE).search
        self._can_rule_out = not _SEES_LINE_ENDS.search(regex)

    def lines(self, text: str) -> list[tuple[int, str]]:
        """The lines that match, each with its number."""
        if "\r" in text:
            text = text.replace("\r\n" if "\n" in text else "\r", "\n")
        if not text or (self._can_rule_out and not self.search(text)):
            return []
        lines = text.removesuffix("\n").split("\n")
        numbers = compress(count(1), map(self.search, lines))
        shown = _with_private_keys_masked(text).split("\n") if "PRIVATE KEY" in text else lines
        return [(number, shown[number - 1]) for number in numbers]


def _with_private_keys_masked(text: str) -> str:
    """The host gets single lines, and could not tell that one is part of a key."""
    from generalagent.common.masking import masks, private_keys

    return masks.replaced(text, private_keys.spans(text))

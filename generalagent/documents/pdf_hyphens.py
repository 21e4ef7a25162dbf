"""Joins the words that a PDF breaks over two lines, and names those whose hyphen may or may not be their own."""

import re
from itertools import pairwise
from typing import NamedTuple

from generalagent.common.text import listed

_SOFT_HYPHEN = "\u00ad"
BREAK_MARKS = f"\x02\ufffe{_SOFT_HYPHEN}"  # PDFium marks a hyphen at a line's end so, and leaves out the line break
_BREAK = re.compile(rf"[{BREAK_MARKS}]\n?|(?<=[^\W\d])-\n")
_BROKEN_WORD = re.compile(rf"(?<!\w)\w*(?:(?:{_BREAK.pattern})\w*)+")
_WORD = re.compile(r"\w+")
_COMPOUND = re.compile(r"(?<!\w)(?=(\w+-\w+))")  # each pair in "state-of-the-art"
# A footer, such as "Page 3", may follow the first half, and up to two lines of a header may come before the second.
_HALF_AT_THE_FOOT = re.compile(rf"(?<!\w)(?P<head>[^\W\d]+)[-{BREAK_MARKS}](?:\n(?P<footer>.{{0,60}}\d\W{{0,3}}))?\Z")
_LINES_AT_THE_TOP = 3
_NEARBY = 12  # characters before a word, which show whether all the text is in capitals
_LONGEST_PAIR_OF_ACRONYMS = 6  # letters, as in NATO-EU
_MOST_NAMED = 20


class _Break(NamedTuple):
    head: str
    tail: str

    @property
    def joined(self) -> str:
        return self.head + self.tail

    @property
    def hyphenated(self) -> str:
        return f"{self.head}-{self.tail}"


class BrokenWords:
    """For one document, page by page. How it spells a word elsewhere is the only evidence that there is."""

    def __init__(self) -> None:
        self._spellings: set[str] = set()
        self._choices: dict[tuple[_Break, bool], None] = {}  # whether each was joined; a set, in order
        self._last_half = ""  # with which the page before ended

    def mended(self, page: str) -> str:
        unbroken = _BROKEN_WORD.sub(" ", page).lower()
        self._spellings.update(_WORD.findall(unbroken), _COMPOUND.findall(unbroken))
        carried = self._carried_over_to(page)
        parts = self._split_at_last_half(page)
        return carried + "-\n".join(_BROKEN_WORD.sub(self._whole, part) for part in parts).rstrip("\n")

    def _carried_over_to(self, page: str) -> str:
        """A line with the whole of a word that is broken between pages. Its halves stay where they are."""
        starts = (_WORD.match(line) for line in page.split("\n")[:_LINES_AT_THE_TOP])
        tail = next((start[0] for start in starts if start and start[0].islower()), "")
        if not self._last_half or not tail:
            return ""
        hyphen = self._between(_Break(self._last_half, tail), before="")
        return f"[begun on the page before: {self._last_half}{hyphen}{tail}]\n"

    def _split_at_last_half(self, page: str) -> list[str]:
        """The text up to the hyphen, and the footer. A page that ends with no half is one part."""
        found = _HALF_AT_THE_FOOT.search(page)
        footer = (found and found["footer"]) or ""
        if not found or footer[:1].islower():
            self._last_half = ""
            return [page]
        self._last_half = found["head"]
        return [page[: found.end("head")], footer]

    def _whole(self, broken: re.Match[str]) -> str:
        parts = _BREAK.split(broken[0])
        if _SOFT_HYPHEN in broken[0] and parts[-1][:1].islower():
            return "".join(parts)
        before = broken.string[max(broken.start() - _NEARBY, 0) : broken.start()]
        later = (self._between(_Break(head, tail), before) + tail for head, tail in pairwise(parts))
        return parts[0] + "".join(later)

    def _between(self, halves: _Break, before: str) -> str:
        """A hyphen, or nothing. `before` is the text just before the word."""
        is_joined = self._settled(halves)
        if is_joined is None:
            is_joined = _looks_like_one_word(halves, before)
        # A key is not named, since with a hyphen in it, it would not be masked.
        if halves.head.isalpha() and (halves.tail.isalpha() or halves.tail.isdecimal()):
            self._choices[halves, is_joined] = None
        return "" if is_joined else "-"

    def _settled(self, halves: _Break) -> bool | None:
        """Whether it is one word. None if the document has both spellings, or neither."""
        is_found_joined = bool(halves.head and halves.tail) and self._has(halves.joined)
        return None if is_found_joined == self._has(halves.hyphenated) else is_found_joined

    def _has(self, spelling: str) -> bool:
        return spelling.lower() in self._spellings

    def notes(self) -> list[str]:
        """Of the hyphens that were dropped, the likeliest compounds come first: those whose halves are words too."""
        guesses = [(halves, is_joined) for halves, is_joined in self._choices if self._settled(halves) != is_joined]
        dropped = [halves for halves, is_joined in guesses if is_joined]
        dropped.sort(key=lambda halves: (self._has(halves.hyphenated), sum(map(self._has, halves))), reverse=True)
        kept = [halves for halves, is_joined in guesses if not is_joined]
        named = {"dropped from these words, though it may": dropped, "kept in these words, though it may not": kept}
        return [
            f"A hyphen at a line's end was {what} belong there: {_names(breaks)}."
            for what, breaks in named.items()
            if breaks
        ]


def _names(breaks: list[_Break]) -> str:
    return listed([halves.hyphenated for halves in breaks], _MOST_NAMED)


def _looks_like_one_word(halves: _Break, before: str) -> bool:
    if before.endswith(("-", "/")):  # --dry-run, state-of-the-art, an address
        return False
    if halves.head.isupper() and halves.tail.isupper() and halves.joined.isalpha():
        return before.isupper() or len(halves.joined) > _LONGEST_PAIR_OF_ACRONYMS
    return halves.tail[:1].islower()

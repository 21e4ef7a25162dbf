"""Joins the words that a PDF breaks over two lines, and names those whose hyphen may have been their own."""

import re

from generalagent.common.text import listed

_SOFT_HYPHEN = "\u00ad"
BREAK_MARKS = f"\x02\ufffe{_SOFT_HYPHEN}"  # PDFium marks a hyphen at a line's end so, and leaves out the line break
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*)(?:[{BREAK_MARKS}]\n?|(?<=[^\W\d])-\n)(\w*)")
_WORD = re.compile(r"\w+")
_COMPOUND = re.compile(r"(?<!\w)(?=(\w+-\w+))")  # each pair in "state-of-the-art"
_LONGEST_PAIR_OF_ACRONYMS = 6  # letters, as in NATO-EU
_MOST_NAMED = 20


class BrokenWords:
    """For one document. How it spells a word elsewhere is the only evidence that there is."""

    def __init__(self) -> None:
        self._spellings: set[str] = set()
        self._joined: dict[tuple[str, str], None] = {}  # the halves, once each and in order

    def mended(self, page: str) -> str:
        unbroken = _BROKEN_WORD.sub(" ", page).lower()
        self._spellings.update(_WORD.findall(unbroken), _COMPOUND.findall(unbroken))
        return _BROKEN_WORD.sub(self._whole, page)

    def _whole(self, broken: re.Match[str]) -> str:
        head, tail = broken.groups()
        if self._has(f"{head}-{tail}") or not _could_be_one_word(head, tail):
            return f"{head}-{tail}"
        if _SOFT_HYPHEN not in broken[0]:
            self._joined[head, tail] = None
        return head + tail

    def _has(self, spelling: str) -> bool:
        return spelling.lower() in self._spellings

    def notes(self) -> list[str]:
        """The likeliest compounds come first: those whose halves are words too."""
        guesses = [(head, tail) for head, tail in self._joined if not self._has(head + tail)]
        if not guesses:
            return []
        guesses.sort(key=lambda halves: sum(map(self._has, halves)), reverse=True)
        names = listed([f"{head}-{tail}" for head, tail in guesses], _MOST_NAMED)
        return [f"A hyphen at a line's end was dropped from these words, though it may belong there: {names}."]


def _could_be_one_word(head: str, tail: str) -> bool:
    letters = head + tail
    if head.isupper() and tail.isupper():
        return letters.isalpha() and len(letters) > _LONGEST_PAIR_OF_ACRONYMS
    return tail[:1].islower()

"""Refuses a change that drops text by abbreviating it, as with "everything else as before".

No wording is looked for. What counts is how many lines are lost, and the shape of what stands in their place.
"""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from generalagent.errors import ActionError

# How many lines must be lost in one place before each kind of line is taken to stand in for them.
_LOST_FROM_SHORT_FILE = 2  # to a remark, if they are a third of the file or its end
_LOST_TO_ELLIPSIS = 3
_LOST_TO_REMARK = 6
_LOST_TO_SENTENCE = 12
_LOST_TO_ANYTHING = 30
_LOST_FROM_FILE = 15  # and from a whole file, before its shrinking by half is refused

_ELLIPSIS = re.compile(r"\.\.\.|…|⋯|⋮|。。。")
_REMARK = re.compile(
    r"(?:pass\s+)?(?:#(?!include|define|if|else|endif|pragma|[!\[])|//|\{?/\*|<!--|\(\*|--\s|;|%\s|REM\s)"  # a comment
    r"|\.\.\.(?![\w(\[])|[…⋯⋮。]"
    r"|[*_]*[\[(（【][^=\"'(){}\[\],]*[\])）】][*_]*$"  # words in brackets
)
_CODE = re.compile(r"=|\w\(")
_SENTENCE = re.compile(r"(?=\S+ \S+ \S|.*[^\x00-\x7f])[^=(){}\[\]<>\"|_]+$")
_ENCLOSED_WORDS = re.compile(r'(?:"""|<)[^<>="]+ [^<>="/]+(?:"""|>)$')  # also a docstring or a tag, but not at the end


class _Line(NamedTuple):
    text: str  # without its indentation
    ends_paragraph: bool


class _Gap(NamedTuple):
    """One place where lines were lost."""

    lost: int
    added: list[_Line]
    ends_text: bool


def refuse_elided_file(old: str, new: str) -> None:
    """Guard a `file write`, in which the model never names the lines that go."""
    advice = (
        "Write it in full. To shorten a file, use `file edit` on the lines that go, "
        "or `file delete` it first and then write it."
    )
    old_lines = _lines(old)
    new_lines = _lines(new)
    if _loses_most(old_lines, new_lines):
        raise ActionError(f"Most of it would be lost: {len(old_lines)} lines would become {len(new_lines)}. {advice}")
    for gap in _gaps(old_lines, new_lines):
        stand_in = _remark_in(gap) or _remark_that_guts(gap, old_lines, new_lines) or _unmarked_stand_in(gap)
        if stand_in:
            raise ActionError(f"{_accusation(stand_in, gap)} {advice}")


def refuse_elided_replacement(search: str, replacement: str) -> None:
    """Guard a `file edit`. The model has spelled out the lines that go, so only a remark in their place is doubted."""
    new_lines = _lines(replacement)
    only_removes = all(_REMARK.match(line.text) for line in new_lines)  # then there is no change to abbreviate
    if only_removes and not _ELLIPSIS.search(replacement):
        return
    for gap in _gaps(_lines(search), new_lines):
        stand_in = _remark_in(gap)
        if stand_in:
            raise ActionError(
                f"{_accusation(stand_in, gap)} Write them in full, or SEARCH for just the lines that change. "
                "If they are meant to go, leave that line out."
            )


def _accusation(stand_in: str, gap: _Gap) -> str:
    return f"{stand_in[:200]!r} looks like a placeholder for {gap.lost} lines that would be lost."


def _lines(text: str) -> list[_Line]:
    """The lines that say something. Blank lines and lone brackets would match anywhere."""
    stripped = [line.strip() for line in text.split("\n")]
    followers = [*stripped[1:], ""]
    return [
        _Line(line, ends_paragraph=not follower)
        for line, follower in zip(stripped, followers, strict=True)
        if re.search(r"\w", line) or _ELLIPSIS.search(line)
    ]


def _loses_most(old: list[_Line], new: list[_Line]) -> bool:
    """Text that is only laid out on fewer lines is not lost, so the characters must halve too."""
    has_far_fewer_lines = len(old) - len(new) >= _LOST_FROM_FILE and len(new) * 2 < len(old)
    return has_far_fewer_lines and _size(new) * 2 < _size(old)


def _size(lines: list[_Line]) -> int:
    return sum(len(line.text) for line in lines)


def _gaps(old: list[_Line], new: list[_Line]) -> Iterator[_Gap]:
    """Lines that have only moved or been joined are not lost. Nor do comments count, which a shorter one may sum up."""
    old_texts = [line.text for line in old]
    new_texts = [line.text for line in new]
    missing = Counter(old_texts) - Counter(new_texts)
    novel = Counter(new_texts) - Counter(old_texts)
    if missing.total() < _LOST_FROM_SHORT_FILE or not novel:
        return
    for _, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old_texts, new_texts).get_opcodes():
        added = [line for line in new[new_start:new_end] if line.text in novel]
        lost = [line for line in old[old_start:old_end] if line.text in missing and not _REMARK.match(line.text)]
        content = [line for line in added if not _REMARK.match(line.text)]
        if 0 < len(added) < len(lost) and _size(content) < _size(lost) * 0.8:
            yield _Gap(len(lost), added, ends_text=new_end == len(new))


def _remark_in(gap: _Gap) -> str | None:
    """A remark that trails off, or that has nothing new after it to describe."""
    is_much_shorter = gap.lost >= _LOST_TO_REMARK and len(gap.added) * 2 <= gap.lost
    for line in gap.added:
        if not _REMARK.match(line.text):
            continue
        trails_off = _ELLIPSIS.search(line.text) and line.text != "..."  # alone, that is also a Python statement
        if trails_off and gap.lost >= _LOST_TO_ELLIPSIS:
            return line.text
        if is_much_shorter and (line.ends_paragraph or line is gap.added[-1]):
            return line.text
    return None


def _remark_that_guts(gap: _Gap, old: list[_Line], new: list[_Line]) -> str | None:
    """Only a few lines go, but they are much of the file or its end, and a remark is the last thing in their place."""
    last = gap.added[-1].text
    is_much = gap.lost >= _LOST_FROM_SHORT_FILE and (gap.ends_text or gap.lost * 3 >= len(old))
    is_remark = _REMARK.match(last) and last != "..."
    is_emptied = len(new) == 1  # then there is no change to abbreviate
    return last if is_much and is_remark and not is_emptied else None


def _unmarked_stand_in(gap: _Gap) -> str | None:
    """A sentence in place of many lines, or next to nothing in place of very many, unless it is all code."""
    last = gap.added[-1].text
    is_sentence = _SENTENCE.match(last) or (gap.ends_text and _ENCLOSED_WORDS.match(last))
    if gap.lost >= _LOST_TO_SENTENCE and len(gap.added) <= 3 and is_sentence:
        return last
    if gap.lost >= _LOST_TO_ANYTHING and len(gap.added) * 10 <= gap.lost:
        return next((line.text for line in gap.added if _REMARK.match(line.text) or not _CODE.search(line.text)), None)
    return None

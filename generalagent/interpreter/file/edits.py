"""SEARCH/REPLACE edits, with errors that let the model get it right next time."""

import bisect
import difflib
import re
from collections import defaultdict, deque
from typing import NamedTuple

from generalagent.common.text import clip, listed
from generalagent.errors import ActionError
from generalagent.interpreter.file.elision import refuse_elided_replacement

_OPENS = "<<<<<<< SEARCH"
_DIVIDES = "======="
_CLOSES = ">>>>>>> REPLACE"
_FORMAT = f"The body must be one or more groups of:\n{_OPENS}\nold lines\n{_DIVIDES}\nnew lines\n{_CLOSES}"
_MOST_MATCHES_LISTED = 20


class EditGroup(NamedTuple):
    """The lines between a group's outer markers. Any of its dividers but one may be part of the text."""

    lines: list[str]
    dividers: list[int]

    def divided(self, text: str) -> tuple[str, str]:
        """The search and the replacement, taking the longest search that is in `text`.

        If that one is there several times, so is every shorter one.
        """

        def is_absent(divider: int) -> bool:
            return not _find_lines(text, "".join(self.lines[:divider]))

        first_absent = bisect.bisect_left(self.dividers, True, lo=1, key=is_absent)
        divider = self.dividers[first_absent - 1]
        return "".join(self.lines[:divider]), "".join(self.lines[divider + 1 :])


class _Span(NamedTuple):
    start: int
    end: int


def lines_of(text: str) -> list[str]:
    """The lines of a text, with their ends. As in an editor, and unlike `splitlines`, only a newline ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def parse_groups(body: str) -> list[EditGroup]:
    groups: list[EditGroup] = []
    inside: list[str] | None = None  # the lines of the group that is open
    for line in lines_of(body):
        marker = line.rstrip()
        if inside is None:
            if marker == _OPENS:
                inside = []
            elif marker:
                raise ActionError(_FORMAT)
        elif marker == _OPENS:
            raise ActionError(_FORMAT)
        elif marker == _CLOSES:
            groups.append(_divide(inside, number=len(groups) + 1))
            inside = None
        else:
            inside.append(line)
    if inside is not None or not groups:
        raise ActionError(_FORMAT)
    return groups


def _divide(lines: list[str], number: int) -> EditGroup:
    dividers = [index for index, line in enumerate(lines) if line.rstrip() == _DIVIDES]
    if not dividers:
        raise ActionError(f"Group {number} has no {_DIVIDES} line. {_FORMAT}")
    return EditGroup(lines, dividers)


def apply_group(text: str, search: str, replacement: str, newline: str) -> str:
    """Replace the one place where `search` is: as whole lines or, failing that, as whole words within one line."""
    if not search.strip():
        if text.strip():
            raise ActionError("The SEARCH text is empty. Give the lines to replace, or use `file append`.")
        return replacement.replace("\n", newline)
    spans = _find_lines(text, search)
    fits_within_a_line = search.count("\n") == 1 and replacement.count("\n") <= 1
    if not spans and fits_within_a_line:
        spans = _find_words(text, search.removesuffix("\n"))
    span = _only(spans, text, search)
    refuse_elided_replacement(search, replacement)
    old = text[span.start : span.end]
    if not old.endswith("\n"):
        replacement = replacement.removesuffix("\n")
    return text[: span.start] + _with_line_ends(old, replacement, newline) + text[span.end :]


def _find_lines(text: str, search: str) -> list[_Span]:
    lines = search.removesuffix("\n").split("\n")
    pattern = r"\r?\n".join(re.escape(line) for line in lines)
    matches = re.finditer(rf"(?m)^(?=({pattern}(?:\r?\n|\Z)))", text)  # the lookahead finds overlapping matches too
    return [_Span(*found.span(1)) for found in matches]


def _find_words(text: str, words: str) -> list[_Span]:
    pattern = _boundary(words[0]) + re.escape(words) + _boundary(words[-1])
    return [_Span(*found.span()) for found in re.finditer(pattern, text, re.ASCII)]


def _boundary(edge: str) -> str:
    """The regex that keeps a search's first or last character from matching in the middle of a word."""
    return r"\b" if re.match(r"\w", edge, re.ASCII) else ""


def _only(spans: list[_Span], text: str, search: str) -> _Span:
    if not spans:
        raise ActionError(f"The SEARCH text is not in the file. {_nearest(text, search)}")
    if len(spans) > 1:
        numbers = [str(text.count("\n", 0, span.start) + 1) for span in spans[:_MOST_MATCHES_LISTED]]
        where = listed(numbers, _MOST_MATCHES_LISTED)
        raise ActionError(
            f"The SEARCH text matches {len(spans)} times, at lines {where}. Add nearby lines to pick one."
        )
    return spans[0]


def _with_line_ends(old: str, new: str, newline: str) -> str:
    """A line that stays keeps its own end, in a file that mixes them. A new one gets its neighbour's."""
    old_lines = lines_of(old)
    kept: defaultdict[str, deque[str]] = defaultdict(deque)
    for line in old_lines:
        kept[line.replace("\r\n", "\n")].append(line)
    if "\n" in old:
        newline = "\r\n" if old_lines[0].endswith("\r\n") else "\n"
    return "".join(kept[line].popleft() if kept[line] else line.replace("\n", newline) for line in lines_of(new))


def _nearest(text: str, search: str) -> str:
    """Show the model the lines that are most like those it searched for. The cuts bound the work on a big file."""
    lines = [line.rstrip("\r\n") for line in lines_of(text)[:50_000]]
    wanted = search.removesuffix("\n").split("\n")
    starts = _likely_starts(lines, wanted)
    if not starts:
        return "Nothing is close to it. Read the file again."

    def text_at(start: int) -> str:
        return "\n".join(lines[start : start + len(wanted)])

    def likeness(start: int) -> float:
        return difflib.SequenceMatcher(None, text_at(start)[:2000], search[:2000]).ratio()

    best = max(starts, key=likeness)
    shown = clip(text_at(best), 4000)
    return f"The nearest match starts at line {best + 1}; copy it exactly, with its spaces:\n{shown}"


def _likely_starts(lines: list[str], wanted: list[str]) -> list[int]:
    """Where the wanted lines may start, judged by the longest of them."""
    longest = max(wanted, key=lambda line: len(line.strip()))
    offset = wanted.index(longest)
    stripped = [line.strip()[:200] for line in lines]
    close = set(difflib.get_close_matches(longest.strip()[:200], set(stripped), n=5, cutoff=0.4))
    starts = [max(index - offset, 0) for index, line in enumerate(stripped) if line in close]
    return starts[:50]


def unified_diff(name: str, old: str | None, new: str | None) -> str:
    """The diff between two texts of a file. None stands for a file that does not exist."""
    old_label = "/dev/null" if old is None else name
    new_label = "/dev/null" if new is None else name
    lines = difflib.unified_diff(_bare_lines(old), _bare_lines(new), old_label, new_label, lineterm="")
    return "\n".join(lines) or f"--- {old_label}\n+++ {new_label}\n(no line differs in its text)"


def _bare_lines(text: str | None) -> list[str]:
    return [line.rstrip("\r\n") for line in lines_of(text or "")]

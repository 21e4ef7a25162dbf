"""Finds the lines of private keys, whatever stands round them: line numbers, a diff's signs, or quotes.

Each line is a secret of its own, so a masked text has as many lines as the real one.
"""

import re
from collections.abc import Iterator

from generalagent.common.masking.shapes import Span

SIGN = "PRIVATE KEY"
LONGEST = 16_000  # characters of one key
_MARKER = r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_RUN = r"\\[nr]|([A-Za-z0-9+/]++={0,2})"  # an escaped line end is no part of a run
_LINE_END = r"""\Z|[\r\n"'-]|\\+[nr]|\$\n| +-----END"""
_FULL_LINE = 40
_WIDTHS = (64, 70)  # of the lines of PEM and of OpenSSH
_WIDEST_GAP = 200  # between two lines; an encrypted key has headers before its first


def spans(text: str) -> Iterator[Span]:
    if "V" not in text or SIGN not in text:
        return
    markers = list(re.finditer(_MARKER, text))
    for number, marker in enumerate(markers):
        previous = markers[number - 1] if number else None
        if marker[1] == "BEGIN":
            end = markers[number + 1].start() if number + 1 < len(markers) else len(text)
            yield from _lines_from(text, marker.end(), end)
        elif previous is None or previous[1] == "END":
            yield from _lines_before(text, previous.end() if previous else 0, marker.start())


def _lines_from(text: str, start: int, end: int) -> Iterator[Span]:
    reached = start
    for run in re.compile(_RUN).finditer(text, start, end):
        if run.start() - reached > _WIDEST_GAP:
            return
        if run[1] and _is_key_line(text, run, is_first=reached == start):
            reached = run.end()
            has_diff_sign = run[1].startswith("+") and text[run.start() - 1] == "\n" and len(run[1]) - 1 in _WIDTHS
            yield run.start() + has_diff_sign, run.end()


def _is_key_line(text: str, run: re.Match[str], is_first: bool) -> bool:
    if len(run[1]) >= _FULL_LINE:
        return True
    ends_line = re.compile(_LINE_END).match(text, run.end())
    is_encoded = re.search(r".[A-Z]|[0-9][a-z]|=", run[1])
    is_word = text[run.start() - 1] in "-_." and run[1].isalpha()
    return bool(ends_line and is_encoded) and not is_word and len(run[1]) >= (16 if is_first else 4)


def _lines_before(text: str, start: int, end: int) -> Iterator[Span]:
    """The end of a key whose beginning is not there, as `tail` prints it."""
    first = end
    runs = list(re.compile(_RUN).finditer(text, max(start, end - LONGEST), end))
    for run in reversed(runs):
        if first - run.end() > _WIDEST_GAP:
            break
        if len(run[0]) >= _FULL_LINE and not run[0].islower():
            first = run.start()
    yield from _lines_from(text, first, end)


def undecided_from(text: str) -> int:
    """Where a stream's text ends in what may turn out to be part of a key. Its length, if it does not."""
    return min(_open_marker(text), _open_encoded_line(text), _encoded_lines(text))


def cut_outside_keys(text: str, cut: int) -> int:
    """Move a cut in a stream back to the start of the key that it would part, whose rest would not be known."""
    if "V" not in text or SIGN not in text:
        return cut
    markers = [each for each in re.compile(_MARKER).finditer(text, max(cut - LONGEST, 0)) if each.start() < cut]
    if not markers:
        return cut
    last = markers[-1]
    if last[1] == "END":
        return max(cut, last.end())
    reached = max((end for _, end in _lines_from(text, last.end(), len(text))), default=last.end())
    return last.start() if cut - reached <= _WIDEST_GAP + _FULL_LINE else cut


def _open_marker(text: str) -> int:
    tail = text[-60:]
    found = re.search(r"(?:-----[BE][A-Z0-9 ]*+-{0,4}|-{1,5})\Z", tail) if "-" in tail else None
    return len(text) - len(found[0]) if found else len(text)


def _open_encoded_line(text: str) -> int:
    _, line_end, line = text[-100:].rpartition("\n")
    starts_line = bool(line_end) or len(text) < 100
    is_encoded = starts_line and re.fullmatch(r"[A-Za-z0-9+/]{8,76}\r?", line) and re.search(r".[A-Z]", line)
    return len(text) - len(line) if is_encoded else len(text)


def _encoded_lines(text: str) -> int:
    """Lines of base64 wait for the line that says whether they were the end of a key."""
    start = len(text)
    line_end = text.rfind("\n")
    may_be_short = True
    while line_end > 0 and len(text) - line_end < LONGEST // 4:
        line_start = text.rfind("\n", 0, line_end) + 1
        is_full = 60 <= line_end - line_start <= 100
        line = text[line_start:line_end] if is_full else ""
        if re.search(r"[A-Za-z0-9+/]{60}\r?\Z", line) and not line.islower():
            start = line_start
        elif not may_be_short:
            break
        may_be_short = False
        line_end = line_start - 1
    return start

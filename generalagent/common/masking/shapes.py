"""Finds the secrets that show what they are: well-known tokens, passwords in URLs, and `API_TOKEN=…`."""

import re
import string
from collections.abc import Iterator
from functools import cache

from generalagent.common.masking.variables import Naming, is_distinctive, is_placeholder

Span = tuple[int, int]

_LETTERS = "[A-Za-z0-9]"
_URL_SAFE = "[A-Za-z0-9_-]"
# How each kind of token starts, and what follows.
_TOKENS = {
    "gh": rf"[pousr]_{_LETTERS}{{30,}}+",
    "github_pat_": r"[A-Za-z0-9_]{30,}+",
    "glpat-": rf"{_URL_SAFE}{{20,}}+",
    "sk-": rf"{_URL_SAFE}{{20,}}+",
    "sk_": rf"(?:live|test)_{_LETTERS}{{16,}}+",
    "rk_live_": rf"{_LETTERS}{{16,}}+",
    "whsec_": rf"{_LETTERS}{{24,}}+",
    "gsk_": rf"{_LETTERS}{{40,}}+",
    "hf_": rf"{_LETTERS}{{30,}}+",
    "npm_": rf"{_LETTERS}{{30,}}+",
    "dop_v1_": r"[0-9a-f]{64}",
    "shpat_": r"[0-9a-f]{32}",
    "pypi-AgE": rf"{_URL_SAFE}{{40,}}+",
    "xox": r"[abeprs]-[0-9][A-Za-z0-9-]{15,}+",
    "xapp-": r"[0-9][A-Za-z0-9-]{20,}+",
    "AKIA": r"[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "ASIA": r"(?=[A-Z]{0,15}[0-9])[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "AIza": rf"{_URL_SAFE}{{35,}}+",
    "ya29.": rf"{_URL_SAFE}{{30,}}+",
    "GOCSPX-": rf"{_URL_SAFE}{{24,}}+",
    "SG.": rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{40,}}+",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}+",
    "eyJ": rf"{_URL_SAFE}{{8,500}}+\.eyJ{_URL_SAFE}{{8,}}+\.{_URL_SAFE}{{16,}}+",
    "hooks.slack.com/services/": r"T[A-Za-z0-9/]{30,}+",
}
_IN_LOGIN = r"""[^\s/"'`<>\\]"""
_URL_PASSWORD = rf"""://[^\s/:"'`<>\\\[]{{0,200}}+:({_IN_LOGIN}{{1,2000}})@(?=[\w\[$%{{/])"""
_NAME_ENDS = ("TOKEN=", "SECRET=", "PASSWORD=", "API_KEY=", "SECRET_KEY=", "ACCESS_KEY=")
_IN_VALUE = r"[A-Za-z0-9_+/=.~!@#%^*-]"
_ASSIGNED = rf"""["']?({_IN_VALUE}{{12,}}+)"""
# The names under which a URL or a connection string has a password.
_PARAMETERS = ["password=", "Password=", "pwd=", "Pwd=", "PWD=", "AccountKey=", "SharedAccessKey="]
# What stands before a secret in AWS's and npm's files, and in an HTTP header.
_LABELS = ["aws_secret_access_key = ", "aws_secret_access_key=", "aws_session_token = ", "_authToken=", "Bearer "]
_LONGEST_LABEL = max(map(len, _LABELS))
_LABELLED = r"([A-Za-z0-9_+/=.~-]{20,}+)"
_ESCAPE = r"(?:\\[nrt]|\x1b\[[0-9;]*m|%[0-9A-F]{2})\Z"  # ends in a letter or a digit, but is no part of a word
LONGEST = 8_000  # characters of one secret that a stream waits for
_SHORTEST_RUN = 16  # every token has so many of these characters in a row
_IN_TOKEN = (string.ascii_letters + string.digits + "_-").encode()
_RUNS_MARKED = bytes(byte in _IN_TOKEN for byte in range(256))


def spans(text: str) -> Iterator[Span]:
    """Most of a flood is ruled out by quick searches, before any pattern is tried. One for a letter is quickest."""
    if b"\1" * _SHORTEST_RUN in text.encode(errors="replace").translate(_RUNS_MARKED):
        for start in _TOKENS:
            if start[-1] in text and start in text:
                yield from _tokens(text, start)
    yield from _labelled_values(text)
    if "@" in text:
        yield from url_passwords(text)
    if "=" in text:
        yield from _assigned_values(text)
        yield from _password_parameters(text)


def _tokens(text: str, start: str) -> Iterator[Span]:
    for found in re.finditer(re.escape(start) + _TOKENS[start], text):
        if _starts_word(text, found.start()) and _could_be_random(found[0].removeprefix(start)):
            yield found.span()


def _starts_word(text: str, place: int) -> bool:
    before = text[max(place - 20, 0) : place]
    return not re.search(r"[A-Za-z0-9]\Z", before) or bool(re.search(_ESCAPE, before))


def _could_be_random(rest: str) -> bool:
    """Not so `sk-toggleable-label-2`, which is a name, nor an example such as `ghp_xxxx…`."""
    longest_part = max(re.split(r"[-_]", rest), key=len)
    is_in_words = len(longest_part) < 16 and not re.search(r"[0-9][A-Za-z]|[a-z][A-Z]{2}|[0-9]{8}", rest)
    return not is_in_words and set(longest_part.lower()) != {"x"}


def url_passwords(text: str) -> Iterator[Span]:
    for found in re.finditer(_URL_PASSWORD, text):
        is_port = re.match(r"\d+[,;?#|)\]]", found[1])
        is_code = re.search(r"^[\[({:]|\(\?|\{[\w.\[\]()]*+\}", found[1])
        if not (is_port or is_code or is_placeholder(found[1])):
            yield found.span(1)


def has_login(text: str) -> bool:
    """Whether it has a URL with any password, even one too common to mask."""
    return "@" in text and bool(re.search(_URL_PASSWORD, text))


def _assigned_values(text: str) -> Iterator[Span]:
    """Only a value that looks generated counts, since source code assigns to such names too."""
    for name_end in _NAME_ENDS:
        if name_end[-3] not in text or name_end not in text:
            continue
        for found in re.finditer(name_end + _ASSIGNED, text):
            value = found[1]
            is_code = text.startswith(("(", "["), found.end()) or re.fullmatch(r"[a-z_]\w*+(\.[a-z_]\w*+)++", value)
            is_mixed = re.search(r"[0-9][A-Za-z]|[A-Za-z][0-9]{3}", value)
            if is_mixed and not is_code and is_distinctive(value, Naming.TOKEN):
                yield found.span(1)


def _labelled_values(text: str) -> Iterator[Span]:
    for label in _LABELS:
        if label not in text:
            continue
        for found in re.finditer(label + _LABELLED, text):
            if re.search(r"[0-9][A-Za-z]", found[1]) and _could_be_random(found[1]):
                yield found.span(1)


def _password_parameters(text: str) -> Iterator[Span]:
    for name in _PARAMETERS:
        if name[-2] not in text or name not in text:
            continue
        for found in re.finditer(rf"{name}(?<=[?&;]{name})({_IN_VALUE}{{6,}}+)", text):
            is_code = text.startswith(("(", "["), found.end()) or re.fullmatch(r"[A-Za-z_.]+", found[1])
            if not is_code and is_distinctive(found[1], Naming.PASSWORD):
                yield found.span(1)


def undecided_from(text: str) -> int:
    """Where a stream's text ends in what more text could make into one of these. Its length, if it does not."""
    last_word = "" if text[-1:].isspace() else "".join(text[-LONGEST:].rsplit(maxsplit=1)[-1:])
    before = text[: len(text) - len(last_word)][-_LONGEST_LABEL:]
    found = [_unfinished().search(last_word), _unfinished_label().search(before + last_word)]
    return len(text) - max((len(each[0]) for each in found if each), default=0)


def _beginnings(starts: list[str]) -> str:
    return "|".join(sorted({re.escape(start[:length]) for start in starts for length in range(1, len(start))}))


@cache
def _unfinished_label() -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:(?:{'|'.join(_LABELS)}){_IN_VALUE}*+|{_beginnings(_LABELS)})\Z")


@cache
def _unfinished() -> re.Pattern[str]:
    starts = "|".join(map(re.escape, _TOKENS))
    word_start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=%[0-9A-F]{2}))"
    token = rf"{word_start}(?:(?:{starts})[A-Za-z0-9_./-]*+|{_beginnings(list(_TOKENS))})"
    login = rf"://{_IN_LOGIN}*+|:/?"
    assignment = rf"""(?:{"|".join(_NAME_ENDS)})["']?{_IN_VALUE}*+|{_beginnings(list(_NAME_ENDS))}"""
    parameter = rf"(?<=[?&;])(?:(?:{'|'.join(_PARAMETERS)}){_IN_VALUE}*+|{_beginnings(_PARAMETERS)})"
    return re.compile(rf"(?:{token}|{login}|{assignment}|{parameter})\Z")

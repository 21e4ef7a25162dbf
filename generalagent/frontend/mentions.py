"""Finds the `@path`s in a message, in any script, and tells them from e-mail addresses and decorators."""

import re
import unicodedata
from collections.abc import Callable, Iterator

Exists = Callable[[str], bool]

_LONGEST_PATH = 1024  # characters
_LONGEST_NAME = 255
# Scripts in which a word may touch the next: Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese and Korean.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff]"
)
_BEFORE_AN_ADDRESS = "_+%=/\\@"  # as in a_@b.org and site.org/@name
_INSIDE_A_NAME = "._-/+@~=%&"
_QUOTED = re.compile(rf"""["“「](?P<name>[^"”」\n\0]{{1,{_LONGEST_PATH}}})["”」]""")
_BARE = re.compile(rf"(?:\\[^\S\n]|[^\s\0]){{1,{_LONGEST_PATH}}}")
_ESCAPE = re.compile(r"\\(?=\s)")
_EXTENSION = re.compile(r"\w\.[A-Za-z0-9]{1,5}(?![A-Za-z0-9_])")
_LIKE_A_PATH = re.compile(r"[\w./~-]*?[\w-]\.[A-Za-z0-9]{1,4}(?![A-Za-z0-9_(/-]|\.\w)|[\w.~-]*/[\w./-]*(?<!\.)")
_DOMAIN = re.compile(r"(?:[\w-]+\.)+(?:com|org|net|edu|gov|io|cn|jp|kr|tw|hk|th)(?![A-Za-z0-9]|\.\w)")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w.]*")
_FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,})")
_DEFINITION = re.compile(
    r"\s*(?:(?:async +)?(?:def|fun|func|function) +\w+ *[(\[<]|(?:export +)?class +\w+ *(?:[:(\[{<]|extends)"
    r"|(?:public|private|protected) .*[{;]\s*$)"
)


def can_begin_a_mention(before: str) -> bool:
    """Whether an `@` may be one after this character, which is empty at the start of the text."""
    return not before or not (_is_in_a_spaced_word(before) or before in _BEFORE_AN_ADDRESS)


def mentioned(text: str, exists: Exists) -> Iterator[str]:
    """Yield the names that exist, and those that were surely meant as a path. Any other mention is only a word."""
    lines = list(_outside_fences(text)) if "@" in text else []
    decorators = _decorator_lines(lines)
    for number, line in enumerate(lines):
        for name in _names_in(line, exists):
            is_a_file = _EXTENSION.search(name) is not None and exists(name)
            if is_a_file or number not in decorators:
                yield name


def _outside_fences(text: str) -> Iterator[str]:
    opening = ""
    for line in text.splitlines():
        fence = _FENCE.match(line)
        if fence and not opening:
            opening = fence[1]
        elif fence and fence[1].startswith(opening):
            opening = ""
        elif not opening:
            yield line


def _decorator_lines(lines: list[str]) -> set[int]:
    """The lines that begin with `@name` and stand right above a definition."""
    found = set()
    is_above_a_definition = False
    for number, line in reversed(list(enumerate(lines))):
        code = line.lstrip()
        if is_above_a_definition and code.startswith("@") and _IDENTIFIER.match(code, 1):
            found.add(number)
        else:
            is_above_a_definition = _DEFINITION.match(line) is not None
    return found


def _names_in(line: str, exists: Exists) -> Iterator[str]:
    at = line.find("@")
    while at != -1:
        before = line[at - 1] if at else ""
        name = _name_at(line, at + 1, before, exists) if can_begin_a_mention(before) else ""
        if name:
            yield name
        at = line.find("@", at + 1 + len(name))


def _name_at(line: str, start: int, before: str, exists: Exists) -> str:
    quoted = _QUOTED.match(line, start)
    if quoted:
        return quoted["name"]
    bare = _BARE.match(line, start)
    if bare is None:
        return ""
    run = _ESCAPE.sub("", bare[0])
    run = "@".join(run.split("@", 3)[:3])  # a path may hold a few, as in @types/icon@2x.png
    is_an_address = bool(before.strip()) and before not in "([" and _DOMAIN.match(run) is not None
    if is_an_address:
        return ""
    name = _longest_existing(run, exists)
    if name:
        return "" if _is_code(name, before, after=run[len(name) :]) else name
    path = _LIKE_A_PATH.match(run) if before != "`" else None
    return path[0] if path else ""


def _is_code(name: str, before: str, after: str) -> bool:
    """Whether it is a decorator that shares its name with a folder, as in `@cache` or @task(retries=2)."""
    return name.isascii() and name.isidentifier() and (before == "`" or after.startswith("("))


def _longest_existing(run: str, exists: Exists) -> str:
    """The whole run, or else the longest start of it after which the sentence could go on."""
    if exists(run):
        return run
    for end in range(min(len(run) - 1, run.rfind("/") + 1 + _LONGEST_NAME), 0, -1):
        name = run[:end]
        if not _is_in_a_spaced_word(run[end]) and name.strip("./~") and exists(name) and _can_end(name, run[end:]):
            return name
    return ""


def _can_end(name: str, rest: str) -> bool:
    if rest[0] in _INSIDE_A_NAME:
        following = rest.lstrip(_INSIDE_A_NAME)[:1]
        is_a_full_stop = rest[0] == "." and not (following and _is_in_a_spaced_word(following))
        return is_a_full_stop or rest.startswith(("--", "...")) or not following.isalnum()
    if rest[0].isalnum():  # docs/缺失.txt names a file that is not there, and not the folder
        longer = _LIKE_A_PATH.match(name + rest)
        is_a_longer_name = longer is not None and _EXTENSION.search(longer[0], len(name)) is not None
        return not is_a_longer_name
    return True


def _is_in_a_spaced_word(character: str) -> bool:
    is_in_a_word = unicodedata.category(character)[0] in "LNM" and character != "\ufe0f"  # which ends an emoji
    return is_in_a_word and not _UNSPACED.match(character)

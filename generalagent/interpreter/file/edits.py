"""SEARCH/REPLACE edits, with errors that let the model get it right next time."""

import difflib
import re

from generalagent.common.text import clip, listed
from generalagent.errors import ActionError

_OPENS, _DIVIDES, _CLOSES = "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"
# A comment, a bracket or an ellipsis that says that text was left out; or a bare line that says so.
_PLACEHOLDER = re.compile(
    r"^[ \t]*(?:(?:#|//|/\*|<!--|--|;|%|[\[({<]|\.\.\.|…).{0,80}|(?:the )?(?=rest |remainder ))"
    r"(?:\bunchanged\b|\b(?:rest|remainder) of\b|\bomitted\b|\b(?:stays?|remains?) the same|\bsame as before"
    r"|\b(?:existing|remaining|previous|original) (?:code|lines|content|functions|methods)|\brest unchanged).{0,80}$",
    re.IGNORECASE | re.MULTILINE,
)


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, a form feed or U+2028 ends no line, as in an editor."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def parse_groups(body: str) -> list[tuple[str, str]]:
    groups: list[tuple[str, str]] = []
    group: list[str] | None = None
    for line in lines_of(body):
        marker = line.rstrip()
        if group is None and marker == _OPENS:
            group = []
        elif group is not None and marker == _CLOSES:
            dividers = [index for index, each in enumerate(group) if each.rstrip() == _DIVIDES]
            if len(dividers) != 1:
                raise ActionError(
                    f"A group needs exactly one {_DIVIDES} line, and group {len(groups) + 1} has {len(dividers)}. "
                    "If the text itself has such a line, edit around it or use `file write`."
                )
            groups.append(("".join(group[: dividers[0]]), "".join(group[dividers[0] + 1 :])))
            group = None
        elif group is not None and marker != _OPENS:
            group.append(line)
        elif marker:
            break
    else:
        if groups and group is None:
            return groups
    raise ActionError(f"The body must be one or more groups of:\n{_OPENS}\nold lines\n{_DIVIDES}\nnew lines\n{_CLOSES}")


def refuse_placeholder(old: str, new: str) -> None:
    """A model that writes "rest of the file unchanged" in place of text would delete that text."""
    if new.count("\n") < old.count("\n"):
        for found in _PLACEHOLDER.finditer(new):
            if found[0].strip() not in old:
                raise ActionError(
                    f"{found[0].strip()!r} looks like a placeholder, and {old.count(chr(10))} lines would become "
                    f"{new.count(chr(10))}. Write it in full, or use `file edit` on just the lines that change."
                )


def apply_group(text: str, search: str, replacement: str, newline: str) -> str:
    if not search.strip():
        if text.strip():
            raise ActionError("The SEARCH text is empty. Give the lines to replace, or use `file append`.")
        return replacement.replace("\n", newline)
    refuse_placeholder(search, replacement)
    pattern = r"\r?\n".join(map(re.escape, search.removesuffix("\n").split("\n")))
    # Whole lines first; the lookahead finds overlapping matches too. Failing that, whole words within one line.
    spans = whole = [found.span(1) for found in re.finditer(rf"(?m)^(?=({pattern}(?:\r?\n|\Z)))", text)]
    if not whole and search.count("\n") == 1 and replacement.count("\n") <= 1:
        edges = [r"\b" if re.match(r"\w", edge, re.ASCII) else "" for edge in (search[0], search[-2])]
        spans = [found.span() for found in re.finditer(f"(?a){edges[0]}{pattern}{edges[1]}", text)]
    if not spans:
        raise ActionError(f"The SEARCH text is not in the file.{_nearest(text, search)}")
    if len(spans) > 1:
        numbers = [str(text.count("\n", 0, start) + 1) for start, _ in spans[:20]]
        raise ActionError(
            f"The SEARCH text matches {len(spans)} times, at lines {listed(numbers, 20)}. Add nearby lines to pick one."
        )
    start, end = spans[0]
    if not text[start:end].endswith("\n") or not whole:
        replacement = replacement.removesuffix("\n")
    return text[:start] + _with_line_ends(text[start:end], replacement, newline) + text[end:]


def _with_line_ends(old: str, new: str, newline: str) -> str:
    """A line that stays keeps its own end, in a file that mixes them. A new one gets its neighbour's."""
    old_lines = lines_of(old)
    kept = {line.replace("\r\n", "\n"): line for line in old_lines}
    if "\n" in old:
        newline = "\r\n" if old_lines[0].endswith("\r\n") else "\n"
    return "".join(kept.get(line) or line.replace("\n", newline) for line in lines_of(new))


def _nearest(text: str, search: str) -> str:
    lines = [line.rstrip("\r\n") for line in lines_of(text)[:50_000]]
    wanted = search.removesuffix("\n").split("\n")
    offset, anchor = max(enumerate(wanted), key=lambda pair: len(pair[1].strip()))
    stripped = [line.strip()[:200] for line in lines]
    close = set(difflib.get_close_matches(anchor.strip()[:200], set(stripped), n=5, cutoff=0.4))
    starts = [max(index - offset, 0) for index, line in enumerate(stripped) if line in close][:50]
    if not starts:
        return " Nothing is close to it. Read the file again."

    def likeness(start: int) -> float:
        return difflib.SequenceMatcher(
            None, "\n".join(lines[start : start + len(wanted)])[:2000], search[:2000]
        ).ratio()

    best = max(starts, key=likeness)
    shown = "\n".join(lines[best : best + len(wanted)])
    return f" The nearest match starts at line {best + 1}; copy it exactly, with its spaces:\n{clip(shown, 4000)}"


def unified_diff(name: str, old: str | None, new: str | None) -> str:
    """None is a file that does not exist."""
    before, after = ([line.rstrip("\r\n") for line in lines_of(text or "")] for text in (old, new))
    labels = ["/dev/null" if text is None else name for text in (old, new)]
    diff = "\n".join(difflib.unified_diff(before, after, labels[0], labels[1], lineterm=""))
    return diff or f"--- {labels[0]}\n+++ {labels[1]}\n(no line differs in its text)"

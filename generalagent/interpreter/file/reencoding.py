"""Encodes a changed text so that every line that stays keeps the bytes that it had.

Encoding the whole text anew would not do. Some encodings have two ways to write a character or switch between states,
and a damaged file has bytes that stand for none.
"""

from collections import Counter, defaultdict, deque

from generalagent.errors import ActionError

_ADVICE = "Use Python on its bytes, or state its encoding with encoding=NAME after its name."
_MIXED = f"Its encoding is mixed or damaged, so other bytes would change. {_ADVICE}"


def reencoded(data: bytes, old: str, new: str, encoding: str) -> bytes:
    """`data`, with no BOM, was decoded to `old`. Raises UnicodeEncodeError, or ActionError."""
    if encoding.startswith(("utf-8", "utf-16", "utf-32")) and old.encode(encoding) == data:
        return new.encode(encoding)
    newline = "\n".encode(encoding)
    old_lines = old.split("\n")
    new_lines = new.split("\n")
    written = data.split(newline)
    if len(written) != len(old_lines):
        raise ActionError(_MIXED)
    unusual = _unusual_lines(old_lines, written, encoding)
    _require_untouched(unusual, old_lines, new_lines)
    parts = [_next_form(unusual[line]) if line in unusual else line.encode(encoding) for line in new_lines]
    result = newline.join(parts)
    if result.decode(encoding, "replace") != new:
        raise ActionError(f"In {encoding}, it would not read back as the same text. {_ADVICE}")
    return result


def _unusual_lines(lines: list[str], written: list[bytes], encoding: str) -> dict[str, deque[bytes]]:
    """The lines that would not be encoded as they were, with the bytes of each occurrence."""
    pairs = list(zip(lines, written, strict=True))
    unusual = {line for line, data in pairs if line.encode(encoding, "replace") != data}
    forms: defaultdict[str, deque[bytes]] = defaultdict(deque)
    for line, data in pairs:
        if line in unusual:
            forms[line].append(data)
    return dict(forms)


def _require_untouched(unusual: dict[str, deque[bytes]], old_lines: list[str], new_lines: list[str]) -> None:
    """Such a line may stay or go. Its doubtful characters may not be carried into a changed line."""
    counts = Counter(new_lines)
    in_changed_lines = set("".join(counts.keys() - set(old_lines)))
    for line, forms in unusual.items():
        doubtful = {"\ufffd"} if "\ufffd" in line else {character for character in line if not character.isascii()}
        is_carried = counts[line] < len(forms) and doubtful & in_changed_lines
        is_unclear_which = counts[line] not in (0, len(forms)) and len(set(forms)) > 1
        if is_carried or is_unclear_which:
            raise ActionError(f"{_MIXED} See line {old_lines.index(line) + 1}.")


def _next_form(forms: deque[bytes]) -> bytes:
    return forms.popleft() if len(forms) > 1 else forms[0]

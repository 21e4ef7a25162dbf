"""What stands in a secret's place."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from generalagent.common.masking.shapes import Span

MASK = "[masked-api-key]"  # for the agent's own keys
_START = "[masked-secret-"
_MASK_OF_SECRET = re.escape(_START) + r"[0-9a-f]{6}\]"


def mask_of(secret: str) -> str:
    """Each secret has its own, which is the same in the next session, so that an edit can name it."""
    import hashlib

    digest = hashlib.sha256(_salt() + secret.encode(errors="replace")).hexdigest()
    return f"{_START}{digest[:6]}]"


@cache
def _salt() -> bytes:
    """Facts that a reader of the mask lacks, without which they could check guesses at a weak password."""
    facts: list[object] = [os.uname().nodename]
    with suppress(OSError):
        facts.append(os.stat(os.path.expanduser("~")).st_ino)
    return repr(facts).encode()


def masks_in(text: str) -> list[str]:
    """Those of other programs' secrets."""
    return re.findall(_MASK_OF_SECRET, text) if _START in text else []


def with_masks_replaced(text: str, replacement: Callable[[str], str]) -> str:
    return re.sub(_MASK_OF_SECRET, lambda found: replacement(found[0]), text)


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def replaced(text: str, spans: Iterable[Span], replacement: Callable[[str], str] = mask_of) -> str:
    parts = []
    reached = 0
    for start, end in merged(spans):
        parts += [text[reached:start], replacement(text[start:end])]
        reached = end
    return "".join(parts) + text[reached:]

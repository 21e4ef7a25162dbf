"""Turns a PDF's page so that its text is upright, and finds the level lines that are drawn on it."""

import math
from bisect import bisect_left
from statistics import mode
from typing import Any, NamedTuple

_THICKEST = 3  # points
_MOST_THROUGH_A_ROW = 100  # more are a drawing
_SAMPLED = 50  # characters

Box = tuple[float, float, float, float]  # left, bottom, right, top


def rotation_for(textpage: Any) -> int:
    """By how many degrees, clockwise, the page must be turned for most of its text to be upright."""
    from pypdfium2 import raw

    count = textpage.count_chars()
    spread = range(0, count, count // _SAMPLED + 1)
    sample = [index for index in spread if raw.FPDFText_GetUnicode(textpage, index) > ord(" ")]
    quarters: list[int] = [round(raw.FPDFText_GetCharAngle(textpage, index) / (math.pi / 2)) for index in sample]
    return -90 * mode(quarters or [0]) % 360


def turned(box: Box, rotation: int) -> Box:
    for _ in range(rotation // 90):
        left, bottom, right, top = box
        box = (bottom, -right, top, -left)
    return box


class Rule(NamedTuple):
    level: float
    left: float
    right: float


class Rules:
    """A word processor prints struck-out text with these."""

    def __init__(self, page: Any, rotation: int) -> None:
        from pypdfium2 import raw

        # Deeper objects are in figures, with coordinates of their own.
        paths = page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH], max_depth=1)
        boxes = (turned(path.get_bounds(), rotation) for path in paths)
        self._rules = sorted(
            Rule((bottom + top) / 2, left, right)
            for left, bottom, right, top in boxes
            if top - bottom <= _THICKEST < right - left
        )

    def between(self, low: float, high: float) -> list[Rule]:
        start = bisect_left(self._rules, (low,))
        end = bisect_left(self._rules, (high,))
        return self._rules[start:end] if end - start <= _MOST_THROUGH_A_ROW else []

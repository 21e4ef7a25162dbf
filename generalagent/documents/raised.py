"""Writes superscripts and subscripts in plain text, so that 10⁶ does not become 106."""

import re

_SIGNS = "0123456789+-\u2212"
_ABOVE = str.maketrans(_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_BELOW = str.maketrans(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_NEEDS_NO_MARK = re.compile(r"\[.*|st|nd|rd|th|[®™©*†‡]*", re.DOTALL)  # a footnote's link, an ordinal or a sign


def superscript(text: str) -> str:
    return text if _NEEDS_NO_MARK.fullmatch(text.strip()) else _shifted(text, _ABOVE, "^")


def subscript(text: str) -> str:
    return _shifted(text, _BELOW, "_")


def _shifted(text: str, signs: dict[int, int], mark: str) -> str:
    if not text.strip(_SIGNS + " "):
        return text.translate(signs)
    return f"{mark}{text}" if len(text) == 1 else f"{mark}({text})"

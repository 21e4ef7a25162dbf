"""Works out the labels that Word puts before numbered paragraphs, such as "4.2" or "(b)". The file has only rules."""

import re
from collections import defaultdict
from typing import Any

from generalagent.documents.office import attribute

_LEVELS = 9
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


class Numbering:
    """Ask for each paragraph's label in the order of the document."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        self._lists = _by_id(numbering, "num", "numId")
        self._rules = _by_id(numbering, "abstractNum", "abstractNumId")
        self._styles = _by_id(styles, "style", "styleId")
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # lists with the same rules count on
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Any) -> str:
        list_id = self._property(paragraph, "numId")
        depth = int(self._property(paragraph, "ilvl") or 0)
        level = self._level(list_id, depth)
        if level is None:
            return ""
        if _value(level, "numFmt") == "bullet":
            return "-" * (depth + 1)
        counts = self._count(list_id, depth)

        def number(placeholder: re.Match[str]) -> str:
            outer_depth = int(placeholder[1]) - 1
            outer = self._level(list_id, outer_depth)
            form = "decimal" if level.find("{*}isLgl") is not None else _value(outer, "numFmt")
            return written(counts.get(outer_depth, int(_value(outer, "start") or 0)), form)

        return re.sub(r"%([1-9])", number, _value(level, "lvlText"))

    def _count(self, list_id: str, depth: int) -> dict[int, int]:
        counts = self._counts[self._rules_id(list_id)]
        restart = _value(_at_depth(self._lists[list_id], "lvlOverride", depth), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        elif depth in counts:
            counts[depth] += 1
        else:
            counts[depth] = int(restart or _value(self._level(list_id, depth), "start") or 0)
        self._begun.add((list_id, depth))
        for inner in range(depth + 1, _LEVELS):
            if _value(self._level(list_id, inner), "lvlRestart") != "0":
                counts.pop(inner, None)
        return counts

    def _property(self, paragraph: Any, name: str) -> str:
        """From the paragraph, or else from its style or one that this is based on."""
        holder = paragraph
        for _ in range(len(self._styles) + 1):  # styles may be based on each other in a ring
            value = _value(holder, f"pPr/{{*}}numPr/{{*}}{name}")
            holder = self._styles.get(_value(holder, "pPr/{*}pStyle") or _value(holder, "basedOn"))
            if value or holder is None:
                return value
        return ""

    def _rules_id(self, list_id: str) -> str:
        rules_id = _value(self._lists.get(list_id), "abstractNumId")
        style = self._styles.get(_value(self._rules.get(rules_id), "numStyleLink"))
        linked = self._lists.get(_value(style, "pPr/{*}numPr/{*}numId"))
        return _value(linked, "abstractNumId") or rules_id

    def _level(self, list_id: str, depth: int) -> Any:
        own = _at_depth(self._lists.get(list_id), "lvlOverride/{*}lvl", depth)
        return _at_depth(self._rules.get(self._rules_id(list_id)), "lvl", depth) if own is None else own


def _by_id(root: Any, name: str, key: str) -> dict[str, Any]:
    return {} if root is None else {attribute(each, key): each for each in root.iterfind(f"{{*}}{name}")}


def _value(element: Any, path: str) -> str:
    return "" if element is None else attribute(element.find(f"{{*}}{path}"), "val")


def _at_depth(element: Any, path: str, depth: int) -> Any:
    candidates = () if element is None else element.iterfind(f"{{*}}{path}")
    return next((each for each in candidates if attribute(each, "ilvl") == str(depth)), None)


def written(number: int, form: str) -> str:
    """Write a number in one of Word's forms, such as "lowerRoman"."""
    if form == "none":
        return ""
    text = f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and 0 < number < 1000:
        repeats, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (repeats + 1)
    if form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for sign, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += sign * times
    return text.upper() if form.startswith("upper") else text

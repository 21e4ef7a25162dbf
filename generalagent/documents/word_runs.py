"""Spells out in each run of Word's text the formatting that changes its meaning. mammoth looks at nothing else."""

import re
from collections import Counter
from copy import deepcopy
from typing import Any

from generalagent.documents.office import attribute, name_of

_OFF = ("0", "false", "off")
_TELLING = ("vertAlign", "strike", "dstrike", "vanish", "position", "rFonts")
_SYMBOL_FONTS = ("Symbol", "Wingdings", "Wingdings 2", "Wingdings 3", "Webdings")
_SYMBOL = re.compile("[!-\xff\uf021-\uf0ff]")
_CLEARLY_SHIFTED = 6  # half points


class Styles:
    """The telling properties of each style, with those of the styles that it is based on."""

    def __init__(self, styles: Any) -> None:
        found = () if styles is None else styles.iterfind("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in found}
        self._resolved: dict[str, dict[str, Any]] = {"": {}}

    def of_run(self, run: Any) -> dict[str, Any]:
        paragraph = next(run.iterancestors("{*}p"), run)
        of_paragraph = self._of(attribute(paragraph.find("{*}pPr/{*}pStyle"), "val"))
        of_characters = self._of(attribute(run.find("{*}rPr/{*}rStyle"), "val"))
        return of_paragraph | of_characters | _own_properties(run)

    def _of(self, name: str) -> dict[str, Any]:
        if name not in self._resolved:
            self._resolved[name] = {}  # styles may be based on each other in a ring
            style = self._styles.get(name)
            if style is not None:
                self._resolved[name] = self._of(attribute(style.find("{*}basedOn"), "val")) | _own_properties(style)
        return self._resolved[name]


def _own_properties(holder: Any) -> dict[str, Any]:
    return {name_of(each): each for each in holder.iterfind("{*}rPr/*") if name_of(each) in _TELLING}


def prepare(run: Any, word: str, styles: Styles, left_out: Counter[str]) -> None:
    """`word` is the namespace, in its braces."""
    properties = styles.of_run(run)
    text = "".join(part.text or "" for part in run.iterfind("{*}t"))
    if _is_on(properties.get("vanish")):
        left_out["hidden passage"] += bool(text)
        run.clear()
        return
    if not text or not properties:
        return
    if run.find("{*}rPr") is None:
        run.insert(0, run.makeelement(word + "rPr"))
    shown = run.find("{*}rPr")  # of two properties with one name, mammoth takes the first
    if _is_on(properties.get("strike")) or _is_on(properties.get("dstrike")):
        shown.insert(0, run.makeelement(word + "strike"))
    shift = _shift(properties.get("position"))
    if "vertAlign" in properties:
        shown.insert(0, deepcopy(properties["vertAlign"]))
    elif shift and text.lstrip("+-\u2212").isdecimal():  # other text is shifted for its looks
        shown.insert(0, run.makeelement(word + "vertAlign", {word + "val": shift}))
    font = attribute(properties.get("rFonts"), "ascii")
    if font in _SYMBOL_FONTS:
        _as_symbols(run, word, font)


def _is_on(switch: Any) -> bool:
    return switch is not None and attribute(switch, "val") not in _OFF


def _shift(position: Any) -> str:
    height = attribute(position, "val")
    if not re.fullmatch(r"-?\d{1,9}", height) or abs(int(height)) < _CLEARLY_SHIFTED:
        return ""
    return "superscript" if int(height) > 0 else "subscript"


def _as_symbols(run: Any, word: str, font: str) -> None:
    """In such a font a letter stands for another sign: "mg" is shown as "μg". mammoth knows which."""
    for part in run.findall("{*}t"):
        for character in part.text or "":
            if _SYMBOL.match(character):
                sign = run.makeelement(word + "sym", {word + "font": font, word + "char": f"{ord(character):04X}"})
            else:
                sign = run.makeelement(word + "t")
                sign.text = character
            part.addprevious(sign)
        run.remove(part)

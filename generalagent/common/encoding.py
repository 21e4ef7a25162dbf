"""Turns bytes into text. Where no encoding is stated, Beautiful Soup's UnicodeDammit finds it."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

# Each BOM and its encoding. UTF-32 comes first, because one of its marks begins with one of UTF-16's.
MARKS = {"\ufeff".encode(name): name for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")}
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
_WITHOUT_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
# Web pages name the first and mean the second, as browsers know.
_AS_BROWSERS_READ = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_SHIFT = b"\x1b$"  # of the ISO 2022 encodings, whose bytes would pass for UTF-8
_OPTION = re.compile(r"(?P<rest>.*\S)\s+encoding=(?P<encoding>\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class Decoded:
    """A file's text, and how its bytes were read."""

    text: str  # without a BOM
    encoding: str
    mark: bytes = b""  # the BOM
    is_guess: bool = False
    is_damaged: bool = False  # some bytes mean nothing in this encoding

    @property
    def notes(self) -> list[str]:
        """What whoever reads the text should be told."""
        notes = []
        if self.is_guess:
            notes.append(f"{guess_note(self.encoding)} To state another, give encoding=NAME after its path or URL.")
        if self.is_damaged:
            notes.append(damage_note(self.encoding))
        return notes


def guess_note(encoding: str) -> str:
    return f"It is not valid UTF-8, and was read as {encoding}, which is a guess."


def damage_note(encoding: str) -> str:
    return f"Some bytes are not valid {encoding}, and are shown as \ufffd."


def decode(data: bytes, stated: str | None = None, declared: str | None = None) -> Decoded:
    """A BOM decides, then a `stated` encoding, UTF-8, what a page has `declared`, and a guess.

    Raises ValueError for binary data, and for a stated encoding that is unknown.
    """
    for mark, encoding in MARKS.items():  # an edit has to write it back
        if data.startswith(mark):
            return _decoded_as(encoding, data[len(mark) :], mark)
    if stated:
        name = codec_named(stated)
        return _decoded_as(_WITHOUT_MARK.get(name, name), data)
    if b"\0" in data:
        raise ValueError("it is binary, not text (or is UTF-16 with no BOM: put encoding=utf-16-le after its name)")
    likely = [] if _SHIFT in data else ["utf-8", *_meant_by(declared)]
    if likely and data.isascii():  # such as the config file, for which start-up should import nothing
        return Decoded(data.decode(), "utf-8")
    import logging

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # its warning names no file; our notes say what was lost
    found = UnicodeDammit(data, user_encodings=likely, exclude_encodings=_rare_encodings())
    encoding = codec_named(found.original_encoding or "")
    return _decoded_as(encoding, data, is_guess=encoding not in ("utf-8", *likely))


def codec_named(name: str) -> str:
    """Python's own name for a text encoding. Raises ValueError if there is none."""
    with suppress(LookupError, ValueError):
        b"a".decode(name, "replace")  # refuses codecs such as zlib
        known = codecs.lookup(name).name
        if known not in _NOT_FOR_FILES:
            return known
    raise ValueError(f"there is no encoding {name!r}; try one such as utf-8, cp1252, gbk or shift_jis")


def without_option(text: str) -> tuple[str, str | None]:
    """Split `a.csv encoding=gbk` into the name and the encoding."""
    found = _OPTION.fullmatch(text)
    return (found["rest"], found["encoding"]) if found else (text, None)


def _meant_by(label: str | None) -> list[str]:
    with suppress(ValueError):  # a page's label may be nonsense
        name = codec_named(label or "")
        return [] if name.startswith("utf") else [_AS_BROWSERS_READ.get(name, name)]
    return []


@cache
def _rare_encodings() -> list[str]:
    """Those of DOS, old Macs and the like, for which a few words of cp1252 are often taken."""
    from chardet import EncodingEra
    from chardet.registry import REGISTRY

    rare = [each for each in REGISTRY.values() if not each.era & EncodingEra.MODERN_WEB]
    return [name for each in rare for name in (each.name, *each.aliases)]


def _decoded_as(encoding: str, data: bytes, mark: bytes = b"", is_guess: bool = False) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding, mark, is_guess)
    except UnicodeDecodeError:
        return Decoded(data.decode(encoding, "replace"), encoding, mark, is_guess, is_damaged=True)

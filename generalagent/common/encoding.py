"""Turns bytes into text. What is not UTF-8 and has no stated encoding is left to chardet."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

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
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]|\x1b\$")
_LEAD_IN = 1000  # bytes
_OPTION = re.compile(r"(?P<rest>.*\S)\s+encoding=(?P<encoding>\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class Decoded:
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
    for mark, encoding in MARKS.items():
        if data.startswith(mark):
            return _decoded_as(encoding, data[len(mark) :], mark)
    if stated:
        name = codec_named(stated)
        return _decoded_as(_WITHOUT_MARK.get(name, name), data)
    if b"\0" in data:
        raise ValueError("it is binary, not text (or is UTF-16 with no BOM: put encoding=utf-16-le after its name)")
    if _SHIFT not in data:
        with suppress(UnicodeDecodeError):
            return Decoded(data.decode(), "utf-8")
    with suppress(ValueError):  # a page's label may be nonsense
        name = codec_named(declared or "")
        if not name.startswith("utf"):
            return _decoded_as(_AS_BROWSERS_READ.get(name, name), data)
    guess = _guess(data)
    return _decoded_as(guess, data, is_guess=guess != "utf-8")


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


def _guess(data: bytes) -> str:
    import chardet

    telling = _BEYOND_ASCII.search(data)
    start = telling.start() if telling else 0
    # chardet looks only at the start of what it is given, so a long stretch of ASCII is cut out.
    sample = data[:_LEAD_IN] + data[max(start - _LEAD_IN, _LEAD_IN) :]
    guess = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if not guess["encoding"]:
        raise ValueError("it is binary, not text (if it is text, put encoding=NAME after its name)")
    return codec_named(guess["encoding"])


def _decoded_as(encoding: str, data: bytes, mark: bytes = b"", is_guess: bool = False) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding, mark, is_guess)
    except UnicodeDecodeError:
        return Decoded(data.decode(encoding, "replace"), encoding, mark, is_guess, is_damaged=True)

"""Takes a SKILL.md apart. Many real ones are not valid YAML as a whole, so a field can also be read by itself."""

import re

import yaml

_LONGEST = 16_000  # characters of front matter
_DIVIDER = re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^(?P<key>[\w-]+)[ \t]*:", re.MULTILINE)
_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}
_YES = ("true", "yes", "y", "on", "1")
_NO = ("false", "no", "n", "off", "0")


class FrontMatter:
    """The constructor and each method raise a ValueError that says what is wrong."""

    def __init__(self, document: str) -> None:
        document = document.replace("\r\n", "\n").replace("\r", "\n").lstrip()
        opening = _DIVIDER.match(document)
        if not opening:
            raise ValueError("it does not begin with front matter, between two lines of ---")
        closing = _DIVIDER.search(document, opening.end())
        if not closing:
            raise ValueError("its front matter has no closing line of ---")
        source = document[opening.end() : closing.start()]
        if len(source) > _LONGEST:
            raise ValueError(f"its front matter has over {_LONGEST:,} characters")
        self.body = document[closing.end() :].strip("\n").rstrip()
        self._values = _mapping(source)
        self._written = _as_written(source)

    def text(self, key: str) -> str:
        """Empty if there is no such field."""
        value = self._value(key)
        if isinstance(value, str):
            return value
        written = self.as_written(key)
        closer = _CLOSERS.get(written[:1])
        if closer and closer not in written[1:]:
            raise ValueError(f"its {key} opens a {written[0]} that is never closed")
        is_collection = value is not None and (closer or not written)
        if is_collection:
            raise ValueError(f"its {key} is not text; put it in quotes")
        return written  # such as a sentence with a colon in it

    def hint(self, key: str) -> str:
        """Text such as `[file] [line]`, whose brackets are not meant as YAML."""
        value = self._value(key)
        return value if isinstance(value, str) else self.as_written(key)

    def switch(self, key: str, default: bool) -> bool:
        word = self.text(key).strip().lower()
        if word and word not in (*_YES, *_NO):
            raise ValueError(f"its {key} must be true or false")
        return word in _YES if word else default

    def as_written(self, key: str) -> str:
        return self._written.get(key, "").strip()

    def _value(self, key: str) -> object:
        if key in self._values:
            return self._values[key]
        return _mapping(f"{key}: {self._written[key]}").get(key) if key in self._written else None


def _mapping(source: str) -> dict[str, object]:
    """Empty if it is not valid. This loader builds only text, lists and mappings, whatever tags there are."""
    try:
        values = yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def _as_written(source: str) -> dict[str, str]:
    """What follows each unindented key, up to the next."""
    _, *parts = _FIELD.split(source)
    return dict(zip(parts[::2], parts[1::2], strict=True))

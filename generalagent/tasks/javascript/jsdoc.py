"""Reads a JSDoc comment: its description, and the tags that give a name a type."""

import re
from dataclasses import dataclass

_MARGIN = re.compile(r"^[ \t]*\*(?![*/]) ?", re.MULTILINE)
_TAG_START = re.compile(r"^[ \t]*@(?=\w)|(?<=\s)@(?=(?:param|property|returns?)\b)", re.MULTILINE)
_NAME = re.compile(r"\s*(?P<bracket>\[?)\s*(?P<name>[\w$]+(?:(?:\[\])?\.[\w$]+)*)")
_PIECE = re.compile(r""""[^"\n]*"|'[^'\n]*'|.""", re.DOTALL)
_SYNONYMS = {"arg": "param", "argument": "param", "prop": "property"}


@dataclass(frozen=True)
class Tag:
    kind: str
    name: str
    type: str
    is_optional: bool
    about: str


@dataclass(frozen=True)
class JSDoc:
    description: str
    tags: list[Tag]

    @classmethod
    def parse(cls, comment: str) -> "JSDoc":
        description, *blocks = _TAG_START.split(content_of(comment))
        tags = [_tag(block) for block in blocks]
        return cls(description.strip(), [tag for tag in tags if tag])

    def named(self, kind: str) -> dict[str, Tag]:
        return {tag.name: tag for tag in self.tags if tag.kind == kind}


def content_of(comment: str) -> str:
    """Give a comment's text, without its marks and its margin of stars."""
    return _MARGIN.sub("", comment.removeprefix("/**").removesuffix("*/"))


def _tag(block: str) -> Tag | None:
    kind = re.split(r"\W", block, maxsplit=1)[0]
    rest = block.removeprefix(kind).lstrip()
    written = ""
    if rest.startswith("{"):
        end = _closing(rest, "{", "}")
        written = " ".join(rest[1:end].split())
        rest = rest[end + 1 :]
    match = _NAME.match(rest)
    if match is None:
        return None
    end = _closing(rest, "[", "]") + 1 if match["bracket"] else match.end()
    is_optional = bool(match["bracket"]) or written.endswith("=")
    about = " ".join(rest[end:].split()).removeprefix("- ")
    return Tag(_SYNONYMS.get(kind, kind), match["name"], written.removesuffix("="), is_optional, about)


def _closing(text: str, opener: str, closer: str) -> int:
    """Find the bracket that closes the first one, or else the end of the text."""
    depth = 0
    for piece in _PIECE.finditer(text):
        if piece[0] == opener:
            depth += 1
        elif piece[0] == closer:
            depth -= 1
            if depth == 0:
                return piece.start()
    return len(text)

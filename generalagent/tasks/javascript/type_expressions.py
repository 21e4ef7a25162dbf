"""Builds the Python type that a JSDoc type names. Only known types are built, so nothing is evaluated."""

import json
import re
from collections import deque
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, Union

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from generalagent.tasks.javascript.jsdoc import JSDoc, Tag
from generalagent.tasks.javascript.kinds import ANYTHING, NAMED, SYNONYMS
from generalagent.tasks.javascript.syntax import unquoted

TYPES = (
    *("string", "number", "integer", "bigint", "boolean", "Date", "Decimal", "Path", "null", "any"),
    *("T[]", "[A, B]", "Record<string, T>", "{a: A, b?: B}", "A|B", "'a'|'b'"),
)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d+(?:\.\d+)?|[\w$]+|\.<|\S""")
_LITERAL = re.compile(r"-?\d.*|true|false")


class UnknownTypeError(Exception):
    """The type is miswritten, or arguments cannot be converted to it."""


class Types:
    """The types that one module can name: the known ones, and its own `@typedef`s."""

    def __init__(self, definitions: list[str]) -> None:
        self._definitions: dict[str, dict[str, Tag]] = {}
        self._built: dict[str, Any] = {}
        for comment in definitions:
            name = ""
            for tag in JSDoc.parse(comment).tags:
                if tag.kind == "typedef":
                    name = tag.name
                    self._definitions[name] = {name: tag}
                elif tag.kind == "property" and name:
                    self._definitions[name][f"{name}.{tag.name}"] = tag

    def of(self, name: str, tags: Mapping[str, Tag]) -> Any:
        """Build the type of a tag. Tags such as `name.part` and `name[].part` describe its parts."""
        for step in (".", "[]."):
            parts = members(name + step, tags)
            if parts:
                shape = _shape({part: self._member(name + step + part, tags) for part in parts})
                return shape if step == "." else list[shape]  # type: ignore[valid-type]
        return self.parse(tags[name].type) if tags[name].type else ANYTHING

    def parts(self, name: str, tags: Mapping[str, Tag]) -> dict[str, Tag]:
        """Give the tags for the parts of an object, by their own names, however its type is written."""
        written = tags[name].type
        if written in self._definitions:
            return self.parts(written, self._definitions[written])
        if written.startswith("{"):
            return _inline_parts(written)
        return {path.removeprefix(f"{name}."): tag for path, tag in tags.items() if path.startswith(f"{name}.")}

    def parse(self, text: str) -> Any:
        tokens = deque(_TOKEN.findall(text))
        kind = self._union(tokens)
        if tokens:
            raise UnknownTypeError
        return kind

    def _member(self, name: str, tags: Mapping[str, Tag]) -> Any:
        kind = self.of(name, tags)
        return NotRequired[kind] if tags[name].is_optional else kind

    def _union(self, tokens: deque[str]) -> Any:
        kinds = [self._suffixed(tokens)]
        while _takes(tokens, "|"):
            kinds.append(self._suffixed(tokens))
        return _either(kinds)

    def _suffixed(self, tokens: deque[str]) -> Any:
        is_nullable = _takes(tokens, "?")
        _takes(tokens, "!")
        _takes(tokens, "readonly")
        kind = self._single(tokens)
        while _takes(tokens, "["):
            _expect(tokens, "]")
            kind = list[kind]  # type: ignore[valid-type]
        return _either([kind, type(None)]) if is_nullable or _takes(tokens, "?") else kind

    def _single(self, tokens: deque[str]) -> Any:
        if not tokens:
            raise UnknownTypeError
        token = tokens.popleft()
        if token == "(":
            kind = self._union(tokens)
            _expect(tokens, ")")
            return kind
        if token == "[":
            return tuple[*self._list(tokens, "]")]  # type: ignore[misc]
        if token == "{":
            return self._object(tokens)
        if token[0] in "'\"":
            return Literal[unquoted(token)]
        if _LITERAL.fullmatch(token):
            return Literal[json.loads(token)]
        if token in self._definitions:
            return self._defined(token)
        return self._named(SYNONYMS.get(token, token), tokens)

    def _named(self, name: str, tokens: deque[str]) -> Any:
        inner = self._list(tokens, ">") if _takes(tokens, "<") or _takes(tokens, ".<") else []
        if name == "Array" and len(inner) == 1:
            return list[*inner]  # type: ignore[valid-type]
        if name == "Object" and len(inner) == 2:
            return dict[str, inner[1]]  # type: ignore[valid-type]
        if inner or name not in NAMED:
            raise UnknownTypeError
        return NAMED[name]

    def _defined(self, name: str) -> Any:
        if name not in self._built:
            self._built[name] = ANYTHING  # where it holds itself
            self._built[name] = self.of(name, self._definitions[name])
        return self._built[name]

    def _list(self, tokens: deque[str], closer: str) -> list[Any]:
        kinds = [self._union(tokens)]
        while _takes(tokens, ","):
            kinds.append(self._union(tokens))
        _expect(tokens, closer)
        return kinds

    def _object(self, tokens: deque[str]) -> Any:
        if _takes(tokens, "["):  # {[key: string]: T}
            while tokens and not _takes(tokens, "]"):
                tokens.popleft()
            _expect(tokens, ":")
            return dict[str, self._list(tokens, "}")[0]]  # type: ignore[misc]
        parts = _take_parts(tokens)
        return _shape({name: self._member(name, parts) for name in parts})


def members(prefix: str, tags: Mapping[str, Tag]) -> list[str]:
    """List the names that directly follow `prefix` among the tags."""
    rests = [name.removeprefix(prefix) for name in tags if name.startswith(prefix)]
    return [rest for rest in rests if "." not in rest]


def _inline_parts(text: str) -> dict[str, Tag]:
    tokens = deque(_TOKEN.findall(text))
    _expect(tokens, "{")
    return _take_parts(tokens)


def _take_parts(tokens: deque[str]) -> dict[str, Tag]:
    """Read `a: A, b?: B}` as tags."""
    parts = {}
    while not _takes(tokens, "}"):
        if not tokens:
            raise UnknownTypeError
        token = tokens.popleft()
        name = unquoted(token) if token[0] in "'\"" else token
        is_optional = _takes(tokens, "?")
        _expect(tokens, ":")
        written = []
        depth = 0
        while tokens and (depth or tokens[0] not in (",", ";", "}")):
            written.append(tokens.popleft())
            depth += written[-1] in ("{", "[", "(", "<", ".<")
            depth -= written[-1] in ("}", "]", ")", ">")
        if not _takes(tokens, ","):
            _takes(tokens, ";")
        parts[name] = Tag("property", name, "".join(written), is_optional, "")
    return parts


def _shape(fields: dict[str, Any]) -> Any:
    shape = TypedDict("Object", fields)  # type: ignore[misc]
    return with_config(ConfigDict(extra="forbid"))(shape)


def _either(kinds: list[Any]) -> Any:
    """Join types. Literals are joined into one, so that a schema lists them as choices."""
    literals = [kind for kind in kinds if getattr(kind, "__origin__", None) is Literal]
    others = [kind for kind in kinds if kind not in literals]
    if literals:
        others.insert(0, Literal[tuple(value for kind in literals for value in kind.__args__)])
    return Union[tuple(others)]  # noqa: UP007 - its members are known only now


def _takes(tokens: deque[str], token: str) -> bool:
    if not tokens or tokens[0] != token:
        return False
    tokens.popleft()
    return True


def _expect(tokens: deque[str], token: str) -> None:
    if not _takes(tokens, token):
        raise UnknownTypeError

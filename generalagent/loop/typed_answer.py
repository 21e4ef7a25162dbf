"""`output=`: has the model answer in JSON, and validates that as the caller's type."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from generalagent import prompts
from generalagent.errors import OutputError

_TRIES = 3
_MOST_FAULTS = 10  # that the model is told of
_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)
_FENCED = re.compile(r"^ *```(?:json)? *\n(.*?)\n *``` *$", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_OPENING = re.compile(r"(?<![\w)\]])[\[{]")  # not an index, as in rows[0]


class MismatchError(Exception):
    """Its text asks the model again."""


class TypedAnswer:
    """For one turn."""

    def __init__(self, kind: Any) -> None:
        if isinstance(kind, dict | list | str):
            raise TypeError(f"output takes a type, such as a dataclass or list[int], not a {type(kind).__name__}.")
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
            schema = self._adapter.json_schema()
        except PydanticUserError as error:
            why = error.message.partition("\n")[0]
            raise TypeError(f"output takes a type that pydantic can read from JSON, not {kind!r}. {why}") from error
        self.instruction = prompts.plain("typed_answer", schema=json.dumps(schema, ensure_ascii=False))
        self._is_text = schema.get("type") == "string"
        self._has_decimals = "'type': 'decimal'" in repr(self._adapter.core_schema)
        self._tries_left = _TRIES

    def value_of(self, answer: str) -> Any:
        """Raises MismatchError, or OutputError when the model has had its last try."""
        text = self._with_every_digit(self._json_in(answer))
        try:
            value = self._adapter.validate_json(text)
        except ValidationError as error:
            faults = _described(error.errors())
        else:
            faults = _described(self._changes_of_meaning(text))
            if not faults:
                return value
        self._tries_left -= 1
        if not self._tries_left:
            raise OutputError(f"In {_TRIES} tries, the model gave no answer of the type asked for. {faults}", answer)
        raise MismatchError(prompts.plain("typed_mismatch", faults=faults, instruction=self.instruction))

    def _changes_of_meaning(self, text: str) -> list[ErrorDetails]:
        """pydantic may read "3" as 3, but should not read `true` as 1, or 0 as a day in 1970."""
        try:
            self._adapter.validate_json(text, strict=True)
        except ValidationError as error:
            return [each for each in error.errors() if _is_of_another_kind(each)]
        return []

    def _with_every_digit(self, text: str) -> str:
        """pydantic reads a JSON number through a float, but a string exactly."""
        if not (self._has_decimals and _is_json(text)):
            return text
        return json.dumps(json.loads(text, parse_float=_float_or_its_text))

    def _json_in(self, answer: str) -> str:
        """Words around one value are let pass. Among several values, none is guessed at."""
        answer = answer.strip()
        if _is_json(answer) and (answer.startswith('"') or not self._is_text):
            return answer
        answer = _THOUGHTS.sub("", answer).strip()
        found = [body for body in _FENCED.findall(answer) if _is_json(body)]
        if self._is_text and not (found and found[0].lstrip().startswith('"')):
            return json.dumps(answer)
        found = found or list(_value_in_prose(answer))
        return found[0] if len(found) == 1 else answer


def _value_in_prose(text: str) -> Iterator[str]:
    """From the first bracket to the last."""
    opening = _OPENING.search(text)
    if opening:
        yield text[opening.start() : max(text.rfind("}"), text.rfind("]")) + 1]


def _float_or_its_text(text: str) -> float | str:
    return float(text) if repr(float(text)) == text else text


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_of_another_kind(fault: ErrorDetails) -> bool:
    if isinstance(fault["input"], bool):
        return fault["type"] in ("int_type", "float_type")
    return isinstance(fault["input"], int | float) and fault["type"] in ("date_type", "datetime_type", "time_type")


def _described(errors: list[ErrorDetails]) -> str:
    faults = errors[:_MOST_FAULTS]
    return " ".join(f"{'.'.join(map(str, each['loc'])) or 'The answer'}: {each['msg']}." for each in faults)

"""Python types that stand for JavaScript's. Each refuses a value that JavaScript would change in silence."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Tag, WithJsonSchema

from generalagent.common.numbers import WrittenFloat
from generalagent.tasks.parameters import EXACT, LARGEST_SAFE_INTEGER, LongInteger, rounded_as_float

_USE_BIGINT = "JavaScript would round a whole number this large, so it needs the type bigint or string"


def _survives(value: Any) -> Any:
    """Raise unless a number, or its text, is the same after it has been a JavaScript number."""
    if isinstance(value, bool):
        raise ValueError("it takes a number, not true or false")
    if isinstance(value, int) and abs(value) > LARGEST_SAFE_INTEGER:
        raise ValueError(_USE_BIGINT)
    rounded = rounded_as_float(value)
    if rounded is not None:
        raise ValueError(f"JavaScript would round it to {rounded!r}, so it needs the type Decimal or string")
    return value


def _whole_and_safe(value: int) -> int:
    if abs(value) > LARGEST_SAFE_INTEGER:
        raise ValueError(_USE_BIGINT)
    return value


def _survives_throughout(value: Any) -> Any:
    """In a value of no stated type, a long integer arrives as a bigint. A long decimal has no such form."""
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            waiting.extend(part.values())
        elif isinstance(part, list | tuple):
            waiting.extend(part)
        elif isinstance(part, WrittenFloat):
            _survives(part)
    return value


def _to_the_millisecond(value: datetime.datetime) -> datetime.datetime:
    if value.microsecond % 1000:
        raise ValueError("a Date holds nothing finer than milliseconds")
    return value


ANYTHING: Any = Annotated[Any, AfterValidator(_survives_throughout)]
NAMED: dict[str, Any] = {
    "string": str,
    "number": Annotated[float, BeforeValidator(_survives), Tag("number")],
    "integer": Annotated[EXACT[int], AfterValidator(_whole_and_safe)],
    "bigint": Annotated[EXACT[int], AfterValidator(LongInteger)],
    "boolean": bool,
    "Date": Annotated[
        datetime.datetime,
        AfterValidator(_to_the_millisecond),
        WithJsonSchema({"type": "string", "description": "An ISO 8601 date, or a date and time"}),
    ],
    "Decimal": EXACT[Decimal],
    "Path": Path,
    "null": type(None),
    "Array": list[ANYTHING],
    "Object": dict[str, ANYTHING],
    "any": ANYTHING,
}
SYNONYMS = {
    "String": "string",
    "Number": "number",
    "float": "number",
    "int": "integer",
    "BigInt": "bigint",
    "Boolean": "boolean",
    "undefined": "null",
    "array": "Array",
    "ReadonlyArray": "Array",
    "object": "Object",
    "Record": "Object",
    "unknown": "any",
    "*": "any",
}

"""Loosens an MCP tool's schema into one that providers and our own check accept. The server has the last word."""

import json
import re
import warnings
from typing import Any

Schema = dict[str, Any]
_CHOICES = ("anyOf", "oneOf")
_COMBINERS = (*_CHOICES, "allOf")
_REFUSED_AT_THE_ROOT = (*_COMBINERS, "not", "enum", "const", "$ref")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA = ("const", "default", "enum", "examples")
_MOVED = "rootChoices"  # the definition that holds the root's choices, if something refers into them


def offerable(schema: Schema) -> Schema:
    """Raises ValueError for a schema that is beyond mending."""
    try:
        return _flat(_loosened(schema)) | {"type": "object"}
    except (TypeError, AttributeError, LookupError, RecursionError) as error:
        raise ValueError("its input schema is malformed") from error


def _loosened(value: Any) -> Any:
    if isinstance(value, list):
        return [_loosened(each) for each in value]
    if not isinstance(value, dict):
        return value
    schema: Schema = {}
    for key, inner in value.items():
        if key in _SCHEMAS_BY_NAME and isinstance(inner, dict):
            schema[key] = {name: _loosened(each) for name, each in inner.items()}
        elif key in _DATA:
            schema[key] = inner
        elif inner is not None:
            schema[key] = _loosened(inner)
    if schema.get("type") == "array":
        schema.setdefault("items", {})  # OpenAI refuses an array without
    _drop_foreign_patterns(schema)
    # A looser part would make these stricter.
    if schema.get("oneOf") != value.get("oneOf"):
        schema.setdefault("anyOf", schema.pop("oneOf"))
    for key in ("not", "if"):
        if schema.get(key) != value.get(key):
            del schema[key]
    return schema


def _drop_foreign_patterns(schema: Schema) -> None:
    """Patterns are written for JavaScript, which has forms that Python lacks."""
    if "pattern" in schema and not _compiles(schema["pattern"]):
        _add_to_description(schema, f"It must match {schema.pop('pattern')}")
    if not all(map(_compiles, schema.get("patternProperties", ()))):
        _add_to_description(schema, f"Its properties, by pattern: {json.dumps(schema.pop('patternProperties'))}")
        schema.pop("additionalProperties", None)


def _compiles(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError):
        return False
    return True


def _add_to_description(schema: Schema, sentence: str) -> None:
    schema["description"] = f"{schema.get('description', '')} {sentence}".strip()


def _flat(root: Schema) -> Schema:
    """Providers want a plain object at the root, so it gets the properties of all its choices."""
    if not any(key in root for key in _REFUSED_AT_THE_ROOT):
        return root
    flat = {key: value for key, value in root.items() if key not in (*_REFUSED_AT_THE_ROOT, "additionalProperties")}
    flat |= _merged(root, root)
    for key in _CHOICES:
        if key in root:
            choices = [_merged(choice, root) for choice in root[key]]
            sets = "; ".join(", ".join(choice["required"] or choice["properties"]) or "none" for choice in choices)
            _add_to_description(flat, f"Give one of these sets of arguments: {sets}.")
    return _with_references_kept(flat, root)


def _merged(schema: Schema | bool, root: Schema) -> Schema:
    """An object's schema that allows all that `schema` does."""
    if isinstance(schema, bool):
        schema = {}
    parts = [_merged(part, root) for part in schema.get("allOf", ())]
    if "$ref" in schema:
        parts.append(_merged(_resolved(schema["$ref"], root), root))
    parts += [_either([_merged(choice, root) for choice in schema[key]]) for key in _CHOICES if schema.get(key)]
    properties = dict(schema.get("properties", {}))
    required = list(schema.get("required", ()))
    for part in parts:
        properties = part["properties"] | properties
        required += part["required"]
    return {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}


def _either(choices: list[Schema]) -> Schema:
    forms: dict[str, list[Schema]] = {}
    for choice in choices:
        for name, form in choice["properties"].items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    properties = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
    required = [name for name in choices[0]["required"] if all(name in choice["required"] for choice in choices)]
    return {"properties": properties, "required": required}


def _resolved(reference: str, root: Schema) -> Any:
    target: Any = root
    for step in reference.removeprefix("#/").split("/"):
        target = target[int(step)] if isinstance(target, list) else target[step.replace("~1", "/").replace("~0", "~")]
    return target


def _with_references_kept(flat: Schema, root: Schema) -> Schema:
    into_a_choice = re.compile(rf'(?<="\$ref": "#/)(?={"|".join(_COMBINERS)})')
    if not into_a_choice.search(json.dumps(flat)):
        return flat
    moved = {key: root[key] for key in _COMBINERS if key in root}
    whole = flat | {"$defs": flat.get("$defs", {}) | {_MOVED: moved}}
    return dict(json.loads(into_a_choice.sub(f"$defs/{_MOVED}/", json.dumps(whole))))

"""A tool's JSON schema, and the check of a call's arguments against it."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any

from generalagent.errors import ActionError


class FromSchema:
    def __init__(self, schema: dict[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        self.schema = {"type": "object", "properties": {}} | schema
        kind = validators.validator_for(schema, Draft202012Validator)
        try:
            kind.check_schema(self.schema)
        except SchemaError as error:
            raise ValueError(f"its input_schema is not valid: {error.message}") from error
        self._validator = kind(self.schema, registry=Registry())  # empty, so that no $ref is fetched

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if faults := [_fault(error.absolute_path, error.message) for error in self._validator.iter_errors(arguments)]:
            raise _refusal(faults)
        return arguments


class FromSignature:
    """Arguments come back as the annotated types: a dataclass, an enum or a date, say."""

    def __init__(self, function: Callable[..., Any]) -> None:
        import docstring_parser
        from pydantic import ConfigDict, PydanticUserError, create_model

        doc = docstring_parser.parse(inspect.getdoc(getattr(function, "func", function)) or "")
        described = {parameter.arg_name: parameter.description for parameter in doc.params}
        try:
            parameters = open_signature(function, eval_str=True).parameters.values()
            if any(each.kind is each.POSITIONAL_ONLY for each in parameters):
                raise ValueError("it has positional-only parameters, and arguments come by name")
            named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
            # Fields get neutral names, since a parameter may be called `schema` or `_id`.
            fields: dict[str, Any] = {
                f"field_{n}": _field(each, described.get(each.name)) for n, each in enumerate(named)
            }
            self._always = {each.name for each in named if type(each.default).__name__ == "FieldInfo"}
            self._bound = set(getattr(function, "keywords", ()))
            is_open = any(each.kind is each.VAR_KEYWORD for each in parameters)
            self._model = create_model(
                "Arguments", __config__=ConfigDict(extra="allow" if is_open else "forbid"), **fields
            )
            self.schema: dict[str, Any] = self._model.model_json_schema()
        except (NameError, PydanticUserError) as error:
            raise ValueError(f"its parameters have no JSON schema ({str(error).splitlines()[0]})") from error
        for part in (self.schema, *self.schema["properties"].values()):
            part.pop("title", None)

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        from pydantic import ValidationError

        try:
            checked = self._model.model_validate(arguments)
        except ValidationError as error:
            raise _refusal([_fault(each["loc"], each["msg"]) for each in error.errors()]) from None
        if fixed := self._bound & arguments.keys():
            raise _refusal([f"{name}: Extra inputs are not permitted" for name in fixed])
        values = {str(field.alias): getattr(checked, name) for name, field in self._model.model_fields.items()}
        given = {name: value for name, value in values.items() if name in arguments or name in self._always}
        return given | (checked.model_extra or {})


def open_signature(function: Callable[..., Any], eval_str: bool = False) -> inspect.Signature:
    """Without what a `partial` has bound, which the model may neither see nor change."""
    signature, bound = inspect.signature(function, eval_str=eval_str), getattr(function, "keywords", ())
    return signature.replace(parameters=[each for each in signature.parameters.values() if each.name not in bound])


def _field(parameter: inspect.Parameter, description: str | None) -> tuple[Any, Any]:
    from pydantic import Field

    about: dict[str, Any] = {"description": description} if description else {}
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = ... if parameter.default is parameter.empty else parameter.default  # which may be a Field itself
    return Annotated[kind, Field(alias=parameter.name, **about)], default


def _fault(path: Any, message: str) -> str:
    return ": ".join(filter(None, [".".join(map(str, path)), message[:300]]))


def _refusal(faults: list[str]) -> ActionError:
    return ActionError("The arguments are wrong. " + "; ".join(faults[:10]))


def as_text(value: Any) -> str:
    """A tool's result, as the model reads it."""
    if value is None or isinstance(value, str):
        return value or ""
    from pydantic_core import to_jsonable_python

    try:
        plain = to_jsonable_python(value, fallback=str)
    except (ValueError, TypeError):
        return str(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)

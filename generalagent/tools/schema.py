"""A tool's JSON schema, and the check of a call's arguments against it."""

import inspect
import json
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Annotated, Any

from generalagent.errors import ActionError

if TYPE_CHECKING:
    from pydantic import BaseModel

_MOST_FAULTS = 10
_LONGEST_FAULT = 300


class FromSchema:
    """Checks arguments against a JSON schema that was given."""

    def __init__(self, schema: dict[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        self.schema = {"type": "object", "properties": {}} | schema
        validator_class = validators.validator_for(schema, Draft202012Validator)
        try:
            validator_class.check_schema(self.schema)
        except SchemaError as error:
            raise ValueError(f"its input_schema is not valid: {error.message}") from error
        self._validator = validator_class(self.schema, registry=Registry())  # empty, so that no $ref is fetched

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Give the arguments back, or raise ActionError."""
        faults = [_fault(error.absolute_path, error.message) for error in self._validator.iter_errors(arguments)]
        if faults:
            raise _refusal(faults)
        return arguments


class FromSignature:
    """Makes a schema from a function's signature and docstring, and checks arguments against it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        from pydantic import PydanticUserError

        try:
            parameters = list(open_signature(function, eval_str=True).parameters.values())
            self._model = _pydantic_model(parameters, _parameter_descriptions(function))
            self.schema: dict[str, Any] = self._model.model_json_schema()
        except (NameError, PydanticUserError) as error:
            first_line = str(error).splitlines()[0]
            raise ValueError(f"its parameters have no JSON schema ({first_line})") from error
        self.schema.pop("title", None)
        for described in self.schema["properties"].values():
            described.pop("title", None)
        self._bound = set(_bound_names(function))
        # Left out of a call, these would get the Field itself, and not the default inside it.
        self._always_passed = {each.name for each in parameters if type(each.default).__name__ == "FieldInfo"}

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Give the arguments as the annotated types (a dataclass, an enum or a date, say), or raise ActionError."""
        from pydantic import ValidationError

        try:
            checked = self._model.model_validate(arguments)
        except ValidationError as error:
            raise _refusal([_fault(each["loc"], each["msg"]) for each in error.errors()]) from None
        already_bound = self._bound & arguments.keys()
        if already_bound:
            raise _refusal([f"{name}: Extra inputs are not permitted" for name in already_bound])
        values = {}
        for field_name, field in self._model.model_fields.items():
            name = str(field.alias)
            if name in arguments or name in self._always_passed:
                values[name] = getattr(checked, field_name)
        return values | (checked.model_extra or {})


def open_signature(function: Callable[..., Any], eval_str: bool = False) -> inspect.Signature:
    """Give the signature without what a `partial` has bound, which the model may neither see nor change."""
    signature = inspect.signature(function, eval_str=eval_str)
    bound = _bound_names(function)
    return signature.replace(parameters=[each for each in signature.parameters.values() if each.name not in bound])


def _bound_names(function: Callable[..., Any]) -> Collection[str]:
    return getattr(function, "keywords", ())


def _parameter_descriptions(function: Callable[..., Any]) -> dict[str, str | None]:
    import docstring_parser

    documented = getattr(function, "func", function)  # a partial has no docstring of its own
    docstring = docstring_parser.parse(inspect.getdoc(documented) or "")
    return {parameter.arg_name: parameter.description for parameter in docstring.params}


def _pydantic_model(parameters: list[inspect.Parameter], descriptions: dict[str, str | None]) -> "type[BaseModel]":
    from pydantic import ConfigDict, create_model

    kinds = {each.kind for each in parameters}
    if inspect.Parameter.POSITIONAL_ONLY in kinds:
        raise ValueError("it has positional-only parameters, and arguments come by name")
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    fields: dict[str, Any] = {}
    for number, parameter in enumerate(named):
        # Fields get neutral names, since a parameter may be called `schema` or `_id`.
        fields[f"field_{number}"] = _field(parameter, descriptions.get(parameter.name))
    takes_any_keyword = inspect.Parameter.VAR_KEYWORD in kinds
    config = ConfigDict(extra="allow" if takes_any_keyword else "forbid")
    return create_model("Arguments", __config__=config, **fields)


def _field(parameter: inspect.Parameter, description: str | None) -> tuple[Any, Any]:
    """Give a field's type and default, as `create_model` takes them."""
    from pydantic import Field

    about: dict[str, Any] = {"description": description} if description else {}
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = ... if parameter.default is parameter.empty else parameter.default  # which may be a Field itself
    return Annotated[kind, Field(alias=parameter.name, **about)], default


def _fault(path: Iterable[object], message: str) -> str:
    place = ".".join(str(step) for step in path)
    parts = [place, message[:_LONGEST_FAULT]]
    return ": ".join(part for part in parts if part)


def _refusal(faults: list[str]) -> ActionError:
    return ActionError("The arguments are wrong. " + "; ".join(faults[:_MOST_FAULTS]))


def as_text(value: Any) -> str:
    """Write a tool's result as the model reads it."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    from pydantic_core import to_jsonable_python

    try:
        plain = to_jsonable_python(value, fallback=str)
    except (ValueError, TypeError):
        return str(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)

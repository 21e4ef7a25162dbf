"""Reads the parameters of a task's `run`, without importing it."""

import ast
import datetime
import inspect
import typing
from decimal import Decimal
from pathlib import Path
from typing import Any

from generalagent.tasks.parameters import EXACT, UNROUNDED_FLOAT, Parameters
from generalagent.tasks.python.functions import Definition, signature_of

_KINDS = (str, int, float, bool, list, dict, tuple, set, datetime.date, datetime.datetime, Decimal, Path)
_TYPING_NAMES = ("Any", "Literal", "Optional", "Union", "List", "Dict")
TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in _KINDS},
    **{name: getattr(typing, name) for name in _TYPING_NAMES},
}


def _type(node: ast.expr) -> Any:
    """Build the type that an annotation names. Only known types are built, so nothing in the file is evaluated."""
    match node:
        case ast.Constant(value=str(text)):
            return _type(ast.parse(text, mode="eval").body)
        case ast.Constant(value=value) if value in (None, ...):
            return value
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in TYPES:
            return EXACT.get(TYPES[name], TYPES[name])
        case ast.BinOp(op=ast.BitOr()):
            return _union(_type(node.left), _type(node.right))
        case ast.Tuple():
            return tuple(map(_type, node.elts))
        case ast.Subscript():
            outer = _type(node.value)
            inner = ast.literal_eval(node.slice) if outer is typing.Literal else _type(node.slice)
            return _union(*inner) if outer is typing.Union and isinstance(inner, tuple) else outer[inner]
    raise TypeError


def _union(*kinds: Any) -> Any:
    """Join types. Beside a Decimal, a float takes only what it need not round."""
    union = TYPES["Union"][kinds]
    members = typing.get_args(union)
    if EXACT[Decimal] not in members or EXACT[float] not in members:
        return union
    return _union(*(UNROUNDED_FLOAT if member == EXACT[float] else member for member in members))


def _annotation(arg: ast.arg) -> Any:
    if arg.annotation is None:
        return Any
    try:
        return _type(arg.annotation)
    except (TypeError, ValueError, SyntaxError):
        raise ValueError(f"the type of run's parameter {arg.arg} must be made of: {', '.join(TYPES)}") from None


def parameters_of(run: Definition) -> Parameters:
    """Raises ValueError if there is one that arguments cannot be converted to."""
    if run.args.vararg or run.args.kwarg or run.args.posonlyargs:
        raise ValueError("run must have named parameters only, with no *args, **kwargs or /")
    written = signature_of(run, _annotation).parameters.values()
    plain = [each.replace(default=_literal_default(each)) for each in written]
    return Parameters(inspect.Signature(plain), ast.unparse(run.args))


def _literal_default(parameter: inspect.Parameter) -> Any:
    """Give a parameter's default value. One that would have to be computed stands as None."""
    if parameter.default is parameter.empty:
        return parameter.empty
    try:
        return ast.literal_eval(parameter.default)
    except ValueError:
        return None

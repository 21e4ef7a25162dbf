"""Saves modules, and the functions, classes and constants in them, as the names by which another process finds them."""

from __future__ import annotations

import enum
import importlib
import pickle
from typing import Any

from . import functions, imported
from .calls import Reduced
from .graph import is_constant


def reduce_module(module: Any) -> Reduced:
    if imported.is_loose(module):
        return functions.reduce_loose_module(module)
    name = imported.globals_of(module)["__name__"]
    address = imported.address_of(module)
    if address is not None and name != "__main__" and name not in imported.modules:
        return address.reduced
    return importlib.import_module, (name,)


def reduce_constant(value: Any) -> Reduced | None:
    """An installed library's constant, such as `pandas.NA`. None for any other object."""
    if not is_constant(value) or imported.is_standard(imported.package_of(type(value))):
        return None
    address = imported.address_of(value)
    return address.reduced if address else None


def reduce_importable(value: Any) -> Any:
    """Pickle's own way looks the name up as it is now, which a block may have changed."""
    module = value.__module__
    if module.startswith(imported.WORKER) or (module == "builtins" and _is_unpatched_builtin(value)):
        return NotImplemented
    if value is enum.EnumMeta:  # the one of its two names that every Python has
        return imported.find_member, ("enum", "EnumMeta")
    return imported.find_member, (_public_module(value), value.__qualname__)


def _public_module(value: Any) -> str:
    """`pathlib` for `pathlib._local`, since the private modules of the standard library come and go."""
    package, _, inner = str(value.__module__).partition(".")
    record = imported.modules.get(package)
    is_private = inner.startswith("_") and imported.is_standard(package)
    if is_private and record and record.as_imported.get(value.__qualname__) is value:
        return package
    return str(value.__module__)


def _is_unpatched_builtin(value: Any) -> bool:
    return getattr(importlib.import_module("builtins"), value.__qualname__, None) is value


def reduce_named(value: Any, name: str) -> Reduced | None:
    module = pickle.whichmodule(value, name)  # type: ignore[attr-defined]
    try:
        is_found = module in imported.modules and imported.find_member(module, name) is value
    except AttributeError:
        is_found = False
    return (imported.find_member, (module, name)) if is_found else None

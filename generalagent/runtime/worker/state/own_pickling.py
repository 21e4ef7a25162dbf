"""Makes up for what a class's own way of pickling would change, drop or do a second time."""

from __future__ import annotations

import contextlib
import copyreg
import types
from typing import Any, Iterator

from ..execution import has_background_work
from . import code, imported, instances
from .calls import Reduced
from .graph import Sort, sort_of
from .instances import attributes_of

_MAKERS = ("__newobj__", "__newobj_ex__", "_reconstructor")  # in `copyreg`; they make an empty instance
_ALWAYS_DATA = (Sort.LEAF, Sort.CLASS, Sort.FUNCTION, Sort.MODULE, Sort.ARRAY, Sort.TENSOR)


@contextlib.contextmanager
def shielded(instance: Any) -> Iterator[None]:
    """Give the user's hooks a copy of the instance's dict, since many a `__getstate__` deletes from the real one."""
    if not _can_swap_dict(type(instance)) or has_background_work():  # what a thread wrote to the copy would be lost
        yield
        return
    attributes = attributes_of(instance)
    object.__setattr__(instance, "__dict__", dict(attributes))
    try:
        yield
    finally:
        object.__setattr__(instance, "__dict__", attributes)


def _can_swap_dict(kind: type) -> bool:
    if not imported.is_users(kind) or instances.layout_of(kind) is None:
        return False
    descriptors = (vars(base)["__dict__"] for base in kind.__mro__ if "__dict__" in vars(base))
    return type(next(descriptors, None)) is types.GetSetDescriptorType and not issubclass(kind, types.SimpleNamespace)


def is_needless(instance: Any, reduced: Reduced) -> bool:
    """Whether the user's hooks only build a new instance, and so would do worse than saving what this one holds.

    They are needed if it holds more than data, and they have a way to make that again.
    """
    kind = type(instance)
    layout = instances.layout_of(kind)
    if layout is None or not imported.is_users(kind) or not _has_only_users_hooks(kind):
        return False
    makes_empty = any(reduced[0] is getattr(copyreg, name) for name in _MAKERS)
    if makes_empty and not hasattr(kind, "__setstate__"):
        return True
    if not (makes_empty or reduced[0] is kind):
        return False
    contents = instances.contents_of(instance, layout)
    return all(map(_is_data, [*contents.get("attributes", {}).values(), *contents.get("slots", {}).values()]))


def _has_only_users_hooks(kind: type) -> bool:
    """A library's base class may keep part of an instance elsewhere."""
    return all(imported.is_users(base) or imported.is_standard(imported.package_of(base)) for base in kind.__mro__)


def with_left_out(instance: Any, reduced: Reduced) -> Reduced:
    """Add what a class's own pickling would drop: its plain data if it is the user's, and what blocks set on it."""
    kind = type(instance)
    attributes = attributes_of(instance) if kind.__dictoffset__ else {}
    overwrite = False
    if imported.is_users(kind):
        extra = {name: value for name, value in attributes.items() if _is_data(value)}
        # If it holds more than data, its hooks are there to rebuild that, and what they set must stand.
        overwrite = len(extra) == len(attributes)
    else:
        extra = {name: value for name, value in attributes.items() if name in code.assigned and name[:1] != "_"}
    make, arguments, state, items, pairs, setter = (*reduced, None, None, None, None)[:6]
    delegates = state is not None and hasattr(kind, "__getattr__") and not hasattr(kind, "__setstate__")
    if not (extra or delegates):
        return reduced
    return make, arguments, (state, setter, kind, extra, overwrite), items, pairs, fill_with_left_out


def _is_data(value: Any) -> bool:
    kind = type(value)
    if kind in instances.PLAIN_DATA or sort_of(kind) in _ALWAYS_DATA:
        return True
    return imported.is_users(kind) or imported.package_of(kind) in ("numpy", "pandas", "collections")


def fill_with_left_out(instance: Any, saved: tuple[Any, ...]) -> None:
    state, setter, kind, extra, overwrite = saved
    code.assigned.update(extra)
    if state is not None:
        (setter or instances.fill_as_pickle_does)(instance, state)
    if type(instance) is kind:
        present = attributes_of(instance) if extra else {}
        present.update({name: value for name, value in extra.items() if overwrite or name not in present})

"""Chooses how each object is pickled. What cannot be pickled becomes a stand-in, and is noted as a gap."""

from __future__ import annotations

import copyreg
import pickle
import types
from dataclasses import dataclass, field
from typing import Any, Iterable, NamedTuple

from ..execution import BLOCK_FILE
from . import (
    arrays,
    by_name,
    classes,
    code,
    contents,
    expressions,
    finished,
    functions,
    imported,
    instances,
    own_pickling,
    soups,
    stand_ins,
    standard,
    tensors,
)
from .calls import Call, CannotSaveError, Reduced, reason_of
from .chunks import ChunkWriter, DiskError, HoldsKeyError, MemoryWriter
from .graph import Group, Sort, is_constant, sort_of
from .ordering import Ordering

END_OF_CONSTANTS = "<end of constants>"  # in a pickle, it follows the constants that its patches set
# Their own pickling is known to load again, so it needs no trial.
_RELIABLE = {"builtins", "numpy", "pandas", "pyarrow", "matplotlib", "cycler", "dateutil", "pytz"}
# A `__hash__` or a `__setstate__` may look these up by name while the other values load.
_NEEDED_EARLY = (Sort.LEAF, Sort.MODULE, Sort.CLASS, Sort.FUNCTION)


class Gap(NamedTuple):
    value: Any
    reason: str


@dataclass
class PicklingPlan:
    """How to pickle a group. An attempt that fails leads to a more careful plan."""

    key_ends: list[str]
    ordered: bool = False  # instances are made in an order that suits their hashes and long chains of them
    deep: bool = False  # and so are lists, dicts and sets
    allows_any_hash: bool = False  # a hash that needs more than constants does not call for that order
    masks_keys: bool = False
    refused: dict[int, Gap] = field(default_factory=dict)  # by id


class NeedsOrderError(Exception):
    """An instance's hash may depend on parts that would not be there yet when a set needs it."""


# These are no fault of one object. Any other error costs only the object that raised it.
_ENDS_THE_ATTEMPT = (DiskError, HoldsKeyError, NeedsOrderError, RecursionError)


def new_pickler(writer: ChunkWriter | MemoryWriter, group: Group, plan: PicklingPlan) -> Pickler:
    """Having a `persistent_id` costs a call for every object, so only a pickler that needs one has it."""
    replaces = group.addressed or plan.deep or plan.masks_keys or plan.refused
    return (_ReplacingPickler if replaces else Pickler)(writer, group, plan)


class Pickler(pickle.Pickler):
    def __init__(self, writer: ChunkWriter | MemoryWriter, group: Group, plan: PicklingPlan) -> None:
        super().__init__(writer, protocol=5)
        self.gaps: dict[int, Gap] = {}  # by id
        self.differences: dict[int, Gap] = {}  # saved, but not exactly
        self.doubtful: list[Any] = []  # pickled by code that may not be able to load it
        self.runs_users_hash = False  # on loading; it may need a variable that is not there yet
        self.classes: dict[int, tuple[type, Reduced]] = {}  # saved whole, by id
        self.ordering = Ordering(group) if plan.ordered else None
        self._writer = writer
        self._group = group
        self._plan = plan
        self._simple_kinds: set[type] = set()  # whose instances are a dict of attributes and no more
        self._kinds_left_to_pickle: set[type] = set()
        self._sources: dict[str, str] = {}
        self._circles: dict[int, tuple[Any, list[Any]]] = {}
        self._loose_modules: dict[int, Any] = {}
        if any(sort_of(kind) == Sort.MODULE for kind in group.kinds):
            found = (each for each in group.objects.values() if issubclass(type(each), types.ModuleType))
            self._loose_modules = {id(imported.globals_of(module)): module for module in found}

    def write_values(self, values: dict[str, Any]) -> None:
        """Write all that makes up the values. Dumping their dict afterwards ends the pickle."""
        pieces = self._pieces_of_patches(values)
        if self._group.has_users_hash():
            self._write_each((name, [piece]) for name, piece in pieces if piece.sets_only_constants())
            self.dump((END_OF_CONSTANTS, None))
        if self.ordering and self._plan.deep:
            self.dump(self.ordering.break_up(values))
        for name, value in values.items():
            self._write_empty_class(name, value)
        self._write_each((name, value) for name, value in values.items() if sort_of(type(value)) in _NEEDED_EARLY)
        self._write_each((name, [piece]) for name, piece in pieces if not piece.sets_only_constants())
        self._write_each((name, value) for name, value in values.items() if sort_of(type(value)) not in _NEEDED_EARLY)
        while self.ordering and self.ordering.postponed:
            self.dump(self.ordering.take_postponed())

    def _write_each(self, named_values: Iterable[tuple[str, Any]]) -> None:
        for named in named_values:
            self.dump(named)

    def _pieces_of_patches(self, values: dict[str, Any]) -> list[tuple[str, contents.Patch]]:
        """A hash may read a module's data. Written piece by piece, that is in place before a set needs it."""
        if not self._group.has_users_hash():
            return []
        kept = {name: value for name, value in values.items() if id(value) not in self._plan.refused}
        patches = [(name, patch) for name, value in kept.items() for patch in contents.patches_in(value)]
        return [(name, piece) for name, patch in patches for piece in patch.pieces()]

    def _write_empty_class(self, name: str, value: Any) -> None:
        """A class may keep its instances in a set, and their hash may name the class."""
        if sort_of(type(value)) == Sort.CLASS and id(value) not in self._plan.refused:
            self.reducer_override(value)
        if id(value) in self.classes:
            make, arguments, *_ = self.classes[id(value)][1]
            self.dump((name, Call(make, *arguments)))

    def reducer_override(self, value: Any) -> Any:
        """Pickle asks this how to save each object, other than numbers, strings and built-in containers.

        The answer is what `__reduce__` would give, or `NotImplemented` to leave the object to pickle.
        """
        kind = type(value)
        # Two shortcuts, for the kinds that come by the million. `_reduce` chose their way when it met the first one.
        if kind in self._simple_kinds and id(value) in self._group.objects:
            return instances.reduce_simple(value, self._group.objects) or self._reduce_instance(value)
        if kind in self._kinds_left_to_pickle:
            return NotImplemented
        if kind is Call:
            return value.reduced
        try:
            return self._reduce(value)
        except _ENDS_THE_ATTEMPT:
            raise
        except Exception as error:
            return self._reduce_gap(value, reason_of(error))

    def _reduce_gap(self, value: Any, reason: str) -> Reduced:
        """For an object that cannot be saved: a stand-in that gives the reason."""
        name = imported.given_name(value)
        if name is not None:  # `import_code` makes it again
            return imported.find, ("__main__", name)
        self.gaps[id(value)] = Gap(value, reason)
        return stand_ins.make_stand_in, (reason,)

    def _reduce(self, value: Any) -> Any:
        """The first way that fits. Each of them gives None for an object that is not its business."""
        for way in (self._reduce_imported, self._reduce_code, self._reduce_memory, self._reduce_known_kind):
            reduced = way(value)
            if reduced is not None:
                return reduced
        return by_name.reduce_constant(value) or self._reduce_instance(value)

    def _reduce_imported(self, value: Any) -> Any:
        """What an import makes is saved as the way to find it again."""
        kind = type(value)
        sort = sort_of(kind)
        if sort == Sort.MODULE:
            return by_name.reduce_module(value)
        is_code = sort in (Sort.CLASS, Sort.FUNCTION) or kind is types.BuiltinFunctionType
        if is_code and imported.is_importable(value):
            return by_name.reduce_importable(value)
        address = imported.address_of(value)
        return address.reduced if address and sort != Sort.LEAF else None

    def _reduce_code(self, value: Any) -> Any:
        """Classes, functions and their parts, which no import makes and so are saved whole."""
        kind = type(value)
        if sort_of(kind) == Sort.CLASS:
            return self._reduce_class(value)
        if kind is types.FunctionType:
            return functions.reduce_function(value, self._loose_modules)
        if kind is functions.CACHE_WRAPPER:
            return functions.reduce_cached(value)
        if kind is types.CellType:
            return functions.reduce_cell(value)
        if kind is types.CodeType:
            return code.reduce_code(value, self._sources)
        return None

    def _reduce_memory(self, value: Any) -> Any:
        """Arrays and tensors, which may share their memory."""
        sort = sort_of(type(value))
        if sort == Sort.ARRAY:
            return arrays.reduce_array(value, self._writer.write_buffer, self._note_difference)
        if sort == Sort.TENSOR:
            return tensors.reduce_tensor(value, self._note_difference)
        if id(value) in self._group.lenders:
            return arrays.reduce_borrower(value, self._group.lenders[id(value)])
        if tensors.is_storage_in_memory(value):
            return tensors.reduce_storage(value, self._writer.write_buffer)
        return None

    def _reduce_known_kind(self, value: Any) -> Reduced | None:
        """Objects that pickle is known to refuse, or to bring back changed."""
        if type(value) is stand_ins.StandIn:
            return stand_ins.reduce_stand_in(value)
        if arrays.is_built_in_dtype(value):
            return arrays.reduce_dtype(value)
        if expressions.is_compound(value):
            self.doubtful.append(value)
            return expressions.reduce_compound(value)
        if soups.is_lxml_builder(value):
            return soups.reduce_builder(value)
        leftover = finished.reduce_finished(value)
        if leftover:
            return leftover
        reducer = standard.reducer_for(type(value))
        return reducer(value) if reducer else None

    def _note_difference(self, value: Any, reason: str) -> None:
        self.differences[id(value)] = Gap(value, reason)

    def _reduce_class(self, kind: type) -> Any:
        if kind in (type(None), type(...), type(NotImplemented)):
            return NotImplemented
        if not instances.is_written_in_python(kind):
            raise CannotSaveError("it is a compiled class that cannot be imported")
        if id(kind) not in self.classes:
            reduced = classes.reduce_class(kind, lambda subclass: id(subclass) in self._group.objects)
            self.classes[id(kind)] = (kind, reduced)
            if not all(map(_is_reliable, (type(kind), *kind.__mro__))):
                self.doubtful.append(kind)
        return self.classes[id(kind)][1]

    def _reduce_instance(self, value: Any) -> Any:
        """By its class's own pickling where that is needed, and otherwise by what it holds."""
        kind = type(value)
        layout = instances.layout_of(kind)
        is_leaf = sort_of(kind) == Sort.LEAF
        if layout and tensors.is_typed_storage(kind):
            return instances.reduce_plain(value, layout)
        if layout is None or layout.has_hooks or is_leaf or instances.is_built_in_container(kind):
            reduced = self._ask(value)
            if reduced is not None:
                return reduced
            if layout is None:
                raise CannotSaveError("it can be saved only by a name that will not be there")
        if kind is types.SimpleNamespace and id(vars(value)) in self._group.root_ids:
            self._note_difference(vars(value), "it is a namespace's own dict, and comes back as a copy")
        if self.ordering:
            return self.ordering.reduce_instance(value, layout)
        if layout.is_hashed_by_value and not (self._plan.allows_any_hash or _holds_only_leaves(value, layout)):
            raise NeedsOrderError
        if layout.is_hashed_by_value and kind.__hash__.__code__.co_filename.startswith(BLOCK_FILE):
            self.runs_users_hash = True
        if layout.is_simple:
            self._simple_kinds.add(kind)
            return instances.reduce_simple(value, self._group.objects) or instances.reduce_plain(value, layout)
        return instances.reduce_plain(value, layout)

    def _ask(self, value: Any) -> Any:
        """The object's own way of being pickled. None if it is to be saved by what it holds instead."""
        kind: Any = type(value)
        registered: Any = copyreg.dispatch_table.get(kind)
        protocol = 4 if imported.package_of(kind) == "pandas" else 5  # for 5, pandas copies a view to close its gaps
        with own_pickling.shielded(value):
            reduced = registered(value) if registered else kind.__reduce_ex__(value, protocol)
        if isinstance(reduced, str):
            return by_name.reduce_named(value, reduced)
        if sort_of(kind) == Sort.LEAF and imported.package_of(kind) in ("datetime", "decimal"):
            self._kinds_left_to_pickle.add(kind)
        if own_pickling.is_needless(value, reduced):
            return None
        if imported.is_users(kind) or not _is_reliable(kind):
            self.doubtful.append(value)
        reduced = own_pickling.with_left_out(value, reduced)
        return arrays.with_sharing(value, reduced, self._circles) if arrays.is_pandas(kind) else reduced


class _ReplacingPickler(Pickler):
    """Pickle asks no reducer about strings and built-in containers, so those are replaced here."""

    def __init__(self, writer: ChunkWriter | MemoryWriter, group: Group, plan: PicklingPlan) -> None:
        super().__init__(writer, group, plan)
        self._replacements = {key: imported.address_of(value) for key, value in group.addressed.items()}
        self._refused = plan.refused
        self._is_quick = not (plan.deep or plan.masks_keys)

    def persistent_id(self, value: Any) -> Any:
        key = id(value)
        if self._is_quick and key not in self._replacements and key not in self._refused:
            return None
        if key in self._replacements:
            return self._replacements[key]
        if key in self._refused:
            self._replacements[key] = self._stand_in_for(value, self._refused[key].reason)
        elif self._plan.masks_keys and holds_key(value, self._plan.key_ends):
            self._replacements[key] = self._stand_in_for(value, str(HoldsKeyError()))
        elif self.ordering:
            return self.ordering.shell_for(value)
        return self._replacements.get(key)

    def _stand_in_for(self, value: Any, reason: str) -> Call:
        function, arguments = self._reduce_gap(value, reason)
        return Call(function, *arguments)


def holds_key(value: Any, key_ends: list[str]) -> bool:
    if type(value) is str:
        return any(end in value for end in key_ends)
    return type(value) in (bytes, bytearray) and any(end.encode() in value for end in key_ends)


def _holds_only_leaves(instance: Any, layout: instances.InstanceLayout) -> bool:
    held = instances.contents_of(instance, layout)
    parts = [*held.get("attributes", {}).values(), *held.get("slots", {}).values()]
    return all(map(is_constant, [*parts, *held.get("keys", ()), *held.get("items", ())]))


def _is_reliable(kind: type) -> bool:
    package = imported.package_of(kind)
    return package in _RELIABLE or package == "__main__" or imported.is_standard(package)

"""Saves torch tensors with their gradients, and so that they still share memory with views and numpy arrays."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable

from . import chunks
from .calls import Reduced, made_then_filled

_SMALL = 1 << 16  # bytes; a larger storage is stored in chunks of its own, and is read straight into place
_MOST_NODES = 200  # of an autograd graph, that are looked at to see whether it has been used up


def _is_torchs(kind: type, name: str) -> bool:
    base = getattr(sys.modules.get("torch"), name, None)
    return isinstance(base, type) and issubclass(kind, base)


def is_tensor(kind: type) -> bool:
    return _is_torchs(kind, "Tensor")


def is_typed_storage(kind: type) -> bool:
    """It only wraps a storage, but its own pickling would copy that."""
    return _is_torchs(kind, "TypedStorage")


def is_storage_in_memory(value: Any) -> bool:
    return _is_torchs(type(value), "UntypedStorage") and value.device.type == "cpu"


def storage_of(tensor: Any) -> Any:
    """None for a tensor that has none, such as a sparse one."""
    with contextlib.suppress(Exception):
        return tensor.untyped_storage()
    return None


def gradient_of(tensor: Any) -> Any:
    return tensor.grad if tensor.is_leaf or tensor.retains_grad else None


def reduce_tensor(tensor: Any, differs: Callable[[Any, str], None]) -> Reduced:
    if tensor.grad_fn is not None and not _is_used_up(tensor.grad_fn):
        differs(tensor, "its values are kept, but not the autograd graph that backward() needs")
    make, arguments, *rest = tensor.__reduce_ex__(5)
    if rest:  # a subclass with its own way
        return (make, arguments, *rest)
    return made_then_filled(make, arguments, fill_tensor, (gradient_of(tensor),))


def fill_tensor(tensor: Any, state: tuple[Any]) -> None:
    if state[0] is not None:
        tensor.grad = state[0]


def _is_used_up(first: Any) -> bool:
    """Whether `backward()` has freed the graph, so that there is nothing left to lose."""
    nodes = [first]
    for node in nodes:
        try:
            for name in dir(node):
                if name.startswith("_saved_"):
                    getattr(node, name)
        except RuntimeError:
            return True
        if len(nodes) < _MOST_NODES:
            nodes += [child for child, _ in node.next_functions if child is not None]
    return False


def _memory_of(storage: Any) -> memoryview:
    """Going through `numpy()` would stop the storage from ever being resized."""
    import ctypes

    return memoryview((ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())).cast("B")


def reduce_storage(storage: Any, store: Callable[[Any], int]) -> Reduced:
    """`store` puts bytes into chunks, and gives their number."""
    size = storage.nbytes()
    if size > _SMALL:
        return make_storage, (size, store(_memory_of(storage)))
    return make_storage, (size, bytes(_memory_of(storage)) if size else b"")


def make_storage(size: int, content: bytes | int) -> Any:
    storage = __import__("torch").UntypedStorage(size)
    if isinstance(content, int):
        chunks.read_buffer(content, _memory_of(storage))
    elif size:
        _memory_of(storage)[:] = content
    return storage


def make_borrowed_storage(memory: Any) -> Any:
    """`memory` is an array of bytes."""
    return __import__("torch").from_numpy(memory).untyped_storage()


def make_array_over(storage: Any) -> Any:
    torch = __import__("torch")
    return torch.empty(0, dtype=torch.uint8).set_(storage).numpy()

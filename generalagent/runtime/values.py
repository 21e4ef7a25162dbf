"""Reads a variable's value as the worker sent it to the host program."""

import base64
import importlib
import io
import pickle
from functools import reduce
from typing import Any

from generalagent.runtime.tool_arguments import ArgumentReader


class _FromWorker(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class("cloudpickle.cloudpickle" if module == "_generalagent_cloudpickle" else module, name)

    def persistent_load(self, pid: Any) -> Any:
        """A class that the worker got from us comes back by name."""
        module, name = pid
        return reduce(getattr, name.split("."), importlib.import_module(module))


def value_from(reply: dict[str, Any], is_confined: bool) -> Any:
    """Loading a pickle runs code, so from the sandbox only data comes out."""
    if is_confined:
        return ArgumentReader([]).read(reply["value"])
    return _FromWorker(io.BytesIO(base64.b64decode(reply["value"]))).load()

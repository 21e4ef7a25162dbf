"""Makes the command start sooner by putting off imports that it will probably never need."""

import importlib.machinery
import importlib.util
import sys
from typing import Any


def defer(name: str) -> None:
    """Put off a subpackage's `__init__` until one of its names is used. Its submodules still import as usual.

    More than half of `import openai` goes on building `openai.types`, and we send and read plain dicts. This changes
    `sys.modules`, so it is for our own process only, never for a program that uses the library.
    """
    top, *below = name.split(".")
    spec = importlib.util.find_spec(top)
    for depth in range(len(below)):
        spec = spec and importlib.machinery.PathFinder.find_spec(
            ".".join([top, *below[: depth + 1]]), spec.submodule_search_locations
        )
    if name in sys.modules or not (spec and spec.loader):
        return
    module, loader = importlib.util.module_from_spec(spec), spec.loader

    def load(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__all__":
            raise AttributeError(attribute)
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, attribute)

    vars(module)["__getattr__"] = load
    sys.modules[name] = module
    if parent := sys.modules.get(name.rpartition(".")[0]):
        setattr(parent, below[-1], module)

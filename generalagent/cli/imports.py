"""Makes the command start sooner by putting off imports that it will probably never need.

This changes `sys.modules`, so it is for our own process only, never for a program that uses the library.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from generalagent.llm import Model, choose_model
from generalagent.settings import Settings

# More than half of `import openai` goes on building these, and we send and read plain dicts.
_OPENAI_TYPES = ("openai.types", "openai.types.responses", "openai.types.shared")
# The first prompt does without these. Each brings in the rest of its subject.
_FOR_TURNS = (
    "generalagent.loop.machinery",
    "generalagent.llm.adapting",
    "generalagent.llm.chat",
    "generalagent.llm.responses",
    "generalagent.interpreter.matchers",
    "generalagent.interpreter.file.operations",
    "generalagent.runtime.bash",
    "generalagent.terminal.attending",
    "generalagent.terminal.commands",
    "generalagent.frontend.attachments",
    "rich.console",
)


def load_what_turns_need() -> None:
    """For a chat's idle time, so that its first turn does not wait. Safe to call from another thread."""
    for name in _FOR_TURNS:
        importlib.import_module(name)


def quick_model(settings: Settings, name: str | None = None) -> Model:
    """Choose a model, which loads no SDK yet, and see to it that its SDK will load quickly."""
    model = choose_model(settings, name)
    if model.provider in ("openai", "azure") and "openai" not in sys.modules:
        for package in _OPENAI_TYPES:
            _defer(package)
    return model


def _defer(name: str) -> None:
    """Put off a subpackage's `__init__` until one of its names is used. Its submodules still import as usual."""
    if name in sys.modules:
        return
    spec = _find(name)
    if spec is None or spec.loader is None:
        return
    loader = spec.loader
    module = importlib.util.module_from_spec(spec)

    def load(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__all__":
            raise AttributeError(attribute)
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, attribute)

    vars(module)["__getattr__"] = load
    sys.modules[name] = module
    parent, _, own_name = name.rpartition(".")
    if parent in sys.modules:
        setattr(sys.modules[parent], own_name, module)


def _find(name: str) -> ModuleSpec | None:
    """Find a module without importing the packages above it, as `find_spec` would."""
    parent, _, _ = name.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name)
    above = _find(parent)
    if above is None:
        return None
    return PathFinder.find_spec(name, above.submodule_search_locations)

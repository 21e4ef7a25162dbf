"""Adjusts a library as soon as it is imported, without being the one to import it."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any, Callable

Adjust = Callable[[Any], None]


def after_import(name: str, adjust: Adjust) -> None:
    """`adjust` gets the module before its importer does, so what it sets counts as the library's own default."""
    if name in sys.modules:
        adjust(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, adjust))


class _Watcher:
    def __init__(self, name: str, adjust: Adjust) -> None:
        self._name = name
        self._adjust = adjust
        self._is_looking = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != self._name or self._is_looking:
            return None
        self._is_looking = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_looking = False
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_adjust(module: Any) -> None:
            load(module)
            if module.__name__ == name and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._adjust(module)

        spec.loader.exec_module = load_and_adjust
        return spec

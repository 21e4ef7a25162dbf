"""Loads the worker and our copy of cloudpickle by path, under private names, and starts it."""

from __future__ import annotations

import importlib.util
import os
import sys


def _load(name: str, path: str) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def load_worker(cloudpickle_path: str) -> None:
    """Saved state refers to both of these names, so they are part of the workspace format."""
    _load("_generalagent_cloudpickle", cloudpickle_path)
    _load("_generalagent_worker", os.path.join(os.path.dirname(os.path.realpath(__file__)), "__init__.py"))


if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    load_worker(sys.argv[1])
    importlib.import_module("_generalagent_worker.main").serve()

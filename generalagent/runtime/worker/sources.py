"""Loads the project's modules from their source, and knows which have been edited since.

Cached bytecode is neither read nor written for them: it misses an edit of the same size in the same second.
"""

from __future__ import annotations

import ast
import contextlib
import importlib.machinery
import importlib.util
import os
import time
from typing import Any, Callable, Iterator

from .state import imported

_CLOCK_STEP = 2 * 10**9  # nanoseconds; on the coarsest file systems, edits this close get the same time


class Source:
    """A module's text, as it was run."""

    def __init__(self, name: str, path: str, text: bytes) -> None:
        self.path = path
        self.text = text
        self.imported_by_call: set[str] = set()
        self.is_outdated = False  # a module that it imports has been loaded from new text
        self._package = name if os.path.basename(path) == "__init__.py" else name.rpartition(".")[0]
        self._unedited_status: tuple[int, ...] | None = None
        self._imports: set[str] | None = None

    def is_edited(self) -> bool:
        try:
            found = os.stat(self.path)
            status = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if status == self._unedited_status:
                return False
            with open(self.path, "rb") as file:
                if file.read() != self.text:
                    return True
        except OSError:
            return True
        if time.time_ns() - found.st_ctime_ns > _CLOCK_STEP:
            self._unedited_status = status
        return False

    def imports(self) -> set[str]:
        """The names that it imports, inside its functions too. Not all of them are modules."""
        if self._imports is None:
            self._imports = {name for node in ast.walk(ast.parse(self.text)) for name in self._imported_by(node)}
        return self._imports | self.imported_by_call

    def _imported_by(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from names_in_import(alias.name, ())
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError, ValueError):  # it leads out of the package
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), self._package)
                yield from names_in_import(module, [alias.name for alias in node.names])


loaded: dict[str, Source] = {}  # by the module's name, in the order in which they began to run


def names_in_import(module: str, members: Any) -> list[str]:
    """The modules that one import may run: the packages on the way, the module, and its members."""
    parts = module.split(".")
    packages = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
    return packages + [f"{module}.{member}" for member in members or ()]


def install(on_new_text: Callable[[str], None] | None = None) -> None:
    """`on_new_text` gets the name of a module that is about to run with other text than the last time."""
    loader_class: Any = importlib.machinery.SourceFileLoader
    get_cached_code = loader_class.get_code

    def get_code(loader: Any, name: str) -> Any:
        if imported.is_installed(loader.path) or loader.name.startswith(imported.WORKER):
            return get_cached_code(loader, name)
        text = loader.get_data(loader.path)
        code = loader.source_to_code(text, loader.path)
        if on_new_text and loader.name in loaded and loaded[loader.name].text != text:
            on_new_text(loader.name)
        loaded[loader.name] = Source(loader.name, loader.path, text)
        return code

    loader_class.get_code = get_code

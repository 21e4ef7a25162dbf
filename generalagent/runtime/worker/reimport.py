"""Makes a block's import of an edited module run the new code.

The module runs again, and so do the project's modules that import it, as they would after a restart. Each keeps its
identity, so every name for it sees the new code. Python's own machinery runs them, in its own order.
"""

from __future__ import annotations

import builtins
import contextlib
import importlib.machinery
import importlib.util
import os
import sys
import threading
import types
from typing import Any, Iterator

from . import sources
from .state import imported
from .state.calls import reason_of
from .state.namespace import Namespace


class Reimporter:
    def __init__(self) -> None:
        self.namespace: Namespace
        self._waiting: dict[str, types.ModuleType] = {}  # taken out of `sys.modules`, and yet to run again
        self._edited: set[str] | None = None  # worked out once for an import and all that it leads to
        self._depth = 0
        self._is_running_again = False

    def install(self) -> None:
        sources.install(self._outdate_importers)
        sys.meta_path.insert(0, self)
        machinery: Any = sys.modules["importlib._bootstrap"]
        import_by_statement = builtins.__import__
        import_by_call = machinery._gcd_import  # behind `importlib.import_module`
        variables = imported.block_variables()

        def on_statement(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> types.ModuleType:
            is_ours = globals is variables or (globals and globals is locals and _is_projects(globals))
            if not is_ours or type(fromlist) is list:  # compiled code passes a list, as when pickle looks for a class
                return import_by_statement(name, globals, locals, fromlist, level)
            with self._importing(_absolute(name, globals.get("__package__"), level), fromlist):
                return import_by_statement(name, globals, locals, fromlist, level)

        def on_call(name: str, package: str | None = None, level: int = 0) -> Any:
            caller = sys._getframe(1).f_back
            names = caller.f_globals if caller else {}
            module = _absolute(name, package, level)
            if _is_projects(names):
                sources.loaded[names["__name__"]].imported_by_call.add(module)
            with self._importing(module if names is variables else "", ()):
                return import_by_call(name, package, level)

        builtins.__import__ = on_statement
        machinery._gcd_import = on_call

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in self._waiting or not os.path.exists(sources.loaded[name].path):
            return None
        loader = _ReusingLoader(name, sources.loaded[name].path)
        loader.module = self._waiting[name]
        return importlib.util.spec_from_file_location(name, loader.path, loader=loader)

    def _outdate_importers(self, module: str) -> None:
        """For a block that loads an edited module by its own means, such as `importlib.reload`."""
        if self._is_running_again:
            return
        running = _running_modules()
        for name, source in list(sources.loaded.items()):
            if name != module and name not in running and module in source.imports():
                source.is_outdated = True

    @contextlib.contextmanager
    def _importing(self, module: str, members: Any) -> Iterator[None]:
        """Around an import. Another thread's is left alone, since the block may be using the module."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        self._depth += 1
        try:
            stale = self._stale_for(module, members)
            with self._running_again(stale) if stale else contextlib.nullcontext():
                yield
        finally:
            self._depth -= 1
            if not self._depth:
                self._edited = None

    def _stale_for(self, module: str, members: Any) -> list[str]:
        """The edited modules that this import leads to, and all that import those."""
        package = module.partition(".")[0]
        is_library = package in sys.modules and package not in sources.loaded and _has_file(sys.modules[package])
        if not module or is_library or self._is_running_again or self._edited == set():
            return []
        present = [name for name in sources.loaded if _is_present(name)]
        if self._edited is None:
            self._edited = {name for name in present if _needs_to_run(sources.loaded[name])}
        if not self._edited:
            return []
        imports = {name: sources.loaded[name].imports() for name in present}
        importers: dict[str, set[str]] = {}
        for name, others in imports.items():
            for other in others:
                importers.setdefault(other, set()).add(name)
        wanted = {
            *sources.names_in_import(module, members),
            *(name for name in present if name.startswith(module + ".")),
        }
        stale: set[str] = set()
        while True:  # what runs again must not meet old code either
            found = _reached(self._edited & _reached(wanted | stale, imports), importers)
            if found == stale:
                break
            stale = found
        running = _running_modules()
        return [name for name in present if name in stale and name not in running]

    @contextlib.contextmanager
    def _running_again(self, names: list[str]) -> Iterator[None]:
        """The import inside runs those that it needs, and the others follow. One that fails keeps its old code."""
        before = {name: dict(vars(sys.modules[name])) for name in names}
        self.namespace.forget_modules(names)
        for name in names:
            self._waiting[name] = sys.modules.pop(name)
        for name in names:
            package, _, member = name.rpartition(".")
            if getattr(sys.modules.get(package), "__dict__", {}).get(member) is self._waiting[name]:
                delattr(sys.modules[package], member)  # or `from package import member` would import nothing
        self._is_running_again = True
        try:
            yield
            for name in names:
                self._import_quietly(name)
        finally:
            self._is_running_again = False
            self._edited = None
            self._finish(before)

    def _import_quietly(self, name: str) -> None:
        try:
            importlib.import_module(name)
        except (Exception, SystemExit) as error:
            self.namespace.tell(f"{name} can no longer be imported: {type(error).__name__}: {reason_of(error)}.")

    def _finish(self, before: dict[str, dict[str, Any]]) -> None:
        done = [name for name in before if name in sys.modules]
        for name, old in before.items():
            module = self._waiting.pop(name)
            if sys.modules.get(name) is module:
                self.namespace.renew_given(old, vars(module))
            else:
                vars(module).clear()
                vars(module).update(old)
        left = [name for name in before if name not in done]
        if done:
            self.namespace.tell(
                f"After an edit, these modules ran again, and their data is that of a fresh import: {', '.join(done)}. "
                "Objects made earlier, and names taken earlier with `from`, keep the old code."
            )
        if left:
            self.namespace.tell(f"These keep their old code until they are imported by name: {', '.join(left)}.")


class _ReusingLoader(importlib.machinery.SourceFileLoader):
    """Runs the source in the module's old object, emptied of all but the submodules that stay."""

    module: types.ModuleType

    def create_module(self, spec: Any) -> types.ModuleType:
        names = vars(self.module)
        submodules = {
            key: value for key, value in names.items() if sys.modules.get(f"{self.name}.{key}", names) is value
        }
        names.clear()
        names.update(vars(types.ModuleType(self.name)), **submodules)
        spec.loader = importlib.machinery.SourceFileLoader(self.name, self.path)
        return self.module


def _absolute(name: str, package: str | None, level: int) -> str:
    """Empty if the import is not valid, which Python then says in its own words."""
    try:
        return importlib.util.resolve_name("." * level + name, package)
    except (ImportError, TypeError, ValueError):
        return ""


def _is_projects(names: Any) -> bool:
    return type(names) is dict and type(names.get("__name__")) is str and names["__name__"] in sources.loaded


def _has_file(module: Any) -> bool:
    """False for a folder with no `__init__.py`, which may hold modules of the project."""
    spec = getattr(module, "__spec__", None)
    return spec is None or spec.origin not in (None, "namespace")


def _needs_to_run(source: sources.Source) -> bool:
    return source.is_outdated or source.is_edited()


def _is_present(name: str) -> bool:
    module = sys.modules.get(name)
    if module is None or not issubclass(type(module), types.ModuleType):
        return False
    return imported.globals_of(module).get("__file__") == sources.loaded[name].path


def _running_modules() -> set[str]:
    """Those that have code on the stack, and so cannot be emptied now."""
    names = set()
    frame: types.FrameType | None = sys._getframe()
    while frame:
        names.add(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    return names


def _reached(starts: set[str], links: dict[str, set[str]]) -> set[str]:
    found = set(starts)
    waiting = list(starts)
    while waiting:
        new = links.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found

"""Knows which objects an import makes. Those are saved by their address, so that they stay the module's own."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import threading
import types
from typing import Any, Callable, NamedTuple

from .calls import Call

WORKER = "_generalagent"  # how the names of our own modules begin
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_INSTALL_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}", ".egg" + os.sep)


class Module(NamedTuple):
    name: str
    module: types.ModuleType
    as_imported: dict[str, Any]  # a copy of its globals, from the moment that the import ended


modules: dict[str, Module] = {}
home_of: dict[int, Module] = {}  # by an object's id, the first module that had it as a global
inner_addresses: dict[int, Call] = {}  # by id, how to find objects that lie deeper inside the project's modules
module_of_globals: dict[int, types.ModuleType] = {}  # by the id of the dict
given: dict[str, Any] = {}  # tools and what `import_code` defined, which every worker starts with
asked_for: set[str] = set()  # the modules that blocks import by name


def block_variables() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def globals_of(module: types.ModuleType) -> dict[str, Any]:
    """Unlike `vars`, this does not wake a module that loads lazily."""
    found: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return found


def watch_imports(on_import: Callable[[list[Module]], None]) -> None:
    """Take note of the modules that are loaded, and from now on of each import, just as it ends."""
    module_of_globals[id(block_variables())] = sys.modules["__main__"]
    register(list(sys.modules))
    machinery: Any = sys.modules["importlib._bootstrap"]
    find_and_load = machinery._find_and_load  # the one function through which every kind of import passes
    importing = threading.local()

    def load_and_register(name: str, *arguments: Any) -> Any:
        if name in sys.modules or getattr(importing, "now", False):
            return find_and_load(name, *arguments)
        before = set(sys.modules)
        importing.now = True
        try:
            return find_and_load(name, *arguments)
        finally:
            try:
                on_import(register([each for each in list(sys.modules) if each not in before]))
            finally:
                importing.now = False

    machinery._find_and_load = load_and_register


def register(names: list[str]) -> list[Module]:
    """A module moves to the end of `sys.modules` once it has run, so in that order an object's maker comes first."""
    added = []
    for name in names:
        module = sys.modules.get(name)
        if name == "__main__" or module is None or not issubclass(type(module), types.ModuleType):
            continue
        if module is sys.modules["__main__"]:  # multiprocessing gives it a second name
            continue
        forget(name)
        record = Module(name, module, dict(globals_of(module)))
        modules[name] = record
        module_of_globals[id(globals_of(module))] = module
        for value in record.as_imported.values():
            home_of.setdefault(id(value), record)
        added.append(record)
    return added


def forget(name: str) -> None:
    """The module has been loaded again, so what it held before can no longer be found in it."""
    record = modules.pop(name, None)
    if record is None:
        return
    module_of_globals.pop(id(globals_of(record.module)), None)
    for value in record.as_imported.values():
        disown(value, record)


def disown(value: Any, record: Module | None = None) -> None:
    """From now on the value is saved whole, and not by its address."""
    if record is None or home_of.get(id(value)) is record:
        home_of.pop(id(value), None)
        inner_addresses.pop(id(value), None)


def give(values: dict[str, Any]) -> None:
    given.update(values)
    record = Module("__main__", sys.modules["__main__"], given)
    for value in values.values():
        if callable(value):
            home_of.setdefault(id(value), record)


def given_name(value: Any) -> str | None:
    return next((name for name, held in given.items() if held is value), None)


def address_of(value: Any) -> Call | None:
    """The call that finds this object in another process, if an import makes it."""
    key = id(value)
    if key in module_of_globals:
        return Call(vars, module_of_globals[key])
    if key in inner_addresses:
        return inner_addresses[key]
    if key not in home_of:
        return None
    record = home_of[key]
    names = (name for name, held in record.as_imported.items() if held is value)
    return Call(find, record.name, next(names))


def find(module: str, name: str) -> Any:
    """A global as the import left it, whatever has been assigned to that name since."""
    if module == "__main__":
        if name not in given:
            raise LookupError(f"{name} is no longer a tool, or no longer defined by import_code")
        return given[name]
    loaded = importlib.import_module(module)
    if module in modules and name in modules[module].as_imported:
        return modules[module].as_imported[name]
    return getattr(loaded, name)


def find_member(module: str, qualified_name: str) -> Any:
    """A function or a class by its dotted name. For a class method, this is its function."""
    first, *rest = qualified_name.split(".")
    found = functools.reduce(getattr, rest, find(module, first))
    return found.__func__ if rest and type(found) is types.MethodType else found


def is_importable(value: Any) -> bool:
    """Whether `find_member` would give this function or class in another process."""
    try:
        module = value.__module__
        if module not in modules and not (module == "__main__" and given):
            return False
        is_patch = module != "__main__" and getattr(value, "__globals__", None) is block_variables()
        return not is_patch and find_member(module, value.__qualname__) is value
    except Exception:
        return False


def is_loose(module: types.ModuleType) -> bool:
    """Whether a block made this module by hand, so that no import would bring it back."""
    names = globals_of(module)
    if id(names) in module_of_globals:
        return False
    is_listed = sys.modules.get(names.get("__name__", "")) is module
    return not (is_listed and is_installed(str(names.get("__file__"))))


def package_of(thing: Any) -> str:
    """The top-level package that defined a class or a function."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def _file_of(name: str) -> str | None:
    record = modules.get(name)
    file = record.as_imported.get("__file__") if record else None
    return file if isinstance(file, str) else None


def is_installed(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) or any(folder in file for folder in _INSTALL_FOLDERS)


def is_projects(name: str) -> bool:
    """Whether a module is the user's own source code, as opposed to an installed library."""
    file = _file_of(name)
    return file is not None and file.endswith(".py") and not name.startswith(WORKER) and not is_installed(file)


def is_users(thing: Any) -> bool:
    """Whether a block or one of the project's modules defined this class or function."""
    module = getattr(thing, "__module__", None)
    return isinstance(module, str) and (module == "__main__" or is_projects(module))


def is_standard(package: str) -> bool:
    """Whether a top-level package comes with Python, or is ours."""
    if package.startswith(WORKER) or package in sys.builtin_module_names:
        return True
    file = _file_of(package)
    if file is None:
        return package in getattr(sys, "stdlib_module_names", ())
    return file.startswith(_STANDARD_LIBRARY) and not any(folder in file for folder in _INSTALL_FOLDERS)

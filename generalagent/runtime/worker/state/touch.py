"""Works out what a block could use or change, so that a step need not save the rest. In doubt, that is everything."""

from __future__ import annotations

import inspect
import sys
import types
from dataclasses import dataclass, field
from typing import Any, Iterable

from . import code, imported

# Ways to reach a variable without naming it.
INDIRECT = {
    *("globals", "locals", "vars", "dir", "eval", "exec", "query", "__main__", "modules", "__globals__", "f_globals"),
    *("f_locals", "_getframe", "__import__", "__builtins__", "__subclasses__", "get_type_hints", "read_pickle"),
}
# Of the standard library, these look at their caller's variables or run strings. Any other library might, unless it is
# listed below as one that does not.
_PRYING = {
    *("inspect", "gc", "ctypes", "importlib", "pkgutil", "pydoc", "runpy", "code", "pdb", "bdb", "cProfile", "profile"),
    *("timeit", "trace", "doctest", "unittest", "pickle", "_pickle", "shelve", "annotationlib"),
}
_DISCREET = {
    *("__main__", "numpy", "pandas", "pyarrow", "scipy", "sklearn", "matplotlib", "mpl_toolkits", "seaborn", "cycler"),
    *("PIL", "requests", "urllib3", "httpx", "bs4", "lxml", "dateutil", "pytz", "openpyxl", "tqdm", "kiwisolver"),
}
_DYNAMIC = {"setattr", "delattr", "vars", "__dict__", "patch", "exec"}  # these set attributes that code does not name
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@dataclass
class Reach:
    """What the blocks since the last save mention, with the functions that they could have run."""

    names: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    is_everything: bool = False
    sets_dynamically: bool = False

    def add_block(self, codes: list[types.CodeType], variables: dict[str, Any]) -> None:
        private = _private_functions(variables)
        accounted = {id(inner) for body in private.values() for inner in code.nested(body)}
        # Methods, callbacks and generators can be run by anything, so what they mention always counts.
        waiting = codes + [body for body in list(code.live.values()) if id(body) not in accounted]
        while waiting:
            mentions = code.mentions_of(waiting.pop())
            mentioned = mentions.names | mentions.words
            waiting += [private.pop(name) for name in mentioned & private.keys()]
            self.names |= mentioned
            self.imports |= mentions.imports
            code.assigned.update(mentions.assigned)
            self.is_everything |= bool(mentions.names & INDIRECT) or "__main__" in mentions.words
            self.is_everything |= "builtins" in mentions.imports
            self.sets_dynamically |= bool(mentions.names & _DYNAMIC)


def could_reach_anything(packages: Iterable[str]) -> bool:
    """Whether code from one of these packages might find a variable that the block does not name."""
    return any(name in _PRYING or not (name in _DISCREET or imported.is_standard(name)) for name in packages)


def _private_functions(variables: dict[str, Any]) -> dict[str, types.CodeType]:
    """Functions that only their variable holds, and that leave nothing behind. Only their name can run them."""
    probe = {"": lambda: None}
    alone = sys.getrefcount(probe[""])
    found = {}
    for name in list(variables):
        if type(variables[name]) is types.FunctionType and sys.getrefcount(variables[name]) == alone:
            body, *inner = code.nested(variables[name].__code__)
            if not body.co_flags & _RESUMABLE and all(each.co_name in code.COMPREHENSIONS for each in inner):
                found[name] = body
    return found

"""Code objects: which ones blocks have compiled, what each mentions, and how one moves to another Python."""

from __future__ import annotations

import ast
import functools
import linecache
import marshal
import opcode
import re
import sys
import types
import weakref
from typing import Any, Iterator, NamedTuple

from ..execution import BLOCK_FILE, remember_source
from .calls import Reduced

PYTHON = f"{sys.implementation.name} {sys.version_info[0]}.{sys.version_info[1]}"
COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>")
WORD = re.compile(r"[^\W\d]\w*")
_LOADS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_SETS_ATTRIBUTE = (opcode.opmap["STORE_ATTR"], opcode.opmap["DELETE_ATTR"])

# The code of every function that a block defined and that something still holds.
live: weakref.WeakValueDictionary[int, types.CodeType] = weakref.WeakValueDictionary()
assigned: set[str] = set()  # the names of the attributes that blocks have set, on whatever object


class Mentions(NamedTuple):
    names: frozenset[str]  # of globals and of attributes
    words: frozenset[str]  # in its strings, as in `df.query("a > @limit")`
    imports: frozenset[str]
    assigned: frozenset[str]  # attributes that it sets or deletes


_mentions: weakref.WeakKeyDictionary[types.CodeType, Mentions] = weakref.WeakKeyDictionary()


def nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested(constant)


def track(code: types.CodeType) -> None:
    live.update({id(inner): inner for inner in nested(code)})


def adopt(code: types.CodeType, source: Any) -> None:
    """Take in a block's code that was saved by an earlier worker."""
    track(code)
    if code.co_filename.startswith(BLOCK_FILE) and isinstance(source, str):
        remember_source(code.co_filename, source)


def mentions_of(code: types.CodeType) -> Mentions:
    if code not in _mentions:
        _mentions[code] = _read_mentions(code)
    return _mentions[code]


def _read_mentions(code: types.CodeType) -> Mentions:
    names: set[str] = set()
    words: set[str] = set()
    imports: set[str] = set()
    targets: set[str] = set()
    for inner in nested(code):
        names.update(inner.co_names)
        if ("*",) in inner.co_consts:  # from somewhere import *
            names.add("globals")
        words.update(word for text in _strings(inner.co_consts) for word in WORD.findall(text))
        module = ""
        for operation, argument in _instructions(inner):
            if operation in _SETS_ATTRIBUTE:
                targets.add(inner.co_names[argument])
            elif operation == opcode.opmap["IMPORT_NAME"]:
                module = inner.co_names[argument]
                imports.add(module)
            elif operation == opcode.opmap["IMPORT_FROM"]:  # which may name a submodule
                imports.add(f"{module}.{inner.co_names[argument]}")
    return Mentions(frozenset(names), frozenset(words), frozenset(imports), frozenset(targets))


def globals_used_by(code: types.CodeType) -> list[str]:
    """Unlike `mentions_of`, this leaves out the names of attributes."""
    import dis

    steps = (step for inner in nested(code) for step in dis.get_instructions(inner))
    return [step.argval for step in steps if step.opname in _LOADS_GLOBAL]


def _strings(constants: Any) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, (tuple, frozenset)):
            yield from _strings(constant)


def _instructions(code: types.CodeType) -> Iterator[tuple[int, int]]:
    """Operations and their arguments. `dis` gives the same, at twenty times the cost."""
    raw = code.co_code
    high_bits = 0
    for operation, low_bits in zip(raw[::2], raw[1::2]):
        if operation == opcode.EXTENDED_ARG:
            high_bits = (high_bits | low_bits) << 8
        else:
            yield operation, high_bits | low_bits
            high_bits = 0


def reduce_code(code: types.CodeType, sources: dict[str, str]) -> Reduced:
    """`sources` holds one string for each block, so that a pickle has it once however many functions it defined."""
    file = code.co_filename
    source = None
    if file.startswith(BLOCK_FILE):
        source = sources.setdefault(file, "".join(linecache.getlines(file)))
    place = {
        "file": file,
        "name": code.co_name,
        "qualified": getattr(code, "co_qualname", None),
        "line": code.co_firstlineno,
        "rank": _rank(code, source) if source else 0,
        "free": code.co_freevars,
    }
    # Version 2 has no back-references, whose use depends on reference counts and would make equal code differ.
    return make_code, (PYTHON, marshal.dumps(code, 2), source, place)


def make_code(python: str, marshalled: bytes, source: Any, place: dict[str, Any]) -> types.CodeType:
    code: types.CodeType = marshal.loads(marshalled) if python == PYTHON else _recompiled(python, source, place)
    if not place["file"].startswith(("/", "<frozen")):
        adopt(code, source)
    return code


def _rank(code: types.CodeType, source: str) -> int:
    """Which one it is, among the lambdas that share its line."""
    if code.co_name != "<lambda>":
        return 0
    alike = _namesakes(source, code.co_filename, code.co_name, code.co_firstlineno)
    return alike.index(code) if code in alike else len(alike)


def _recompiled(python: str, source: Any, place: dict[str, Any]) -> types.CodeType:
    """Bytecode belongs to one version of Python. Compiling the source gives this version's, and runs nothing."""
    if isinstance(source, str):
        alike = _namesakes(source, place["file"], place["name"], place["line"])[place["rank"] :][:1]
    else:  # a library's inner function, such as a decorator's wrapper, whose file may lie elsewhere now
        alike = _in_library(place)
    fitting = [code for code in alike if code.co_freevars == place["free"]]
    if len(fitting) != 1:
        raise RuntimeError(f"{place['name']} was compiled for {python}, and has no source to compile for {PYTHON}")
    return fitting[0]


def _in_library(place: dict[str, Any]) -> list[types.CodeType]:
    ending = re.split(r"/(?:site-packages|dist-packages|python3\.\d+)(?=/)", place["file"])[-1]
    files = {str(getattr(module, "__dict__", {}).get("__file__")) for module in list(sys.modules.values())}
    candidates = sorted((file for file in files if file.endswith(ending)), key=len)
    if not candidates:
        return []
    everything = _compiled("".join(linecache.getlines(candidates[0])), candidates[0])
    alike = [code for code in everything if code.co_name == place["name"] and code.co_freevars == place["free"]]
    if len(alike) > 1 and place["qualified"]:
        alike = [code for code in alike if getattr(code, "co_qualname", None) == place["qualified"]]
    return [code for code in alike if code.co_firstlineno == place["line"]] if len(alike) > 1 else alike


def _namesakes(source: str, file: str, name: str, line: int) -> list[types.CodeType]:
    return [code for code in _compiled(source, file) if code.co_name == name and code.co_firstlineno == line]


@functools.lru_cache(64)
def _compiled(source: str, file: str) -> list[types.CodeType]:
    return list(nested(compile(source, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)))

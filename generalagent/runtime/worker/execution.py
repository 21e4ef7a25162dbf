"""Runs one block the way a notebook would, with no terminal and no screen."""

from __future__ import annotations

import ast
import builtins
import contextlib
import getpass
import hashlib
import inspect
import io
import linecache
import os
import stat
import sys
import traceback
from types import CodeType
from typing import Any

from . import magics
from .display import display

_HERE = os.path.dirname(__file__)
BLOCK_FILE = "<block"  # how the name of a block's source begins
_BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_loop: Any = None


def remember_source(filename: str, source: str) -> None:
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)


def compile_block(source: str) -> list[CodeType]:
    """The block's statements, then its last expression if it ends with one."""
    with contextlib.suppress(SyntaxError):
        return _compile(source)
    return _compile(magics.as_python(source))


def _compile(source: str) -> list[CodeType]:
    filename = f"{BLOCK_FILE} {hashlib.sha256(source.encode()).hexdigest()[:6]}>"
    remember_source(filename, source)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    tree = ast.parse(source, filename)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    codes = [compile(tree, filename, "exec", flags, dont_inherit=True)]
    if isinstance(last, ast.Expr):
        codes.append(compile(ast.Expression(last.value), filename, "eval", flags, dont_inherit=True))
    return codes


def run_block(codes: list[CodeType], namespace: dict[str, Any]) -> None:
    value = None
    for code in codes:
        value = eval(code, namespace)
        if code.co_flags & inspect.CO_COROUTINE:
            value = wait_for(value)
    if value is not None:
        display(value)


def flush_files(namespace: dict[str, Any]) -> None:
    """What a block wrote to a file that it left open would otherwise be lost with the process."""
    for value in list(namespace.values()):
        if issubclass(type(value), _BUFFERED_FILES):
            with contextlib.suppress(OSError, ValueError):
                if value.writable() and stat.S_ISREG(os.fstat(value.fileno()).st_mode):  # a full pipe would block
                    value.flush()


def wait_for(coroutine: Any) -> Any:
    """Run on one lasting event loop, so that a client opened in one block still works in the next."""
    import asyncio

    global _loop
    if _loop is None or _loop.is_closed():
        _loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_loop)
    task = _loop.create_task(coroutine)
    try:
        return _loop.run_until_complete(task)
    finally:
        if task.cancel():
            _loop.run_until_complete(asyncio.wait([task], timeout=1))
        elif not task.cancelled():
            task.exception()  # marks it as seen


def has_background_work() -> bool:
    """Whether a thread or a task could be changing variables that no block names."""
    threads = sys.modules["threading"].enumerate()
    if any(thread.name != "MainThread" and not type(thread).__module__.startswith("tqdm") for thread in threads):
        return True
    return _loop is not None and bool(sys.modules["asyncio"].all_tasks(_loop))


def format_error(error: BaseException) -> str:
    """The traceback, without the worker's own frames."""
    if isinstance(error, magics.NotPythonError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in report.stack if not frame.filename.startswith(_HERE)]
    in_blocks = [index for index, frame in enumerate(frames) if frame.filename.startswith(BLOCK_FILE)]
    if in_blocks:
        frames = frames[in_blocks[0] :]
    elif isinstance(error, SyntaxError):  # the block never ran, and the frames are the compiler's
        frames = []
    report.stack[:] = frames
    text = "".join(report.format())
    if isinstance(error, ModuleNotFoundError) and error.name == "IPython":
        text += "This is plain Python, where display() needs no import.\n"
    return text


def refuse_input() -> None:
    def no_input(prompt: object = "", stream: object = None) -> str:
        raise EOFError(f"nobody can answer the prompt {prompt!r}: blocks have no input. Ask the user in your reply")

    builtins.input = no_input
    getpass.getpass = no_input
    sys.breakpointhook = lambda *arguments, **keywords: no_input("(Pdb)")

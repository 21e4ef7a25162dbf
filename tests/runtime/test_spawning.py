"""Spawned processes can use what blocks have defined."""

import tempfile

import pytest

from tests.support import act, python

DEFINITIONS = """import dataclasses, functools, multiprocessing, threading, xml.dom.minidom
from concurrent.futures import ProcessPoolExecutor
context = multiprocessing.get_context({method!r})
SCALE = 10
lock = threading.Lock()
@dataclasses.dataclass
class Point:
    x: int
    def scaled(self): return Point(self.x * SCALE)
@functools.lru_cache
def factorial(n): return n * factorial(n - 1) if n else 1
def work(n):
    xml.dom.minidom.parseString('<a/>')
    return Point(factorial(n)).scaled()
def set_scale(n):
    global SCALE
    SCALE = n
def put(queue): queue.put(work(1))
def locked(n):
    with lock: return n
"""
CASES = {
    "pool": ("with context.Pool(2) as pool: got = pool.map(work, [1, 3])", "[Point(10), Point(60)]"),
    "executor": (
        "with ProcessPoolExecutor(1, context) as pool: got = list(pool.map(Point.scaled, [Point(2)]))",
        "[Point(20)]",
    ),
    "process": (
        "queue = context.Queue(); context.Process(target=put, args=(queue,)).start(); got = queue.get()",
        "Point(10)",
    ),
    "initializer": ("with context.Pool(1, set_scale, (7,)) as pool: got = pool.map(work, [1])", "[Point(7)]"),
    "a global that changes between pools": (
        "got = []\nfor SCALE in (1, 2):\n    with context.Pool(1) as pool: got += pool.map(work, [1])",
        "[Point(1), Point(2)]",
    ),
}


@pytest.fixture
def short_temporary_folder(monkeypatch):
    """A fork server's socket lies in it, and a socket's path has room for about 100 bytes."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield


@pytest.mark.usefixtures("short_temporary_folder")
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_it_works(agent, method, code, expected):
    assert act(agent, python(DEFINITIONS.format(method=method)), python(f"{code}\ngot == {expected}")) == "True"


def test_a_lasting_pool_runs_a_function_that_is_defined_again(agent):
    act(agent, python(DEFINITIONS.format(method="spawn") + "pool = context.Pool(1); pool.map(work, [1])"))
    assert act(agent, python("def work(n): return -n\npool.map(work, [1])")) == "[-1]"


def test_a_global_that_cannot_be_sent_is_named(agent):
    code = DEFINITIONS.format(method="spawn") + "with context.Pool(1) as pool: pool.map(locked, [1])"
    assert "lock cannot be sent to another process" in act(agent, python(code))


def test_it_works_after_a_restart(agent, reopen):
    act(agent, python(DEFINITIONS.format(method="spawn")))
    assert act(reopen(agent), python("with context.Pool(1) as pool: print(pool.map(work, [1]))")) == "[Point(x=10)]"

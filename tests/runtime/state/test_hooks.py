"""Classes whose own code runs while their instances are saved or loaded: hashes and pickling hooks."""

import pytest

from tests.runtime.state.test_unsaveable import DB, warnings_from
from tests.support import act, python

NODE = """class Node:
    def __init__(self, name): self.name = name
    def __eq__(self, other): return isinstance(other, Node) and self.name == other.name
    def __hash__(self): return {}
"""
CASES = {
    "hash that uses a later function": (
        NODE.format("hash(plain(self.name))") + "def plain(text): return text.lower()\nnodes = {Node('a')}",
        "Node('a') in nodes",
    ),
    "hash that uses a module": (
        NODE.format("zlib.crc32(self.name)") + "import zlib\nnodes = {Node(b'a')}",
        "Node(b'a') in nodes",
    ),
    "equality that names the class": (NODE.format("1") + "nodes = {Node('a'), Node('b')}", "Node('b') in nodes"),
    "cycle through a frozen set": (
        NODE.format("hash(self.name)") + "a = Node((1, 2)); a.peers = frozenset([a])",
        "a in a.peers",
    ),
    "hash of a function": (
        NODE.format("hash(self.name)") + "def f(): ...\nnodes = {Node(f): 1, Node(len): 2}",
        "nodes[Node(f)] + nodes[Node(len)] == 3",
    ),
    "hash of a part that is not kept": (
        NODE.format("hash(self.name)") + f"nodes = {{Node({DB}): 1}}",
        "list(nodes.values()) == [1]",
    ),
    "hash of a function with large defaults": (
        NODE.format("hash(self.name)") + "def f(rows=[[n] for n in range(99)]): ...\nnodes = {Node(f)}",
        "Node(f) in nodes",
    ),
    "class that holds its instances": (
        NODE.format("hash((Node.salt, self.name))") + "Node.all = set(); Node.salt = 1; Node.all.add(Node('a'))",
        "Node('a') in Node.all",
    ),
    "hook that calls the class": (
        "class A:\n made = 0\n def __init__(s): A.made += 1\n def __reduce__(s): return A, ()\na = A()",
        "a and A.made == 1",
    ),
    "hook that drops a slot": (
        "class A:\n __slots__ = ('x',)\n def __reduce__(s): return A, ()\na = A(); a.x = 5",
        "a.x == 5",
    ),
    "hook that drops a function": ("class A:\n def __getstate__(s): return {}\na = A(); a.f = lambda: 1", "a.f()"),
    "hook that opens a resource with a variable": (
        "import sqlite3\nWHERE = ':memory:'\nclass A:\n def __getstate__(s): return {'n': 1}\n"
        " def __setstate__(s, state): s.db = sqlite3.connect(WHERE)\na = A(); a.__setstate__({})",
        "a.db.execute('select 1').fetchone()",
    ),
}


@pytest.mark.parametrize(("before", "check"), CASES.values(), ids=CASES)
def test_it_comes_back_as_it_was(agent, reopen, before, check):
    act(agent, python(before))
    assert act(reopen(agent), python(f"bool({check})")) == "True"


def test_saving_leaves_the_live_instance_whole(agent):
    hook = "class A:\n def __getstate__(s):\n  del s.cache\n  return s.__dict__\na = A(); a.cache = [1]"
    assert act(agent, python(hook), python("a.cache")) == "[1]"


def test_what_a_thread_writes_during_a_hook_stays(agent):
    program = """import threading
asked = threading.Event(); written = threading.Event()
class A:
    def __getstate__(self): asked.set(); written.wait()
def write(): asked.wait(); a.n = 1; written.set()
a = A(); threading.Thread(target=write).start()"""
    assert act(agent, python(program), python("a.n")) == "1"


def test_a_hash_that_cannot_be_worked_out_on_loading_is_named(agent):
    program = NODE.format("numbers[self.name]") + "nodes = {}; numbers = {'a': 1}; nodes[Node('a')] = numbers"
    assert "nodes (it does not load again: NameError" in warnings_from(agent, python(program))


def test_a_resource_that_a_hook_only_drops_is_named(agent):
    hook = f"class A:\n def __getstate__(s): return {{}}\na = A(); a.db = {DB}"
    assert "a.db (it is a database connection)" in warnings_from(agent, python(hook))


def test_a_value_that_fails_to_load_leaves_no_part_of_its_group(agent, reopen, project):
    (project / "needed").touch()
    hook = "import os\nclass A:\n def __reduce__(s): return os.stat, ('needed',)\nrows = []; both = [rows, A()]"
    act(agent, python(hook))
    (project / "needed").unlink()
    assert "NameError: name 'rows'" in act(reopen(agent), python("rows"))

"""Code that was saved by one version of Python is compiled again for the next."""

import glob
import os
import shutil
import subprocess
import sys
from functools import cache

import pytest

from tests.support import act, python

PROGRAM = """import collections, contextlib, dataclasses, enum, functools, typing
open('ran', 'a').write('x')
class Colour(enum.Enum):
    RED = 1
@dataclasses.dataclass(frozen=True)
class Row:
    n: int
    colour: Colour = Colour.RED
    def double(self): return [each * 2 for each in (self.n,)]
class Pair(typing.NamedTuple):
    a: 'int'
class Child(Row):
    def double(self): return super().double() * 2
@contextlib.contextmanager
def managed(): yield 4
def adder(n): return lambda x: x + n
rows = {Row(1), Child(2)}; pair = Pair(1); add = adder(2)
counts = collections.defaultdict(lambda: 0); first, second = (lambda: 1), (lambda: 2)
"""
CHECK = "Row(1) in rows, Child(2).double(), Colour(1), pair, add(1), counts['a'], second(), managed().__enter__()"
EXPECTED = "(True, [4, 4], <Colour.RED: 1>, Pair(a=1), 3, 0, 2, 4)"
PYENV = os.path.expanduser("~/.pyenv/versions")  # before the tests move HOME


@cache
def another_python():
    for minor in (12, 13, 11, 14):
        found = [shutil.which(f"python3.{minor}"), *glob.glob(f"{PYENV}/3.{minor}.*/bin/python")]
        for path in filter(None, found if minor != sys.version_info[1] else ()):
            if subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
                return path
    return None


@pytest.fixture(params=["a real one", "this one, under another name"])
def switch(request, monkeypatch, tmp_path):
    """Makes the next worker another Python."""
    if request.param == "a real one":
        path = another_python() or pytest.skip("no other version of Python is installed")
        return lambda: monkeypatch.setenv("PYTHON_CMD", path)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys; sys.implementation.name = 'other'")
    return lambda: monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


def test_functions_and_classes_load(agent, reopen, switch):
    act(agent, python(PROGRAM))
    switch()
    assert act(reopen(agent), python(CHECK)) == EXPECTED


def pyenv_python(version):
    found = glob.glob(f"{PYENV}/{version}.*/bin/python")
    return found[0] if found else pytest.skip(f"Python {version} is not installed")


CHANGED_INSIDE = {
    "flag": ("3.10", "3.12", "import enum\nclass F(enum.Flag):\n A = 1\n B = 2", "~F.A is F.B"),
    "enum": ("3.12", "3.10", "import enum\nclass E(enum.Enum):\n A = 1", "E(1) is E.A"),
    "path": ("3.13", "3.12", "import pathlib; path = pathlib.Path('a/b')", "path.name == 'b'"),
}


@pytest.mark.parametrize(("first", "second", "before", "check"), CHANGED_INSIDE.values(), ids=CHANGED_INSIDE)
def test_what_python_has_changed_inside(agent, reopen, monkeypatch, first, second, before, check):
    monkeypatch.setenv("PYTHON_CMD", pyenv_python(first))
    agent = reopen(agent)
    act(agent, python(before))
    monkeypatch.setenv("PYTHON_CMD", pyenv_python(second))
    assert act(reopen(agent), python(check)) == "True"


def test_no_statement_runs_again(agent, reopen, switch, project):
    act(agent, python(PROGRAM))
    switch()
    act(reopen(agent), python(CHECK))
    assert (project / "ran").read_text() == "x"


def test_code_with_no_source_waits_for_its_own_python(agent, reopen, switch, monkeypatch):
    act(agent, python("exec('def f(): return 1'); plain = [2]"))
    switch()
    agent = reopen(agent)
    act(agent, python("plain.append(3)"))
    monkeypatch.delenv("PYTHON_CMD", raising=False)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert act(reopen(agent), python("f(), plain")) == "(1, [2, 3])"

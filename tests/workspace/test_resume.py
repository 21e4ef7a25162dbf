import asyncio
import shutil
import sys
from pathlib import Path

import pytest

from generalagent import events
from generalagent.interpreter import Interpreter, PythonInterpreter
from tests.support import act, make_agent, python, sent, shell, turn


def test_a_generator_is_named_and_the_rest_comes_back(agent, reopen, capsys):
    act(agent, python("items = [1]\ndef f(): return items\ngen = (i for i in items)"))
    agent = reopen(agent)
    agent.model.replies = [python("f() is items, 'gen' in globals()"), "ok"]
    assert asyncio.run(agent.run("go")).used_tools[0].output == "(True, False)\n"
    assert "could not be kept: gen" in capsys.readouterr().err
    assert "could not be kept: gen" in sent(agent)


SURVIVORS = {
    "global": ("rate = 1\ndef f(): return rate", "rate = 2; f()", "2"),
    "aliases": ("a = [1]; b = {'k': a}; c = (a,)", "a.append(2); b['k'], c[0] is a", "([1, 2], True)"),
    "class": (
        "class A:\n n = 1\n def f(self): return 1\nclass B(A):\n def f(self): return super().f() + self.n\nb = B()",
        "A.n = 5; b.f(), isinstance(b, A)",
        "(6, True)",
    ),
    "dataclass": (
        "import dataclasses, enum, typing\nclass C(enum.Enum):\n R = 1\n@dataclasses.dataclass(frozen=True)\n"
        "class P:\n x: C = C.R\nclass N(typing.NamedTuple):\n a: int\np = P(); n = N(1)",
        "dataclasses.asdict(p)['x'] is C.R, p == P(), p, isinstance(n, N)",
        "(True, True, P(x=<C.R: 1>), True)",
    ),
    "closure": (
        "def make():\n n = 0\n def up():\n  nonlocal n; n += 1\n return up, lambda: n\nup, get = make(); up()",
        "up(); get()",
        "2",
    ),
    "cache": (
        "import functools\n@functools.lru_cache(None)\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)",
        "fib(80)",
        "23416728348467685",
    ),
    "submodule": ("import xml.dom.minidom", "xml.dom.minidom.parseString('<a/>').firstChild.tagName", "'a'"),
    "dataframe": (
        "import pandas as pd\ndf = pd.DataFrame({'a': [1, 2], 'b': ['x', 'y']}); other = df.rename(columns={'b': 'c'})",
        "other.loc[0, 'a'] = 9; df.to_dict('list')",
        "{'a': [1, 2], 'b': ['x', 'y']}",
    ),
    "view": ("import numpy as np\na = np.zeros((2, 2)); v = a[:, 1]", "v += 1; a.tolist()", "[[0.0, 1.0], [0.0, 1.0]]"),
    "environment": (
        "import os, sys; os.environ['A'] = 'b'; sys.path.append('/x')",
        "os.environ['A'], '/x' in sys.path",
        "('b', True)",
    ),
    "large": ("big = list(range(10**6))\ndef size(): return len(big)", "size()", "1000000"),
    "neighbour": ("a = [1]; holder = [a, open(__import__('os').devnull)]", "a", "[1]"),
    "exceptions": (
        "import urllib.error as u\nclass E(KeyError):\n def __init__(s, a, b): super().__init__(a + b); s.a = a\n"
        "errors = [E(1, 2), u.HTTPError('u', 404, 'gone', {}, None), OSError(2, 'no', 'f')]",
        "errors[0].a, errors[0].args, errors[1].code, errors[2].filename",
        "(1, (3,), 404, 'f')",
    ),
    "local module": (
        "import os; open('mod.py', 'w').write('class K: n = 4'); import mod; k = mod.K(); os.mkdir('s'); os.chdir('s')",
        "k.n",
        "4",
    ),
    "deleted": ("a = 1; b = 2; del a", "'a' in dir(), b", "(False, 2)"),
}


@pytest.mark.parametrize(("before", "after", "expected"), SURVIVORS.values(), ids=SURVIVORS)
def test_python_state_survives_a_restart(agent, reopen, before, after, expected):
    assert act(agent, python(before)) == ""
    assert act(reopen(agent), python(after)) == expected


CHANGES = {
    "alias": ("other = data", "other.append(1)"),
    "nested": ("box = {'k': [data]}", "box['k'][0].append(1)"),
    "function": ("def g(): data.append(1)\ndef f(): g()", "f()"),
    "deleted function": ("def f(): data.append(1)", "f(); del f"),
    "method": ("class A:\n def f(self): data.append(1)\na = A()", "a.f()"),
    "bound": ("push = data.append", "push(1)"),
    "globals": ("", "globals()['da' + 'ta'].append(1)"),
    "generator": ("def make():\n yield data.append(1)\ng = make(); del make", "next(g)"),
    "library holds it": ("import string; string.kept = data", "string.kept.append(1)"),
    "library calls back": ("import string\ndef f(): data.append(1)\nstring.hook = f", "string.hook()"),
    "failed block": ("", "data.append(1); 1 / 0"),
    "thread": (
        "import threading, time\ngo = threading.Event()\n"
        "threading.Thread(target=lambda d: (go.wait(), d.append(1)), args=(data,)).start()",
        "go.set(); time.sleep(0.1)",
    ),
}


@pytest.mark.parametrize(("setup", "change"), CHANGES.values(), ids=CHANGES)
def test_an_indirect_change_is_saved(agent, reopen, setup, change):
    act(agent, python("data = []"), python(setup), python("pass"), python(change))
    assert act(reopen(agent), python("data")) == "[1]"


def test_what_a_block_cannot_have_changed_is_not_pickled_again(agent, project):
    probe = "class Probe:\n def __getstate__(self): open('pickled', 'a').write('x'); return {}\n"
    data = "import pandas as pd, numpy as np\nbig = [Probe(), {'a': []}, pd.DataFrame({'a': ['x']}), np.ones((2, 2))]"
    act(agent, python(probe + data + "\ndef unused(): return big"))
    act(agent, python("x = np.ones(3); y = pd.DataFrame({'b': ['y']})"), python("x += 1; y.b"), shell("true"))
    assert (project / "pickled").read_text() == "x"
    act(agent, python("len(unused())"))
    assert (project / "pickled").read_text() == "xx"


def test_a_file_that_was_once_open_is_untouched(agent, reopen, project):
    act(agent, python("with open('a', 'w') as f: f.write('text')\ng = open('b', 'w'); g.write('more'); g.flush()"))
    act(reopen(agent), python("1"))
    assert (project / "a").read_text() + (project / "b").read_text() == "textmore"


def test_what_cannot_load_is_kept_until_the_cause_is_gone(agent, reopen, project):
    (project / "mine.py").write_text("class Thing:\n    size = 3\n")
    act(agent, python("import mine; thing = mine.Thing(); plain = 1"))
    (project / "mine.py").rename(project / "away")
    agent = reopen(agent)
    assert act(agent, python("more = plain + 1; more")) == "2"
    assert "Could not restore thing" in sent(agent)
    (project / "away").rename(project / "mine.py")
    assert act(reopen(agent), python("thing.size + more")) == "5"


def test_shell_state_survives_a_restart(agent, reopen, project, monkeypatch):
    monkeypatch.setenv("DROPPED", "1")
    setup = f"""{sys.executable} -m venv --without-pip env; . env/bin/activate; mkdir sub; cd sub; unset DROPPED
    text=$'a\\ndeclare -x b="\\'c'; declare -A map=([k]='v w'); shopt -s extglob; umask 027
    f() {{ cat <<EOF
}}
$1
EOF
    }}"""
    act(agent, shell(setup))
    monkeypatch.setenv("FRESH", "new")
    check = 'echo "$text" "${map[k]}" ${DROPPED-gone} $FRESH; f x; '
    check += "pwd; command -v python; umask; deactivate; echo $VIRTUAL_ENV"
    expected = f"a\ndeclare -x b=\"'c v w gone new\n}}\nx\n{project}/sub\n{project}/env/bin/python\n0027"
    assert act(reopen(agent), shell(check)) == expected


class Counter(Interpreter):
    match_template = r"<count/>"

    def __init__(self, encode=int):
        self.count, self.encode = 0, encode

    def parse(self, string):
        self.count += 1
        return str(self.count), False

    def save_state(self):
        return self.encode(self.count)

    def load_state(self, state):
        self.count = state if isinstance(state, int) else len(state)


@pytest.mark.parametrize("encode", [int, bytes])
def test_a_custom_interpreter_resumes_and_undoes(tmp_path, reopen, encode):
    agent = make_agent(tmp_path / "w", output_interpreters=[Counter(encode)])
    act(agent, "<count/>", "<count/>")
    agent = reopen(agent, output_interpreters=[PythonInterpreter()])
    act(agent, python("1"))
    agent = reopen(agent, output_interpreters=[counter := Counter(encode)])
    assert act(agent, "<count/>") == "3"
    for _ in range(3):
        asyncio.run(agent.undo())
    assert counter.count == 0


def test_work_resumes_in_the_folder_where_it_began(agent, reopen, project, tmp_path, monkeypatch):
    turn(agent, "Hello.")
    monkeypatch.chdir(tmp_path / "home")
    agent = reopen(agent)
    seen = []
    assert act(agent, shell("pwd"), events=seen) == str(project)
    assert any(isinstance(event, events.Notice) and str(project) in event.text for event in seen)


def test_work_resumes_here_if_the_folder_where_it_began_is_gone(agent, reopen, project, tmp_path, monkeypatch):
    turn(agent, "Hello.")
    monkeypatch.chdir(tmp_path / "home")
    shutil.rmtree(project)
    agent = reopen(agent)
    assert Path(act(agent, shell("pwd"))) == Path.cwd()
    assert "is gone" in sent(agent)


def test_a_workspace_that_a_block_deletes_is_written_again(project, reopen):
    (project / "a").write_text("precious")
    agent = make_agent("data")
    act(agent, python("x = list(range(9999))"), text="plum")
    act(agent, shell("rm -rf *"))
    agent = reopen(agent)
    assert act(agent, python("len(x)")) == "9999"
    assert "plum" in sent(agent)
    assert "was deleted" in sent(agent)
    asyncio.run(agent.undo())
    asyncio.run(agent.undo())
    assert (project / "a").read_text() == "precious"

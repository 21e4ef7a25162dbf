"""Each case makes something, restarts twice, and then checks, often by changing it, that it is as it was."""

import pytest

from generalagent import events
from tests.support import act, python, stored_bytes

NP = "import numpy as np\n"
PD = "import numpy as np, pandas as pd\nraw = pd.DataFrame({'n': [1, 2, 3], 'city': ['a', None, 'c'], 'x': [.5] * 3})\n"

CLASSES = {
    "slots as format 1 loads them": (
        "class A: ...\nclass B(A): ...\nA.__slots__ = (); B.__slots__ = ('x',); a = A(); b = B(); a.x = b.x = 1",
        "a.x == b.x == 1",
    ),
    "named tuple as format 1 loads it": (
        "import collections\nP = collections.namedtuple('P', 'a')\n"
        "P = type('P', (tuple,), {name: part for name, part in vars(P).items() if name != '__slots__'}); p = P(1)",
        "p.a == 1",
    ),
    "dataclass as format 1 loads it": (
        "import copy, dataclasses as d\n@d.dataclass\nclass A:\n x: int = 1\n"
        "d.fields(A)[0].default_factory = copy.copy(d.MISSING)",
        "A().x == 1",
    ),
    "slots": ("class A:\n __slots__ = ('x', '__y')\na = A(); a.x = 1", "a.x == 1 and not hasattr(a, '__dict__')"),
    "annotation": (
        "from typing import List\nclass T: made = 0\ndef f(x: List[T]): ...",
        "f.__annotations__['x'].__args__[0] is T",
    ),
    "subclass hook": (
        "seen = []\nclass A:\n def __init_subclass__(cls, tag): seen.append(tag)\nclass B(A, tag=1): ...\n"
        "class C(A, tag=2): ...",
        "seen == [1, 2] and A.__subclasses__() == [B, C]",
    ),
    "metaclass": (
        "class M(type):\n all = []\n def __init__(c, *a): M.all.append(c)\nclass A(metaclass=M): ...\nclass B(A): ...",
        "M.all == [A, B] and type(B) is M",
    ),
    "registry of subclasses": (
        "class A: known = {}\nclass B(A): ...\nA.known['b'] = B\nb = B(); del B",
        "A.known['b'] is type(b) and len(A.__subclasses__()) == 1",
    ),
    "abstract": (
        "import abc, collections.abc as c\nclass A(abc.ABC):\n @abc.abstractmethod\n def f(s): ...\nclass B: ...\n"
        "_ = A.register(B), c.Sequence.register(B)",
        "issubclass(B, A) and issubclass(B, c.Sequence) and A.__abstractmethods__ == {'f'}",
    ),
    "generic": (
        "from typing import *\nT = TypeVar('T'); P = ParamSpec('P'); Id = NewType('Id', int)\n"
        "class Box(Generic[T]): ...\n"
        "class D(TypedDict):\n a: 'int'\n@runtime_checkable\nclass Has(Protocol):\n def f(s): ...\nb = Box[int]()",
        "Box.__parameters__ == (T,) and Id(1) == 1 and D(a=1) == {'a': 1} and not isinstance(b, Has)",
    ),
    "enum": (
        "import enum\nclass P(enum.Enum):\n A = 1, 2\n B = 1, 2\n C = 3, 4\n def __init__(s, m, r): s.mass = [m]\n"
        "class F(enum.IntFlag):\n X = 1\n Y = 2\nP.A.mass.append(5); both = F.X | F.Y; d = {P.C: 1}",
        "P.B is P.A and P.A.mass == [1, 5] and P((3, 4)) in d and both is F(3) and list(P) == [P.A, P.C]",
    ),
    "dataclass": (
        "from dataclasses import *\nfrom typing import ClassVar\n@dataclass(order=True, slots=True)\nclass A:\n"
        " x: int = 1\n"
        " y: list = field(default_factory=list, metadata={'k': 1})\n n: ClassVar[int] = 3\n@dataclass\nclass B(A):\n"
        " z: InitVar[int] = 2\n def __post_init__(s, z): s.x += z\nb = B()",
        "b == B() and b.x == 3 and A() < A(2) and fields(A)[1].metadata['k'] "
        "and repr(replace(A(), x=4)) == 'A(x=4, y=[])'",
    ),
    "named tuple": (
        "import collections\nP = collections.namedtuple('P', 'a b', defaults=[[]])\nclass Q(P):\n"
        " def f(s): return s.a\nq = Q(1)",
        "q.f() == 1 and q.b is P(0).b and q._replace(a=2)._asdict() == {'a': 2, 'b': []}",
    ),
    "descriptors": (
        "import functools\nclass A:\n @property\n def p(s): return 1\n @classmethod\n def c(k): return k\n"
        " @functools.cached_property\n def q(s): return []\na = A(); q = a.q; m = A.c",
        "a.p == 1 and m() is A and a.q is q and A().q == []",
    ),
    "pydantic": (
        "import pydantic\nclass M(pydantic.BaseModel):\n n: int\n tags: list[str] = []\nm = M(n='1')",
        "M(n='1') == m and m.model_dump() == {'n': 1, 'tags': []}",
    ),
}
INSTANCES = {
    "delegating wrapper": (
        "class W:\n def __init__(s, inner): s.inner = inner\n def __getattr__(s, n): return getattr(s.inner, n)\n"
        "rows = [1]; w = W(rows)",
        "w.append(2) or rows == [1, 2]",
    ),
    "nodes in each other's sets": (
        "class N:\n def __init__(s, n): s.near = set(); s.key = (n,)\n def __hash__(s): return hash(s.key)\n"
        " def __eq__(s, o): return s.key == o.key\na, b = N(1), N(2); a.near.add(b); b.near.add(a); a.far = {a: b}",
        "N(2) in a.near and a in b.near and a.far[N(1)] is b and list(vars(a)) == ['near', 'key', 'far']",
    ),
    "long chain": (
        "class N: ...\nhead = last = N()\nfor i in range(20000): last.next = N(); last.next.prev = last; "
        "last = last.next",
        "last.prev.next is last and head.next.prev is head",
    ),
    "long chain of containers": (
        "head = last = {}; pair = ()\nfor i in range(20000): last['n'] = {'p': last}; last = last['n']; "
        "pair = (i, pair)",
        "last['p']['n'] is last and pair[1][0] == 19998",
    ),
    "new with arguments": ("class A:\n def __new__(c, n): return object.__new__(c)\na = A(1); a.x = 2", "a.x == 2"),
    "counting dict": (
        "class D(dict):\n def __setitem__(s, k, v): s.n += 1; super().__setitem__(k, v)\nd = D(); d.n = 0; d['a'] = 1",
        "d == {'a': 1} and d.n == 1",
    ),
    "shared dict": (
        "class B(dict):\n def __init__(s): s.__dict__ = s\nclass A: ...\nb = B(); a = A(); v = vars(a)",
        "b.update(x=1) or v.update(y=2) or (b.x, a.y) == (1, 2)",
    ),
    "attributes as a dict": (
        "import argparse; rows = []; options = argparse.Namespace(rows=rows); config = vars(options)",
        "config.update(n=1) or (options.n, config['rows'] is rows) == (1, True)",
    ),
    "pickling that forgets": (
        "class A:\n def __init__(s, n): s.n = n; s.calls = 0\n def __reduce__(s): return A, (s.n,)\na = A(1); "
        "a.calls = 3",
        "a.calls == 3",
    ),
    "error": (
        "import traceback\ntry:\n try: 1 / 0\n except Exception as z: raise KeyError('k') from z\n"
        "except KeyError as e: err = e",
        "type(err.__cause__) is ZeroDivisionError and '1 / 0' in ''.join(traceback.format_exception(err))",
    ),
}
FUNCTIONS = {
    "cache": (
        "from functools import *\n@cache\ndef a(): return []\n@lru_cache(2, typed=True)\ndef b(x, y=0): return [x]\n"
        "a().append(1); b(1, y=2).append(1); b(2); b(1, y=2); counts = b.cache_info()",
        "b.cache_info() == counts and a() == [1] and b(3) == [3] and b(1, y=2) == [1, 1]",
    ),
    "library decorators": (
        "import contextlib, functools\n@contextlib.contextmanager\ndef c(): yield 4\n@functools.singledispatch\n"
        "def f(x): return 0\n@f.register\ndef _(x: int): return 1",
        "c().__enter__() == 4 and (f(''), f(2)) == (0, 1)",
    ),
    "globals of its own": ("ns = {'n': 1}; exec('def f(): return n', ns)", "ns.update(n=2) or ns['f']() == 2"),
    "module made by hand": (
        "import types; m = types.ModuleType('m'); exec('n = 1\\ndef f(): return n', vars(m))",
        "setattr(m, 'n', 2) or m.f() == 2",
    ),
    "the globals": ("g = globals()", "g is globals()"),
}
STANDARD = {
    "weak": (
        "import weakref as w\nclass A: ...\na = A(); r = w.ref(a); p = w.proxy(a); d = w.WeakValueDictionary(k=a); "
        "dead = w.ref(A())",
        "setattr(p, 'x', 1) or r() is a is d['k'] and a.x == 1 and dead() is None",
    ),
    "dict views": (
        "import types; d = {}; keys = d.keys(); proxy = types.MappingProxyType(d)",
        "d.update(a=1) or list(keys) == list(proxy) == ['a']",
    ),
    "memory view": ("b = bytearray(2); v = memoryview(b)", "v.__setitem__(0, 1) or b[0] == 1"),
    "iterator": (
        "rows = [1]; it = iter(rows); pairs = enumerate(it)",
        "rows.append(2) or list(pairs) == [(0, 1), (1, 2)]",
    ),
    "match": ("import re; m = list(re.finditer('(a)b?', 'ab a'))[1]", "m.span() == (3, 4) and m[1] == 'a'"),
    "closed file": ("with open('a', 'w') as f: f.write('x')", "f.closed and open(f.name).read() == 'x'"),
    "queue": ("import queue; q = queue.Queue(); q.put(1)", "q.get() == 1"),
    "same text": ("a = 'x' * 99; b = a; t = (1, 2); u = t", "a is b and t is u"),
    "hash of a text": ("h = hash('plum')", "h == hash('plum')"),
    "order of variables": ("z = 1; a = []; m = 2", "list(globals())[-3:] == ['z', 'a', 'm']"),
}
ARRAYS = {
    "owner": (NP + "a = np.ones((300, 300)).T.copy('K')", "a.base is None and a.flags.f_contiguous and a.sum() == 9e4"),
    "flags": (NP + "a = np.ones(2); a.setflags(write=0, align=0)", "not (a.flags.aligned or a.flags.writeable)"),
    "windows": (
        NP + "a = np.zeros(9); w = np.lib.stride_tricks.sliding_window_view(a, 3)",
        "a.fill(1) or w.sum() == 21 and not w.flags.writeable",
    ),
    "objects": (
        NP + "a = np.array([[], None, 1], object); v = a[::-1]; a[1] = a",
        "v.put(0, 5) or a[2] == 5 and a[1] is a",
    ),
    "record": (NP + "a = np.zeros(2, 'i4,f8'); row = a[1]; c = a['f0']", "row.__setitem__(0, 3) or c[1] == 3"),
    "masked": (
        NP + "a = np.arange(3); m = np.ma.array(a, mask=[0, 1, 0]); v = m[1:]",
        "v.__setitem__(0, 9) or a[1] == 9 and m.sum() == 11",
    ),
    "over bytes": (NP + "b = bytearray(4); a = np.frombuffer(b, 'u1')[1:]", "a.fill(1) or b == b'\\0\\1\\1\\1'"),
    "nan": (NP + "row = [np.nan]; x = np.nan", "np.nan in row and x is np.nan"),
    "attribute on a frame": (PD + "raw.note = 'mine'", "raw.note == 'mine'"),
    "alias of attrs": (PD + "notes = raw.attrs", "notes.update(a=1) or raw.attrs == {'a': 1}"),
    "index from a column": (
        PD + "index = pd.Index(raw.n); by_n = raw.set_index('n')",
        "raw.iloc.__setitem__((0, 0), 9) or index[0] == by_n.index[0] == 1",
    ),
    "values of a frame": (PD + "s = pd.Series([1, 2]); v = s.to_numpy()", "s.iloc.__setitem__(0, 9) or v[0] == 9"),
}
LIBRARIES = {
    "stub module": (
        "import sys, types, json\nsys.modules['stub'] = types.ModuleType('stub'); sys.modules['js'] = json",
        "__import__('stub') and __import__('js') is json",
    ),
    "logging levels": (
        "import logging; logging.addLevelName(25, 'NOTE'); logging.disable(10)",
        "(logging.getLevelName(25), logging.root.manager.disable) == ('NOTE', 10)",
    ),
    "sqlite3 adapter": (
        "import sqlite3; sqlite3.register_adapter(bool, str)",
        "sqlite3.connect(':memory:').execute('select ?', [True]).fetchone() == ('True',)",
    ),
    "sqlite3 converter": (
        "import sqlite3; sqlite3.register_converter('up', lambda raw: raw.upper())",
        "sqlite3.connect(':memory:', detect_types=2).execute(\"select 'a' as 'x [up]'\").fetchone() == (b'A',)",
    ),
    "copyreg": (
        "import copy, copyreg\nclass A: ...\ncopyreg.pickle(A, lambda a: (str, ('copied',)))",
        "copy.copy(A()) == 'copied'",
    ),
    "collector off": ("import gc; gc.disable()", "not gc.isenabled()"),
    "collector on": ("import gc", "gc.isenabled()"),
    "collector's thresholds": ("import gc; gc.set_threshold(123)", "gc.get_threshold()[0] == 123"),
    "annotations of variables": ("class A: ...\nx: A = 1", "__annotations__ == {'x': A}"),
    "docstring of a block": ("'Notes.'\nx = 1", "__doc__ == 'Notes.'"),
    "start method": ("import multiprocessing as m; m.set_start_method('spawn')", "m.get_start_method() == 'spawn'"),
    "imported name": ("from random import randint; import random", "randint is random.randint"),
    "random": ("import random; random.seed(1); random.random()", "random.random() == 0.8474337369372327"),
    "numpy random": (NP + "np.random.seed(1); np.random.rand()", "np.random.rand() == 0.7203244934421581"),
    "numpy options": (
        NP + "np.set_printoptions(precision=2); np.seterr(all='raise')",
        "str(np.ones(1) / 3) == '[0.33]'",
    ),
    "numpy error handler": (NP + "def f(*_): ...\nnp.seterrcall(f)", "np.geterrcall() is f"),
    "numpy polynomials": (
        NP + "np.polynomial.set_default_printstyle('ascii')",
        "'x**2' in str(np.polynomial.Polynomial([1, 2, 3]))",
    ),
    "numpy dtype": (
        NP + "a = np.ones(2, 'i2'); d = np.dtype('f4')",
        "a.dtype is np.dtype('i2') and d is np.dtype('f4')",
    ),
    "decimal templates": ("import decimal; decimal.DefaultContext.prec = 5", "decimal.Context().prec == 5"),
    "pandas options": (PD + "pd.options.display.max_rows = 5", "pd.get_option('display.max_rows') == 5"),
    "decimal": (
        "import decimal; c = decimal.getcontext(); c.prec = 3",
        "str(1 / decimal.Decimal(3)) == '0.333' and c is decimal.getcontext()",
    ),
    "rcParams": ("from matplotlib import rcParams; rcParams['font.size'] = 7", "rcParams['font.size'] == 7"),
    "open figures": (
        "import matplotlib.pyplot as plt; plt.figure(4); plt.figure(2); lines = plt.plot([1])",
        "plt.get_fignums() == [2, 4] and plt.gca().lines[0] is lines[0]",
    ),
    "logging": (
        "import logging; logging.basicConfig(filename='log', filemode='w', level=20, format='%(message)s'); "
        "logging.info('a')",
        "logging.info('b') or open('log').read() == 'a\\nb\\n'",
    ),
    "warnings": ("import warnings; warnings.simplefilter('ignore')", "warnings.warn('hush') is None"),
    "recursion limit": ("import sys; sys.setrecursionlimit(5000)", "sys.getrecursionlimit() == 5000"),
    "attribute": (
        "import math; math.pi = 3; setattr(math, 'ta' + 'g', []); del math.e",
        "(math.pi, math.tag) == (3, []) and not hasattr(math, 'e')",
    ),
    "patched function": (
        "import json, functools\nreal = json.dumps\njson.dumps = functools.wraps(real)(lambda x: real(x) + '!')",
        "json.dumps(1) == '1!'",
    ),
    "patched class": (PD + "pd.DataFrame.rows = lambda s: len(s)", "raw.rows() == 3"),
    "container": (
        "import mimetypes; from html.entities import name2codepoint as names; names['x'] = 1",
        "__import__('html.entities').entities.name2codepoint is names and names['x'] == 1",
    ),
    "argument parser": ("import argparse; parser = argparse.ArgumentParser()", "not vars(parser.parse_args([]))"),
    "tags of a soup": (
        "import bs4; soup = bs4.BeautifulSoup('<p><a>x</a>y</p>', 'lxml'); links = soup.find_all('a')",
        "links[0].decompose() or soup.text == 'y'",
    ),
    "import with no name": ("import xml.dom.minidom; del xml", "'xml.dom.minidom' in __import__('sys').modules"),
    "place on the path": (
        "import sys; sys.path.append('/z'); sys.path.insert(0, '/a')",
        "sys.path[0] + sys.path[-1] == '/a/z'",
    ),
}
CASES = CLASSES | INSTANCES | FUNCTIONS | STANDARD | ARRAYS | LIBRARIES
DERIVATIONS = [
    "raw.assign(twice=raw.n * 2)",
    "raw.rename(columns={'x': 'y'})",
    "raw.drop(columns='x')",
    "raw[['city', 'n']]",
    "raw.reset_index()",
    "raw.copy(deep=False)",
    "raw.head(2)",
    "raw.iloc[1:]",
    "raw.set_index('x')",
    "raw.astype({'x': 'float32'})",
    "pd.concat([raw], axis=1)",
    "pd.DataFrame(raw)",
]


def warnings_in(seen):
    return [event.text for event in seen if isinstance(event, events.Notice) and event.warning]


@pytest.mark.parametrize(("before", "check"), CASES.values(), ids=CASES)
def test_it_comes_back_as_it_was(agent, reopen, before, check):
    seen = []
    assert turn_status(agent, before, seen) == "done"
    agent = reopen(agent)
    act(agent, python("globals() and None"), events=seen)  # so that what was loaded is saved again
    output = act(reopen(agent), python(f"bool({check})"), events=seen)
    assert (output, warnings_in(seen)) == ("True", [])


def turn_status(agent, code, seen):
    act(agent, python(code), events=seen)
    return next(event.status for event in seen if isinstance(event, events.ActionFinished))


@pytest.mark.parametrize("changed", ["raw", "derived"])
def test_a_derived_frame_and_its_source_stay_apart(agent, reopen, changed):
    act(agent, python(PD + f"derived = [{', '.join(DERIVATIONS)}]; raw = [raw]"))
    kept = "derived" if changed == "raw" else "raw"
    edit = f"before = repr({kept})\nfor frame in {changed}:\n frame.loc[1, 'city'] = 'x'; frame.loc[1, 'n'] = 9\n"
    assert act(reopen(agent), python(edit + f"repr({kept}) == before")) == "True"


def test_a_type_hint_does_not_roll_a_class_back(agent, reopen):
    act(agent, python("from typing import List\nclass T: made = 0\ndef f(x: List[T]): ..."), python("T.made = 7"))
    assert act(reopen(agent), python("T.made")) == "7"


def test_an_annotation_outlasts_a_change_to_its_class(agent, reopen):
    act(agent, python("class T: ..."), python("x: T"), python("T.made = 7"))
    assert act(reopen(agent), python("__annotations__['x'] is T")) == "True"


def test_a_registration_outlasts_a_change_to_its_class(agent, reopen):
    act(agent, python("import numbers\nclass T: ...\nnumbers.Number.register(T)"), python("T.made = 7"))
    assert act(reopen(agent), python("issubclass(T, numbers.Number)")) == "True"


def test_a_class_that_only_a_pickling_hook_leads_to_stays_one_class(agent, reopen):
    zone = "import datetime as d\nclass Z(d.tzinfo):\n hours = 0\n"
    zone += " def utcoffset(s, t): return d.timedelta(hours=Z.hours)\n"
    act(agent, python(zone), python("noon = d.time(12, tzinfo=Z())"), python("Z.hours = 2"))
    assert act(reopen(agent), python("type(noon.tzinfo) is Z, str(noon)")) == "(True, '12:00:00+02:00')"


def test_a_value_in_builtins_is_saved_when_a_block_changes_it(agent, reopen):
    act(agent, python("import builtins; builtins.rows = [1]"), python("rows.append(2)"))
    assert act(reopen(agent), python("rows")) == "[1, 2]"


def test_windows_over_an_array_take_no_more_room_than_the_array(agent):
    act(agent, python(NP + "w = np.lib.stride_tricks.sliding_window_view(np.random.rand(200_000), 200)"))
    assert len(stored_bytes(agent.session.folder("blobs"))) < 1_700_000


def test_a_library_finds_a_large_value_by_a_name_that_no_block_mentions(agent, reopen):
    data = "import duckdb, pandas as pd; sales = pd.DataFrame({'n': range(200_000)}); q = 'select count(*) from sales'"
    act(agent, python(data))
    assert act(reopen(agent), python("duckdb.sql(q).fetchall()")) == "[(200000,)]"

"""The pieces of a program. Each adds a few statements, built on whatever the program holds by then."""

LIST = ["$it.append($n)", "$it.append($any)", "$it.insert(0, $n)", "print(len($it))"]
DICT = ["$it['$key'] = $n", "$it['$key'] = $any", "$it.update(n=$n)", "print(len($it))"]
OBJECT = ["$it.n = $n", "$it.$key = $any"]
INSTANCE = ["$it.n += $n", "$it.parts.append($any)", "$it.link = $any", "print($it.bump())"]
CLASS = ["$it.made += $n", "$it.shared.append($any)", "$it.$key = $any", "print($it.made)"]
CALL = ["print($it($n))"]


def indented(lines):
    return ["    " + line for text in lines for line in text.splitlines()]


# Containers, and other ways to reach a value


def a_list(builder):
    builder.assign("items", f"[1, {builder.anything()}]", "list", LIST)


def a_dict(builder):
    builder.assign("table", f"{{'n': 1, 'held': {builder.anything()}}}", "dict", DICT)


def a_collection(builder):
    builder.once("import collections, types")
    expression, kind, changes = builder.random.choice(
        [
            ("collections.deque([1], maxlen=3)", "deque", ["$it.append($any)", "$it.rotate()"]),
            ("collections.defaultdict(lambda: [0])", "dict", ["$it['$key'].append($any)"]),
            ("collections.OrderedDict(n=1, m=2)", "dict", [*DICT, "$it.move_to_end('n')"]),
            ("collections.Counter('aab')", "counter", ["$it['a'] += $n"]),
            ("types.SimpleNamespace(n=1)", "object", OBJECT),
            ("{1, 'a'}", "set", ["$it.add($n)"]),
            ("bytearray(b'abc')", "bytes", ["$it[0] = $n"]),
        ]
    )
    builder.assign("bag", expression, kind, changes)


def large(builder):
    """A value big enough to be loaded lazily."""
    if builder.random.random() < 0.5:
        builder.assign("large", "bytearray(1_200_000)", "bytes", ["$it[0] = $n"])
    else:
        builder.assign("large", "list(range(300_000))", "large", ["$it.append($n)", "print(len($it))"])


def alias(builder):
    thing = builder.pick()
    holder, step = builder.random.choice(
        [
            ("{}", ""),
            ("({}, 1)", "[0]"),
            ("{{'k': {}}}", "['k']"),
            ("[{{'k': ({},)}}]", "[0]['k'][0]"),
            ("lambda held={}: held", "()"),
            ("(lambda held: lambda: held)({})", "()"),
            ("lambda: {}", "()"),
            ("ValueError({})", ".args[0]"),
        ]
    )
    name = builder.variable("holder")
    builder.write(f"{name} = {holder.format(thing.path)}")
    builder.alias(thing, name + step)


def stored(builder):
    """Put one old value inside another."""
    thing = builder.pick()
    owner = builder.pick("dict", "object", "class", "module", otherwise=a_dict)
    key = builder.name("key")
    path = f"{owner.path}['{key}']" if owner.kind == "dict" else f"{owner.path}.{key}"
    if owner.kind != "dict" and thing.kind == "function":
        return  # as an attribute of a class, it could turn into a method
    builder.write(f"{path} = {thing.path}")
    builder.alias(thing, path)


def by_name(builder):
    """Reach a variable without naming it in the code."""
    thing = builder.pick()
    if thing.path not in builder.variables:
        return
    builder.once("import shop")
    builder.keep(thing.path)
    form = builder.random.choice(["globals()[{}]", "eval({})", "shop.find({})"])
    name = builder.variable("query")
    builder.write(f"{name} = '{thing.path}'")
    builder.alias(thing, form.format(name))


def cycle(builder):
    first = builder.pick("list", otherwise=a_list)
    second = builder.pick("dict", otherwise=a_dict)
    builder.write(f"{first.path}.append(({second.path},))")
    builder.write(f"{second.path}['{builder.name('key')}'] = {first.path}")


def chain(builder):
    """A chain that is deeper than the recursion limit."""
    builder.once("import collections, types")
    end = builder.anything()
    name = builder.variable("chain")
    link = builder.random.choice(["[{}]", "{{'next': {}}}", "types.SimpleNamespace(next={})", "({}, 1)"])
    builder.write(f"{name} = {end}", "for step in range(1500):", f"    {name} = {link.format(name)}")


def deletion(builder):
    builder.delete_a_variable()


def iterator(builder):
    source = builder.assign("source", "list(range(40))", "numbers", ["$it[1:] = range($n, $n + 39)"])
    forms = ["iter({})", "enumerate({})", "reversed({})", "zip({}, 'abcdefgh')", "map(lambda n: n * 2, {})"]
    made = builder.assign(
        "iterator", builder.random.choice(forms).format(source.path), "iterator", ["print(next($it, None))"]
    )
    builder.write(builder.change(made))


def dict_iterator(builder):
    source = builder.assign("source", "dict.fromkeys('abcde', 0)", "fixed", ["$it.update(dict.fromkeys('abcde', $n))"])
    method = builder.random.choice(["keys", "values", "items"])
    builder.assign("iterator", f"iter({source.path}.{method}())", "iterator", ["print(next($it, None))"])


def dict_view(builder):
    builder.once("import collections, types")
    table = builder.pick("dict", otherwise=a_dict)
    forms = ["{}.keys()", "{}.values()", "{}.items()", "types.MappingProxyType({})"]
    form = builder.random.choice([*forms, "collections.ChainMap({})"])
    builder.assign("view", form.format(table.path), "view", ["print(len($it))"])


# Classes

FEATURES = [
    (
        ["@property", "def size(self): return self.n * 2", "@size.setter", "def size(self, value): self.n = value"],
        ["$it.size = $n", "print($it.size)"],
    ),
    (["@classmethod", "def count(cls): cls.made += 1; return cls.made"], ["print($it.count())"]),
    (["@staticmethod", "def double(n): return n * 2"], ["print($it.double($n))"]),
    (
        ["def __init_subclass__(cls, **options):", "    super().__init_subclass__()", "    cls.shared.append(cls)"],
        [],
    ),
    (["def __call__(self, n): self.n += n; return self.n"], CALL),
    (["def __eq__(self, other): return type(other) is type(self)"], ["print($it == type($it)())"]),
]


def a_class(builder):
    base = builder.random.choice(["", "", "list", "dict", "set", "Exception"])
    body = ["made = 0", "shared = []"]
    if not base and builder.random.random() < 0.4:
        body.append("__slots__ = ('n', 'parts', 'link', '__weakref__')")
    body += [
        "def __init__(self):",
        "    super().__init__()",
        "    type(self).made += 1",
        "    self.n = 0",
        "    self.parts = []",
        "def bump(self): self.n += 1; return self.n + self.made",
    ]
    inherited = {"list": ["$it.append($any)"], "dict": ["$it['$key'] = $any"], "set": ["$it.add($n)"]}
    bases = [base] if base else []
    if builder.random.random() < 0.3:
        bases.append(f"metaclass={builder.pick('metaclass', otherwise=a_metaclass).path}")
    define_class(builder, ", ".join(bases), body, [*INSTANCE, *inherited.get(base, [])])


def a_subclass(builder):
    base = builder.pick("class", otherwise=a_class)
    define_class(builder, base.path, ["def bump(self): return super().bump() * 2"], base.instances)


def define_class(builder, bases, body, changes):
    for lines, more in builder.random.sample(FEATURES, builder.random.randrange(3)):
        body = [*body, *lines]
        changes = [*changes, *more]
    if builder.random.random() < 0.3:
        body = [*body, f"held = [{builder.anything()}]"]
    name = builder.variable("Class")
    builder.write(f"class {name}({bases}):", *indented(body))
    builder.add(name, "class", CLASS, changes)


def a_metaclass(builder):
    name = builder.variable("Meta")
    builder.write(
        f"class {name}(type):",
        "    known = []",
        "    def __init__(cls, *arguments):",
        "        super().__init__(*arguments)",
        "        type(cls).known.append(cls)",
    )
    builder.add(name, "metaclass", ["print(len($it.known))", "$it.known.append($n)"])


def an_instance(builder):
    cls = builder.pick("class", otherwise=a_class)
    builder.keep(cls.path)
    made = builder.assign(
        "instance", f"{cls.path}()", "instance", [*cls.instances, f"print(isinstance($it, {cls.path}))"]
    )
    builder.alias(cls, f"type({made.path})")


def patched_method(builder):
    cls = builder.pick("class", otherwise=a_class)
    builder.write(f"{cls.path}.bump = lambda self: self.n - {builder.random.randrange(100)}")


def redefined(builder):
    """An instance outlives its class's name, as when a block is corrected and run again."""
    name = builder.variable("Draft")
    builder.write(f"class {name}:", "    def version(self): return 1")
    builder.assign("old", f"{name}()", "object", [*OBJECT, f"print($it.version(), isinstance($it, {name}))"])
    builder.write(f"class {name}:", "    def version(self): return 2")


def wrapper(builder):
    inner = builder.pick("list", otherwise=a_list)
    name = builder.variable("Wrapper")
    builder.write(
        f"class {name}:",
        "    def __init__(self, inner): self.inner = inner",
        "    def __getattr__(self, name): return getattr(self.inner, name)",
    )
    builder.assign("wrapper", f"{name}({inner.path})", "wrapper", ["$it.append($n)"])


def hashed_nodes(builder):
    name = builder.variable("Node")
    builder.write(
        f"class {name}:",
        "    def __init__(self, key): self.key = key; self.near = set(); self.costs = {}",
        "    def __hash__(self): return hash(self.key)",
        "    def __eq__(self, other): return self.key == getattr(other, 'key', None)",
        "    def __repr__(self): return f'Node({self.key})'",
        "    def join(self, other): self.near.add(other); other.near.add(self); other.costs[self] = 1",
    )
    changes = ["$it.join(type($it)($n))", "print(type($it)(1) in $it.near)", "$it.link = $any"]
    node = builder.assign("node", f"{name}(0)", "node", changes)
    builder.write(f"{node.path}.join({name}(1))")


def builtin_subclass(builder):
    base, argument = builder.random.choice([("int", "7"), ("str", "'seven'"), ("tuple", "[[7]]"), ("frozenset", "[7]")])
    name = builder.variable("Tagged")
    builder.write(
        f"class {name}({base}):",
        "    def __new__(cls, value, tag):",
        "        made = super().__new__(cls, value)",
        "        made.tag = tag",
        "        return made",
    )
    builder.assign("tagged", f"{name}({argument}, {builder.anything()})", "object", OBJECT)


def annotation(builder):
    builder.once("import typing")
    cls = builder.pick("class", otherwise=a_class)
    forms = ["{}", "typing.List[{}]", "typing.Optional[{}]", "list[{}]", "{} | None", "typing.Dict[str, list[{}]]"]
    return builder.random.choice(forms).format(cls.path)


def annotated(builder):
    hint = annotation(builder)
    name = builder.variable("typed")
    if builder.random.random() < 0.3:
        builder.write(f"{name} = {hint}")
    else:
        builder.write(f"def {name}(value: {hint}) -> int: return value + 1")
        builder.add(name, "function", CALL)


def a_dataclass(builder):
    builder.once("import dataclasses")
    hint = annotation(builder) if builder.random.random() < 0.5 else "object"
    held = builder.anything()
    options = builder.random.choice(["", "frozen=True", "slots=True", "order=True", "kw_only=True"])
    name = builder.variable("Record")
    builder.write(
        f"@dataclasses.dataclass({options})",
        f"class {name}:",
        "    n: int = 1",
        f"    link: {hint} = None",
        "    parts: list = dataclasses.field(default_factory=list)",
    )
    changes = ["$it.parts.append($any)", "print(dataclasses.replace($it, n=$n).n)", f"print({name}(), $it.n)"]
    builder.assign("record", f"{name}(link={held})", "record", changes)


def a_named_tuple(builder):
    builder.once("import collections, types")
    hint = annotation(builder) if builder.random.random() < 0.5 else None
    thing = builder.pick()
    name = builder.variable("Pair")
    if hint:
        builder.write(f"class {name}(typing.NamedTuple):", f"    held: {hint}", "    n: int = 3")
    else:
        builder.write(f"{name} = collections.namedtuple('{name}', 'held n', defaults=[3])")
    pair = builder.assign(
        "pair", f"{name}({thing.path})", "pair", [f"print($it._replace(n=$n).n, type($it) is {name})"]
    )
    builder.alias(thing, f"{pair.path}.held")


def an_enum(builder):
    builder.once("import enum")
    base = builder.random.choice(["enum.Enum", "enum.IntEnum", "enum.Flag"])
    name = builder.variable("Colour")
    builder.write(
        f"class {name}({base}):",
        "    RED = 1",
        "    BLUE = 2",
        "    CRIMSON = 1",
        "    def label(self): return self.name.lower()",
    )
    builder.assign("colour", f"{name}.BLUE", "member", [f"print($it is {name}(2), $it.label())", "$it.note = $any"])


def weak(builder):
    builder.once("import weakref")
    name = builder.variable("Target")
    builder.write(f"class {name}:", "    def __repr__(self): return 'target'")
    owner = builder.assign(
        "owner", f"[{name}()]", "owner", ["for each in $it: each.n = $n\neach = None", "$it.clear()"]
    )
    form, probe = builder.random.choice(
        [
            ("weakref.ref({}[0])", "print($it())"),
            ("weakref.WeakValueDictionary(k={}[0])", "print(len($it))"),
            ("weakref.WeakKeyDictionary({{{}[0]: [1]}})", "print(len($it))"),
            ("weakref.WeakSet({})", "print(len($it))"),
        ]
    )
    builder.assign("weak", form.format(owner.path), "weak", [probe])


# Functions


def indirect(builder):
    """Something to call, which changes a value that the calling block does not name."""
    thing = builder.pick()
    by_global = indented([builder.change(thing)])
    by_argument = indented([builder.change(thing, "held")])
    name = builder.variable("change")
    form = builder.random.choice(["global", "default", "closure", "partial", "method", "property"])
    use = "$it()"
    if form == "global":
        builder.write(f"def {name}():", *by_global)
    elif form == "default":
        builder.write(f"def {name}(held={thing.path}):", *by_argument)
    elif form == "closure":
        inner = indented(["def inner():", *by_argument, "return inner"])
        builder.write(f"def {name}(held):", *inner, f"{name} = {name}({thing.path})")
    elif form == "partial":
        builder.once("import functools")
        builder.write(f"def {name}(held):", *by_argument, f"{name} = functools.partial({name}, {thing.path})")
    elif form == "method":
        builder.write(f"class {name}:", *indented(["def run(self):", *by_global]), f"{name} = {name}().run")
    else:
        builder.write(f"class {name}:", *indented(["@property", "def now(self):", *by_global]), f"{name} = {name}()")
        use = "$it.now"
    builder.add(name, "action", [use])


def bound_method(builder):
    builder.assign("push", f"{builder.pick('list', otherwise=a_list).path}.append", "action", ["$it($n)"])


def global_counter(builder):
    total = builder.variable("total")
    name = builder.variable("add")
    builder.write(f"{total} = 0")
    builder.write(f"def {name}(n):", f"    global {total}", f"    {total} += n", f"    return {total}")
    builder.add(name, "function", CALL)


def closures(builder):
    """Two functions that share a cell."""
    add = builder.variable("add")
    get = builder.variable("get")
    builder.write(
        f"def {add}():",
        "    total = 0",
        "    def add(n):",
        "        nonlocal total",
        "        total += n",
        "        return total",
        "    return add, lambda n: total + n",
        f"{add}, {get} = {add}()",
    )
    builder.add(add, "function", CALL)
    builder.add(get, "function", CALL)


def decorated(builder):
    builder.once("import functools")
    inner = builder.pick("function", otherwise=global_counter)
    name = builder.variable("counted")
    builder.write(
        f"def {name}(function):",
        "    @functools.wraps(function, updated=())",
        "    def counting(n):",
        "        counting.calls.append(n)",
        "        return function(n) + len(counting.calls)",
        "    counting.calls = []",
        "    return counting",
        f"{name} = {name}({inner.path})",
    )
    builder.add(name, "function", CALL)


def cached(builder):
    """A cache over a function with effects, so that a forgotten entry shows."""
    builder.once("import functools")
    inner = builder.pick("function", otherwise=global_counter)
    decorator = builder.random.choice(["functools.cache", "functools.lru_cache(maxsize=2)"])
    name = builder.variable("cached")
    builder.write(f"@{decorator}", f"def {name}(n): return {inner.path}(n + 1)")
    builder.write(f"{name}(0)")
    builder.add(name, "cache", ["print($it($n % 3))", "print($it(0))"])


def dispatched(builder):
    builder.once("import functools")
    cls = builder.pick("class", otherwise=a_class)
    name = builder.variable("dispatch")
    builder.write("@functools.singledispatch", f"def {name}(value): return 0")
    builder.write(f"{name}.register({cls.path}, lambda value: 1)")
    builder.add(name, "dispatcher", [f"print($it({cls.path}()), $it(1))", "$it.register(int, lambda value: $n)"])


# The project's module, and the state of libraries


def project_module(builder):
    if not builder.once("import shop as store"):
        return
    changes = [
        "$it.RATE = $n",
        "$it.set_rate($n)",
        "print($it.price($n))",
        "$it.$key = $any",
        "$it.PRICES['$key'] = $n",
        "$it.register($any)",
        "$it.Cart.opened += $n",
        "$it.Cart.history.append($any)",
    ]
    builder.assign("module", "store", "module", changes)


def project_import(builder):
    imported, kind, changes = builder.random.choice(
        [
            ("PRICES", "dict", DICT),
            ("HOOKS", "list", LIST),
            ("price", "function", CALL),
            ("set_rate", "action", ["$it($n)"]),
            ("Cart", "imported", ["$it.opened += $n", "print($it().opened)"]),
        ]
    )
    name = builder.variable("imported")
    builder.write(f"from shop import {imported} as {name}")
    builder.add(name, kind, changes)


def project_instance(builder):
    builder.once("import shop")
    changes = ["$it.items.append($any)", "$it.history.append($n)", "print(type($it) is shop.Cart, $it.opened)"]
    builder.assign("cart", "shop.Cart()", "object", changes)


def random_state(builder):
    if builder.once("import random; random.seed(1)"):
        builder.add("random", "library", ["$it.seed($n)", "print($it.random())", "print($it.gauss(0, 1))"])
    name = builder.variable("randint")
    builder.write(f"from random import randint as {name}")
    builder.add(name, "action", ["print($it(0, 999))"])
    builder.assign("dice", "random.Random(2)", "library", ["print($it.random())"])


def decimal_context(builder):
    if builder.once("import decimal"):
        changes = ["$it.getcontext().prec = $n", "$it.getcontext().rounding = $it.ROUND_UP"]
        builder.add("decimal", "library", changes)
        builder.add("decimal.Decimal(1)", "library", ["print($it / 7)"])


def environment(builder):
    if builder.once("import os"):
        builder.add(
            "os.environ", "library", ["$it['ORACLE'] = '$n'", "print($it.get('ORACLE'))", "$it.pop('ORACLE', 0)"]
        )


# numpy

ARRAY = ["$it[...] += $n", "$it.flat[0] = $n", "$it.flat[-1] = $n", "print($it.sum())"]


def an_array(builder):
    builder.once("import numpy as np")
    forms = ["np.arange(24.0).reshape(4, 6)", "np.arange(12)", "np.ones((3, 4), order='F')", "np.zeros(200_000)"]
    builder.assign("array", builder.random.choice(forms), "array", ARRAY)


def array_view(builder):
    base = builder.pick("array", otherwise=an_array)
    forms = ["{}[::2]", "{}[::-1]", "{}.T", "{}[..., -2:]", "{}[None]", "{}.view()", "{}[:2]", "{}.copy()"]
    builder.assign("view", builder.random.choice(forms).format(base.path), "array", ARRAY)


def read_only_view(builder):
    base = builder.pick("array", otherwise=an_array)
    forms = ["np.lib.stride_tricks.sliding_window_view({0}, 1, axis=0)", "np.broadcast_to({0}, (2, *{0}.shape))"]
    builder.assign("window", builder.random.choice(forms).format(base.path), "window", ["print($it.sum())"])


def buffer_view(builder):
    builder.once("import numpy as np")
    base = builder.assign("buffer", "bytearray(8)", "bytes", ["$it[0] = $n"])
    builder.assign("view", f"np.frombuffer({base.path}, dtype='u1')", "array", ARRAY)


def object_array(builder):
    builder.once("import numpy as np")
    thing = builder.pick("list", "dict", "instance", "object")
    base = builder.assign("objects", "np.empty(4, dtype=object)", "objects", ["$it[1] = $any"])
    builder.write(f"{base.path}[0] = {thing.path}")
    builder.alias(thing, f"{base.path}[0]")
    builder.assign("view", f"{base.path}[1:]", "objects", ["$it[0] = $any"])


def structured_array(builder):
    builder.once("import numpy as np")
    base = builder.assign("rows", "np.zeros(4, dtype=[('a', 'i4'), ('b', 'f8')])", "rows", ["$it['b'] += $n"])
    builder.assign("field", f"{base.path}['b']", "array", ARRAY)


def masked_array(builder):
    base = builder.pick("array", otherwise=an_array)
    builder.assign("masked", f"np.ma.masked_array({base.path})", "masked", ["$it[...] = $n", "print($it.sum())"])


def numpy_state(builder):
    builder.once("import numpy as np")
    if builder.once("np.random.seed(1)"):
        builder.add("np.random", "library", ["$it.seed($n)", "print($it.rand())"])
        builder.add("np", "library", ["$it.set_printoptions(precision=$n % 7)", "$it.seterr(under='raise')"])
        builder.add("np", "library", ["print($it.array([1 / 3]), $it.geterr())"])
    builder.assign("generator", "np.random.default_rng(3)", "library", ["print($it.random())"])


# pandas

FRAME = [
    "$it.loc[$it.index[0], 'n'] = $n",
    "$it.loc[$it.index[-1], 'city'] = '$key'",
    "$it.loc[$it.city.isna(), 'city'] = 'x'",
    "$it.loc[:, 'x'] += $n",
    "$it.index.name = '$key'",
]
SERIES = ["$it.iloc[0] = $it.iloc[-1]", "$it.iloc[:] = $it.iloc[::-1].to_numpy(copy=True)", "$it.name = '$key'"]


def a_frame(builder):
    builder.once("import pandas as pd")
    columns = "{'n': [1, 2, 3], 'x': [0.5, 1.5, 2.5], 'city': ['Oslo', None, 'Rome']}"
    index = builder.random.choice(["None", "list('abc')", "pd.date_range('2020', periods=3)"])
    builder.assign("frame", f"pd.DataFrame({columns}, index={index})", "frame", FRAME)


def derived_frame(builder):
    base = builder.pick("frame", otherwise=a_frame)
    forms = [
        "{0}.assign(twice={0}.n * 2)",
        "{0}.rename(columns=str)",
        "{0}.reset_index(drop=True)",
        "{0}[['n', 'x', 'city']]",
        "{0}.iloc[:2]",
        "{0}[::-1]",
        "{0}.copy(deep=False)",
        "{0}.astype({{'x': float}})",
        "pd.DataFrame({0})",
        "pd.concat([{0}], axis=1)",
    ]
    builder.assign("derived", builder.random.choice(forms).format(base.path), "frame", FRAME)


def a_series(builder):
    base = builder.pick("frame", otherwise=a_frame)
    form = builder.random.choice(["{}['n']", "{}.city", "{}.x.iloc[:2]", "{}.n.rename('m')", "{}.n.astype('category')"])
    builder.assign("series", form.format(base.path), "series", SERIES)


def an_index(builder):
    base = builder.pick("frame", otherwise=a_frame)
    form = builder.random.choice(["{}.index", "{}.columns", "pd.Index({}.n)", "{}.set_index(['n', 'x']).index"])
    builder.assign("index", form.format(base.path), "index", ["$it.names = ['$key', 'second'][: $it.nlevels]"])


def frame_values(builder):
    """An array that looks into a frame."""
    base = builder.pick("frame", otherwise=a_frame)
    builder.assign("values", f"{base.path}['x'].to_numpy()", "window", ["print($it.sum())"])


def pandas_options(builder):
    builder.once("import pandas as pd")
    builder.add("pd", "library", ["$it.set_option('display.precision', $n)", "print($it.options.display.precision)"])


# What cannot be saved

UNSAVEABLE = [
    ("(n for n in range(1000))", "next({})"),
    ("__import__('sqlite3').connect(':memory:')", "{}.execute('select 1')"),
]


def unsaveable(builder):
    """Put something that cannot be saved in a place called `lost_N`. Gives a statement that uses it."""
    expression, use = builder.random.choice(UNSAVEABLE)
    key = builder.name("lost")
    owners = [thing for thing in builder.things if thing.kind in ("dict", "object") and thing.path in builder.variables]
    place = key
    if owners and builder.random.random() < 0.8:
        owner = builder.random.choice(owners)
        builder.keep(owner.path)
        place = f"{owner.path}['{key}']" if owner.kind == "dict" else f"{owner.path}.{key}"
    builder.write(f"{place} = {expression}")
    return use.format(place)


JOINING = [a_list, a_dict, alias, stored, indirect]
PLAIN = [
    *(a_collection, large, by_name, cycle, chain, deletion, iterator, dict_iterator, dict_view),
    *(a_class, a_subclass, an_instance, patched_method, redefined, wrapper, hashed_nodes, builtin_subclass),
    *(annotated, a_dataclass, a_named_tuple, an_enum, weak),
    *(bound_method, global_counter, closures, decorated, cached, dispatched),
    *(project_module, project_import, project_instance, random_state, decimal_context, environment),
]
NUMPY = [an_array, array_view, read_only_view, buffer_view, object_array, structured_array, masked_array, numpy_state]
PANDAS = [derived_frame, a_series, an_index, frame_values, pandas_options]

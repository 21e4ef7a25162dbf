"""Containers, and other ways to reach a value."""

from tests.support.programs.pieces.common import DICT, LIST, OBJECT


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
